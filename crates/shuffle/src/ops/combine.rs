//! Reduces the values of each key to one.

use std::mem::needs_drop;
use std::sync::Arc;

use super::piece_memory;
use super::split::Splitter;
use super::table::{CombineTable, Feed};
use crate::pieces::{Piece, Worklist};
use crate::{BatchSource, Batches, BoxError, Data, Key, Pieces, Workspace};

/// Past this, a table misses the cache so often that splitting its input is quicker.
const LARGEST_TABLE: usize = 8 << 20;
/// The size at which the early table takes no more keys.
const EARLY_TABLE_BYTES: usize = 4 << 20;
/// A full early table is judged on this many rows at a time.
const TRIAL_ROWS: usize = 16 << 10;
/// A filling table is first judged at one part in this many of its full size.
const SAMPLE_FRACTION: usize = 8;
/// After a table that did not help, this many times its rows pass by before the next try.
const STEP_ASIDE_FACTOR: usize = 64;

/// How values of type `V` become one combined value.
pub trait Aggregator<V>: 'static {
    /// The combined value.
    type Combined: Data;

    /// Starts from a key's first value.
    fn create(&self, value: V) -> Self::Combined;

    /// Adds a later value.
    fn add(&self, combined: Self::Combined, value: V) -> Self::Combined;

    /// Joins two partial results, the earlier first.
    fn merge(&self, earlier: Self::Combined, later: Self::Combined) -> Self::Combined;
}

/// Gives one row for each key, merging its values in the order that they come.
pub fn combine<K: Key, C: Data>(
    input: Pieces<Batches<(K, C)>>,
    merge: impl Fn(C, C) -> C + 'static,
    workspace: &Workspace,
) -> Batches<(K, C)> {
    let (mut work, workspace) = (Worklist::new(input, workspace), workspace.clone());
    let (mut table, mut rounds) = (CombineTable::new(), 0);
    // Draining the table copies its entries, so it gets half.
    let limit = (piece_memory(&workspace) / 2).min(LARGEST_TABLE);
    Batches::concat(move || {
        let Some(Piece { rows, is_too_large, .. }) = work.next()? else { return Ok(None) };
        let mut feed = Feed::new(rows);
        while !is_too_large && (table.len() <= 1 || !table.exceeds(limit)) {
            if table.absorb(&mut feed, |first| first, &merge, None)?.is_none() {
                return Ok(Some(Batches::from_rows(table.drain())));
            }
        }
        // The small pieces that follow would be slow to drain from a large table.
        let rows = feed.put_back(std::mem::replace(&mut table, CombineTable::new()).drain());
        work.push_split(Splitter::new(&mut rounds).split(rows, &workspace)?);
        Ok(Some(Batches::empty()))
    })
}

/// Combines what it cheaply can before a shuffle. A key may come out several times, in order.
///
/// The table is bounded. Once full, it keeps the keys it has, which are likely the common ones,
/// and lets the others pass. When too few rows hit it, it starts afresh or steps aside for a while.
pub fn combine_early<K: Key, V: Data, A: Aggregator<V>>(
    input: Batches<(K, V)>,
    aggregator: Arc<A>,
    workspace: &Workspace,
) -> Batches<(K, A::Combined)> {
    Batches::new(EarlyCombine {
        feed: Feed::new(input),
        aggregator,
        table: CombineTable::new(),
        flushed: Batches::empty(),
        phase: Phase::Sampling,
        memory: workspace.memory() / 2,
    })
}

struct EarlyCombine<K, V, A: Aggregator<V>> {
    feed: Feed<(K, V)>,
    aggregator: Arc<A>,
    table: CombineTable<K, A::Combined>,
    flushed: Batches<(K, A::Combined)>,
    phase: Phase,
    memory: usize,
}

#[derive(Clone, Copy)]
enum Phase {
    Sampling,
    Filling,
    Full { rows: usize, misses: usize },
    Aside { rows_left: usize },
    Ended,
}

impl<K: Key, V: Data, A: Aggregator<V>> EarlyCombine<K, V, A> {
    fn pass_by(
        &mut self,
        out: &mut Vec<(K, A::Combined)>,
        rows_left: usize,
    ) -> Result<Phase, BoxError> {
        let Some(batch) = self.feed.take()? else { return Ok(Phase::Ended) };
        let rows_left = rows_left.checked_sub(batch.len());
        out.extend(batch.map(|(key, value)| (key, self.aggregator.create(value))));
        Ok(rows_left.map_or(Phase::Sampling, |rows_left| Phase::Aside { rows_left }))
    }

    fn absorb(&mut self, out: &mut Vec<(K, A::Combined)>) -> Result<Phase, BoxError> {
        let (aggregator, before) = (&self.aggregator, out.len());
        let absorbed = self.table.absorb(
            &mut self.feed,
            |value| aggregator.create(value),
            |combined, value| aggregator.add(combined, value),
            matches!(self.phase, Phase::Full { .. }).then_some(&mut *out),
        )?;
        let Some(count) = absorbed else { return Ok(self.flush(Phase::Ended)) };
        let fresh_trial = Phase::Full { rows: 0, misses: 0 };
        let Phase::Full { rows, misses } = self.phase else {
            let full_bytes = EARLY_TABLE_BYTES.min(self.memory / 2);
            return Ok(match self.phase {
                Phase::Sampling if !self.table.exceeds(full_bytes / SAMPLE_FRACTION) => self.phase,
                Phase::Sampling if self.has_too_many_keys() => self.step_aside(),
                _ if self.table.exceeds(full_bytes) => fresh_trial,
                _ => Phase::Filling,
            });
        };
        let (rows, misses) = (rows + count, misses + out.len() - before);
        if self.table.exceeds(self.memory) || (rows >= TRIAL_ROWS && misses * 3 > rows * 2) {
            // Keys that come in runs combine well, yet never return to a full table.
            let has_helped = self.table.rows() >= 2 * self.table.len();
            return Ok(if has_helped { self.flush(Phase::Filling) } else { self.step_aside() });
        }
        Ok(if rows >= TRIAL_ROWS { fresh_trial } else { Phase::Full { rows, misses } })
    }

    /// Whether the repeats in a sample show too many keys for a full table to pay. Having almost
    /// none shows nothing, since the keys may come in a cycle.
    fn has_too_many_keys(&self) -> bool {
        // A small plain row is shuffled in the time that it takes to miss a large table.
        let is_cheap = !needs_drop::<(K, A::Combined)>() && size_of::<(K, A::Combined)>() <= 32;
        let most_tables_of_keys = if is_cheap { 1 } else { 3 };
        let repeats = self.table.rows() - self.table.len();
        repeats >= 8 && most_tables_of_keys * 2 * SAMPLE_FRACTION * repeats < self.table.rows()
    }

    fn step_aside(&mut self) -> Phase {
        self.flush(Phase::Aside { rows_left: STEP_ASIDE_FACTOR * self.table.rows() })
    }

    fn flush(&mut self, next: Phase) -> Phase {
        self.flushed = Batches::from_rows(self.table.drain());
        next
    }
}

impl<K: Key, V: Data, A: Aggregator<V>> BatchSource<(K, A::Combined)> for EarlyCombine<K, V, A> {
    fn fill(&mut self, out: &mut Vec<(K, A::Combined)>, max: usize) -> Result<bool, BoxError> {
        if self.flushed.fill(out, max)? {
            return Ok(true);
        }
        self.phase = match self.phase {
            Phase::Ended => return Ok(false),
            Phase::Aside { rows_left } => self.pass_by(out, rows_left)?,
            Phase::Sampling | Phase::Filling | Phase::Full { .. } => self.absorb(out)?,
        };
        Ok(true)
    }
}
