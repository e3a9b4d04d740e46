//! A hash join that builds on the smaller side of each piece, and streams the other.

use std::vec;

use hashbrown::HashTable;

use super::split::Splitter;
use super::{piece_memory, table_hash};
use crate::batches::Paced;
use crate::pieces::Worklist;
use crate::stored::StoredRows;
use crate::usage::Gauge;
use crate::{BatchSource, Batches, BoxError, Data, Emitter, Key, Pieces, Workspace};

type Keyed<K, V> = Pieces<Batches<(K, V)>>;

/// Which rows a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JoinKind {
    pairs: bool,
    left_alone: bool,
    right_alone: bool,
}

impl JoinKind {
    /// Each pair of rows with equal keys.
    pub const INNER: Self = Self { pairs: true, left_alone: false, right_alone: false };
    /// The pairs, and each left row that has no partner.
    pub const LEFT_OUTER: Self = Self { left_alone: true, ..Self::INNER };
    /// The pairs, and each right row that has no partner.
    pub const RIGHT_OUTER: Self = Self { right_alone: true, ..Self::INNER };
    /// The pairs, and each row that has no partner.
    pub const FULL_OUTER: Self = Self { pairs: true, left_alone: true, right_alone: true };
    /// Only the left rows that have no partner.
    pub const LEFT_ANTI: Self = Self { pairs: false, ..Self::LEFT_OUTER };

    fn flipped(self) -> Self {
        Self { pairs: self.pairs, left_alone: self.right_alone, right_alone: self.left_alone }
    }
}

/// Joins two inputs that were routed alike. `emit` makes each row, from a key and the values that
/// `kind` allows.
pub fn join<K: Key, V: Data, W: Data, U: 'static>(
    (left, right): (Keyed<K, V>, Keyed<K, W>),
    kind: JoinKind,
    workspace: &Workspace,
    emit: impl Fn(K, Option<V>, Option<W>) -> U + Copy + 'static,
) -> Batches<U> {
    let (mut work, workspace) = (Worklist::new(left.zip(right), workspace), workspace.clone());
    // The rows of both sides, and a table up to three times the size of one.
    let limit = piece_memory(&workspace) / 5;
    let mut rounds = 0;
    Batches::concat(move || {
        let Some(piece) = work.next()? else { return Ok(None) };
        let (mut left, mut right) = (Side::new(piece.rows.0), Side::new(piece.rows.1));
        // Reading both evenly finds the smaller, at the cost of holding as much of the larger.
        while !piece.is_too_large && left.bytes.min(right.bytes) <= limit {
            if left.bytes < right.bytes {
                if !left.read_more()? {
                    let emit = move |key, right, left| emit(key, left, right);
                    return Ok(Some(probe(right.into_stream(), left.rows, kind.flipped(), emit)));
                }
            } else if !right.read_more()? {
                return Ok(Some(probe(left.into_stream(), right.rows, kind, emit)));
            }
        }
        let (left, right) = (left.into_stream(), right.into_stream());
        if !piece.has_one_key {
            let mut splitter = Splitter::new(&mut rounds);
            let (left, right) =
                (splitter.split(left, &workspace)?, splitter.split(right, &workspace)?);
            work.push_split(left.zip(right));
        } else if kind.pairs {
            return nested_loops(left, right, limit, emit, workspace.clone()).map(Some);
        }
        Ok(Some(Batches::empty()))
    })
}

/// Pairs every row with every other, for one key that is too large on both sides.
fn nested_loops<K: Key, V: Data, W: Data, U: 'static>(
    left: Batches<(K, V)>,
    right: Batches<(K, W)>,
    limit: usize,
    emit: impl Fn(K, Option<V>, Option<W>) -> U + Copy + 'static,
    workspace: Workspace,
) -> Result<Batches<U>, BoxError> {
    let (left, mut right) = (StoredRows::in_order(left, &workspace)?, Paced::new(right));
    Ok(Batches::concat(move || {
        let mut part = Vec::new();
        right.fill_up_to(&mut part, limit)?;
        if part.is_empty() {
            return Ok(None);
        }
        Ok(Some(probe(left.read(0..1, &workspace)?, part, JoinKind::INNER, emit)))
    }))
}

struct Side<T> {
    input: Paced<T>,
    rows: Vec<T>,
    bytes: usize,
    gauge: Gauge,
}

impl<T: Data> Side<T> {
    fn new(input: Batches<T>) -> Self {
        Self { input: Paced::new(input), rows: Vec::new(), bytes: 0, gauge: Gauge::default() }
    }

    fn read_more(&mut self) -> Result<bool, BoxError> {
        let added = self.input.fill(&mut self.rows)?;
        self.bytes = self.gauge.set(self.bytes + added.unwrap_or(0));
        Ok(added.is_some())
    }

    fn into_stream(self) -> Batches<T> {
        self.input.put_back(self.rows)
    }
}

const NO_MORE: u32 = u32::MAX;

/// A key's first value lies in the table, so a unique key costs one cache miss.
struct Entry<K, W> {
    key: K,
    first: W,
    more: u32,
    is_matched: bool,
}

/// Streams `left` past a table of `right`.
fn probe<K: Key, V: Data, W: Data, U: 'static>(
    left: Batches<(K, V)>,
    right: Vec<(K, W)>,
    kind: JoinKind,
    emit: impl Fn(K, Option<V>, Option<W>) -> U + 'static,
) -> Batches<U> {
    let mut table = HashTable::<Entry<K, W>>::with_capacity(right.len());
    let mut later = Vec::new();
    // Backwards, so that each key's values end up linked in their own order.
    for (key, first) in right.into_iter().rev() {
        let hash = table_hash(&key);
        if let Some(entry) = table.find_mut(hash, |entry| entry.key == key) {
            later.push((std::mem::replace(&mut entry.first, first), entry.more));
            entry.more = later.len() as u32 - 1;
        } else {
            let entry = Entry { key, first, more: NO_MORE, is_matched: false };
            table.insert_unique(hash, entry, |entry| table_hash(&entry.key));
        }
    }
    let (batch, unmatched) = (vec::IntoIter::default(), None);
    Batches::new(Probe { left, batch, table, later, unfinished: None, unmatched, kind, emit })
}

struct Probe<K, V, W, F> {
    left: Batches<(K, V)>,
    batch: vec::IntoIter<(K, V)>,
    table: HashTable<Entry<K, W>>,
    /// The values after each key's first, each with the place of the next.
    later: Vec<(W, u32)>,
    /// A row that has more partners than fitted in the last batch, and the next of them.
    unfinished: Option<(K, Option<V>, u32)>,
    /// The table's entries, once `left` has ended.
    unmatched: Option<hashbrown::hash_table::IntoIter<Entry<K, W>>>,
    kind: JoinKind,
    emit: F,
}

impl<K: Key, V: Data, W: Data, U, F: Fn(K, Option<V>, Option<W>) -> U> Probe<K, V, W, F> {
    /// Pairs one row with the values linked from `next`, until `out` has `end` rows.
    fn emit_later(&mut self, key: K, left: Option<V>, mut next: u32, out: &mut Vec<U>, end: usize) {
        while let Some((value, following)) = self.later.get(next as usize) {
            if out.len() >= end {
                self.unfinished = Some((key, left, next));
                return;
            }
            out.push((self.emit)(key.clone(), left.clone(), Some(value.clone())));
            next = *following;
        }
    }

    fn probe_batch(&mut self, all: &mut Vec<U>, end: usize) {
        let (mut out, mut rows) = (Emitter::new(all), std::mem::take(&mut self.batch));
        while out.len() < end
            && let Some((key, value)) = rows.next()
        {
            let Some(entry) = self.table.find_mut(table_hash(&key), |entry| entry.key == key)
            else {
                if self.kind.left_alone {
                    out.push((self.emit)(key, Some(value), None));
                }
                continue;
            };
            if self.kind.right_alone {
                entry.is_matched = true;
            }
            if !self.kind.pairs {
                continue;
            }
            let (first, more) = (Some(entry.first.clone()), entry.more);
            if more == NO_MORE {
                out.push((self.emit)(key, Some(value), first));
            } else {
                out.push((self.emit)(key.clone(), Some(value.clone()), first));
                drop(out);
                self.emit_later(key, Some(value), more, all, end);
                out = Emitter::new(all);
            }
        }
        self.batch = rows;
    }

    fn emit_unmatched(&mut self, out: &mut Vec<U>, end: usize) -> bool {
        let before = out.len();
        self.unmatched.get_or_insert_with(|| std::mem::take(&mut self.table).into_iter());
        while out.len() < end
            && let Some(entry) = self.unmatched.as_mut().and_then(|all| all.find(|e| !e.is_matched))
        {
            out.push((self.emit)(entry.key.clone(), None, Some(entry.first)));
            self.emit_later(entry.key, None, entry.more, out, end);
        }
        out.len() > before
    }
}

impl<K: Key, V: Data, W: Data, U, F> BatchSource<U> for Probe<K, V, W, F>
where
    F: Fn(K, Option<V>, Option<W>) -> U,
{
    fn fill(&mut self, out: &mut Vec<U>, max: usize) -> Result<bool, BoxError> {
        let end = out.len() + max;
        if let Some((key, left, next)) = self.unfinished.take() {
            self.emit_later(key, left, next, out, end);
            return Ok(true);
        }
        if !self.left.refill(&mut self.batch, max)? {
            return Ok(self.kind.right_alone && self.emit_unmatched(out, end));
        }
        self.probe_batch(out, end);
        Ok(true)
    }
}
