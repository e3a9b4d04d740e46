//! A stable sort of any amount of rows.

pub mod bounds;
mod merge;
mod prefix;
mod words;

use std::cmp::Ordering;
use std::rc::Rc;

use rdd_partitioner::{Direction, RangePartitioner};

use super::permuted::Permuted;
use crate::batches::Paced;
use crate::pieces::Worklist;
use crate::stored::StoredRows;
use crate::{Batches, Data, Pieces, Result, Workspace};
use bounds::SortBounds;
use merge::Run;
use prefix::Prefixer;
use words::sort_words;

/// If this much of a large piece is in order, it is stored at once, and so is what follows it in
/// order. Sorted input then needs neither large buffers nor a merge.
const TRIAL_BYTES: usize = 4 << 20;
/// Past this, sorting misses the cache so often that merging runs is quicker.
const LARGEST_RUN: usize = 16 << 20;
const WORD_BYTES_PER_ROW: usize = 2 * size_of::<u64>();
/// Ranges are cut from about this many keys, and never from fewer than a quarter of that.
const SAMPLE_KEYS: usize = 4096;

type Route<T> = Box<dyn FnMut(&[T], &mut Vec<usize>) -> Result<()>>;

/// A way to share rows out to buckets, in an [`Order`].
pub struct Ranges<T> {
    buckets: usize,
    one_key: Vec<usize>,
    route: Route<T>,
}

impl<T> Ranges<T> {
    /// `route` appends a number under `buckets` for each row. Those numbers must ascend with the
    /// order, and be the same for equal rows.
    pub fn new(
        buckets: usize,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()> + 'static,
    ) -> Self {
        Self { buckets, one_key: Vec::new(), route: Box::new(route) }
    }
}

/// An order of rows. Any `Fn(&T, &T) -> Ordering` is one.
pub trait Order<T: 'static>: 'static {
    /// Compares two rows.
    fn compare(&self, a: &T, b: &T) -> Ordering;

    /// Sorts rows that fit in memory, keeping equal ones in their order.
    fn sorted(&self, mut rows: Vec<T>) -> Batches<T> {
        rows.sort_by(|a, b| self.compare(a, b));
        Batches::from_rows(rows)
    }

    /// Ranges that share out rows like `_first` evenly. With these, a piece that is too large is
    /// split, which is quicker than merging.
    fn ranges(&self, _first: &[T]) -> Option<Ranges<T>> {
        None
    }
}

impl<T: 'static, F: Fn(&T, &T) -> Ordering + 'static> Order<T> for F {
    fn compare(&self, a: &T, b: &T) -> Ordering {
        self(a, b)
    }
}

/// Orders pairs by their key. Integer, string and byte keys take a faster path.
#[derive(Clone, Copy, Debug)]
pub struct ByKey(pub Direction);

impl<K: Ord + Clone + 'static, V: Clone + 'static> Order<(K, V)> for ByKey {
    fn compare(&self, a: &(K, V), b: &(K, V)) -> Ordering {
        self.0.order(a.0.cmp(&b.0))
    }

    /// Sorts one word for each row: as much of the key as tells rows apart, then the row's number.
    fn sorted(&self, mut rows: Vec<(K, V)>) -> Batches<(K, V)> {
        if rows.is_sorted_by(|a, b| self.compare(a, b).is_le()) {
            return Batches::from_rows(rows);
        }
        let prefixer = Prefixer::new(rows.iter().map(|(key, _)| key));
        let Some(prefixer) = prefixer.filter(|_| u32::try_from(rows.len()).is_ok()) else {
            rows.sort_by(|a, b| self.compare(a, b));
            return Batches::from_rows(rows);
        };
        let flip = if self.0 == Direction::Descending { u64::MAX } else { 0 };
        let mut words: Vec<u64> = rows.iter().map(|(key, _)| prefixer.of(key) ^ flip).collect();
        let least = words.iter().copied().min().unwrap_or(0);
        let unused_bits = (words.iter().copied().max().unwrap_or(0) - least).leading_zeros();
        let number_mask = rows.len().next_power_of_two() as u64 - 1;
        for (number, word) in words.iter_mut().enumerate() {
            *word = (*word - least).unbounded_shl(unused_bits) & !number_mask | number as u64;
        }
        sort_words(&mut words);

        let number = move |word: u64| (word & number_mask) as usize;
        for ties in words.chunk_by_mut(|a, b| a ^ b <= number_mask).filter(|ties| ties.len() > 1) {
            ties.sort_by(|&a, &b| self.compare(&rows[number(a)], &rows[number(b)]));
        }
        let order = words.iter().map(|&word| number(word) as u32).collect();
        Batches::new(Permuted::new(rows, order))
    }

    fn ranges(&self, first: &[(K, V)]) -> Option<Ranges<(K, V)>> {
        let sampled = first.iter().step_by((first.len() / SAMPLE_KEYS).max(2));
        let mut sample: Vec<K> = sampled.map(|(key, _)| key.clone()).collect();
        if sample.len() < SAMPLE_KEYS / 4 || drifts(&mut sample) {
            return None;
        }
        let bounds = SortBounds::new(&RangePartitioner::new(Vec::new(), self.0), sample);
        let (buckets, one_key) = (bounds.layout().buckets(), bounds.one_key_buckets().concat());
        Some(Ranges { one_key, ..Ranges::new(buckets, SortBounds::route_by(bounds)) })
    }
}

/// Whether the later keys lie mostly to one side of the earlier, as times in a log do. They then
/// say nothing about those to come.
fn drifts<K: Ord + Clone>(keys: &mut [K]) -> bool {
    let (earlier, later) = keys.split_at_mut(keys.len() / 2);
    let median = earlier.select_nth_unstable(earlier.len() / 2).1.clone();
    [Ordering::Less, Ordering::Greater].into_iter().any(|side| {
        let count = |keys: &[K]| keys.iter().filter(|&key| key.cmp(&median) == side).count();
        10 * count(earlier).abs_diff(count(later)) > later.len()
    })
}

/// The most bytes of rows that are sorted at once.
fn run_limit<T>(workspace: &Workspace) -> usize {
    // The rest is for the words or scratch that sorting needs, and for writing a run. Those words
    // outweigh a narrow row.
    let row_bytes = size_of::<T>().clamp(1, WORD_BYTES_PER_ROW);
    (workspace.memory() / 2).min(LARGEST_RUN) / WORD_BYTES_PER_ROW * row_bytes
}

/// Sorts each piece in turn. So the result is wholly sorted if there is one bucket, or if the
/// buckets are ranges, as [`SortBounds`](crate::route::SortBounds) makes them.
pub fn sort<T: Data>(
    input: Pieces<Batches<T>>,
    order: impl Order<T>,
    workspace: &Workspace,
) -> Batches<T> {
    let (mut work, workspace) = (Worklist::new(input, workspace), workspace.clone());
    let order = Rc::new(order);
    let limit = run_limit::<T>(&workspace);
    let trial = limit.min(TRIAL_BYTES);
    Batches::concat(move || {
        let Some(piece) = work.next()? else { return Ok(None) };
        if piece.has_one_key {
            return Ok(Some(piece.rows));
        }
        let (mut input, mut runs) = (Paced::new(piece.rows), Vec::<Run>::new());
        // The end of the last run, if its rows came in order.
        let mut last = None;
        loop {
            let mut rows = Vec::new();
            let mut has_ended = input.fill_up_to(&mut rows, trial)?;
            let is_in_order = (!has_ended || last.is_some())
                && rows.is_sorted_by(|a, b| order.compare(a, b).is_le());
            if !has_ended && !is_in_order && limit > trial {
                has_ended = input.fill_up_to(&mut rows, limit - trial)?;
            }
            if !(has_ended || is_in_order || piece.is_from_split)
                && runs.is_empty()
                && let Some(Ranges { buckets, one_key, route }) = order.ranges(&rows)
            {
                let split = Pieces::routed(input.put_back(rows), buckets, route, &workspace)?;
                work.push_split(split.with_one_key_in(one_key));
                return Ok(Some(Batches::empty()));
            }
            let follows = |(last, first)| is_in_order && order.compare(last, first).is_le();
            let goes_on = last.as_ref().zip(rows.first()).is_some_and(follows);
            last = rows.last().filter(|_| is_in_order).cloned();
            let sorted = if is_in_order { Batches::from_rows(rows) } else { order.sorted(rows) };
            if has_ended && runs.is_empty() {
                return Ok(Some(sorted));
            }
            let part = StoredRows::in_order(sorted, &workspace.part(4))?;
            match runs.last_mut() {
                Some(run) if goes_on => run.push(part),
                _ => runs.push(vec![part]),
            }
            if has_ended {
                return merge::merge_runs(runs, &order, &workspace).map(Some);
            }
        }
    })
}
