//! Range buckets that are finer than a range partitioner's partitions.

use std::borrow::Borrow;
use std::slice;

use rdd_partitioner::{Direction, RangePartitioner};
use serde::{Deserialize, Serialize};

use super::prefix::Prefixer;
use super::run_limit;
use crate::{Layout, Result, Workspace};

/// With more buckets, a writer's buffers leave the cache and a reader's visits to files get short.
const MOST_BUCKETS: u64 = 1024;
/// Larger buckets are slower to sort, by more than the writer loses.
const QUICK_BUCKET_BYTES: u64 = 4 << 20;
const SLOTS_PER_WORD: usize = 8;

/// Divides each partition of a [`RangePartitioner`] into further ranges, small enough to be sorted
/// one by one in cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct SortBounds<K> {
    /// The upper bound of each bucket, ascending. A frequent key is a bound several times. Its rows
    /// then go to the second of those buckets, where they are alone and need no sorting.
    bounds: Vec<K>,
    direction: Direction,
    layout: Layout,
}

impl<K: Ord + Clone + 'static> SortBounds<K> {
    /// Buckets for `partitioner`, of about equal size if the keys are spread like `sample`.
    pub fn new(partitioner: &RangePartitioner<K>, sample: Vec<K>) -> Self {
        Self::with_buckets(partitioner, sample, 0)
    }

    /// [`new`](Self::new), for rows that [`weigh`](crate::weigh) `bytes` in all. It makes more
    /// buckets where that spares a sort in `workspace` a second pass.
    pub fn for_rows<V>(
        partitioner: &RangePartitioner<K>,
        sample: Vec<K>,
        bytes: u64,
        workspace: &Workspace,
    ) -> Self {
        let buckets = buckets_for(bytes, run_limit::<(K, V)>(workspace) as u64);
        Self::with_buckets(partitioner, sample, buckets)
    }

    fn with_buckets(partitioner: &RangePartitioner<K>, mut sample: Vec<K>, buckets: usize) -> Self {
        sample.sort();
        let layout = Layout::fine_with(partitioner.bounds().len() + 1, buckets);
        let each = layout.buckets_each();
        let (mut bounds, mut rest) = (Vec::new(), &sample[..]);
        for upper in partitioner.bounds().iter().map(Some).chain([None]) {
            let inside;
            (inside, rest) =
                rest.split_at(rest.partition_point(|key| upper.is_none_or(|u| key <= u)));
            let inner = (1..each).map(|step| inside.get(step * inside.len() / each).or(upper));
            bounds.extend(inner.chain([upper]).flatten().cloned());
        }
        Self { bounds, direction: partitioner.direction(), layout }
    }

    /// The layout that the shuffle must have.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// For each partition, its buckets that get only one key: see
    /// [`Pieces::with_one_key_in`](crate::Pieces::with_one_key_in).
    pub fn one_key_buckets(&self) -> Vec<Vec<usize>> {
        let (mut all, each) =
            (vec![Vec::new(); self.layout.partitions()], self.layout.buckets_each());
        for (first, _) in self.repeats().into_iter().enumerate().filter(|(_, repeats)| *repeats) {
            let bucket = self.direction.place(first + 1, self.layout.buckets());
            all[bucket / each].push(bucket % each);
        }
        all
    }

    /// For each bucket, whether the next one in its partition has the same bound.
    fn repeats(&self) -> Vec<bool> {
        let repeats = |at: usize| {
            !(at + 1).is_multiple_of(self.layout.buckets_each())
                && self.bounds.get(at + 1).is_some_and(|next| self.bounds[at].cmp(next).is_eq())
        };
        (0..=self.bounds.len()).map(repeats).collect()
    }

    /// Sends each row to the bucket of its key.
    pub fn route<V>(&self) -> impl FnMut(&[(K, V)], &mut Vec<usize>) -> Result<()> {
        Self::route_by(self)
    }

    /// [`route`](Self::route), by bounds that are borrowed or owned.
    pub(super) fn route_by<V>(
        this: impl Borrow<Self>,
    ) -> impl FnMut(&[(K, V)], &mut Vec<usize>) -> Result<()> {
        let prefixer = Prefixer::new(this.borrow().bounds.iter());
        let prefix = move |key: &K| prefixer.as_ref().map_or(0, |prefixer| prefixer.of(key));
        let prefixes = Prefixes::new(this.borrow().bounds.iter().map(&prefix).collect());
        let repeats = this.borrow().repeats();
        let route_each = move |rows: &[(K, V)], buckets: &mut Vec<usize>| {
            let Self { bounds, direction, layout } = this.borrow();
            buckets.extend(rows.iter().map(|(key, _)| {
                let word = prefix(key);
                let mut below = prefixes.count_below(word);
                if prefixes.words.get(below) == Some(&word) {
                    if bounds[below] < *key {
                        below += bounds[below..].partition_point(|bound| bound < key);
                    }
                    below += usize::from(repeats[below] && bounds[below] <= *key);
                }
                direction.place(below, layout.buckets())
            }));
        };
        move |rows, buckets| {
            // A batch that comes in order mostly begins and ends in one bucket.
            if let [first, .., last] = rows
                && rows.is_sorted_by_key(|(key, _)| key)
            {
                let start = buckets.len();
                route_each(slice::from_ref(first), buckets);
                route_each(slice::from_ref(last), buckets);
                if buckets[start] == buckets[start + 1] {
                    buckets.resize(start + rows.len(), buckets[start]);
                    return Ok(());
                }
                buckets.truncate(start);
            }
            route_each(rows, buckets);
            Ok(())
        }
    }
}

/// The buckets in which `bytes` of rows can be sorted `limit` at a time, or 0 if they are too many.
/// A sample cuts them unevenly, so they are meant to be half full.
fn buckets_for(bytes: u64, limit: u64) -> usize {
    if bytes / MOST_BUCKETS > limit / 4 * 3 {
        return 0;
    }
    (bytes / QUICK_BUCKET_BYTES.min(limit / 2)).min(MOST_BUCKETS) as usize
}

/// Ascending words, with an index by their leading bits that spares most steps of a search.
struct Prefixes {
    words: Vec<u64>,
    least: u64,
    shift: u32,
    /// The first word of each slot, and then the end.
    starts: Vec<u32>,
}

impl Prefixes {
    fn new(words: Vec<u64>) -> Self {
        let least = words.first().copied().unwrap_or(0);
        let span = words.last().map_or(0, |most| most - least);
        let slots = (SLOTS_PER_WORD * words.len().max(1)).next_power_of_two();
        let shift = (u64::BITS - span.leading_zeros()).saturating_sub(slots.ilog2());
        let mut starts = Vec::with_capacity(slots + 1);
        for (at, word) in words.iter().enumerate() {
            starts.resize(((word - least) >> shift) as usize + 1, at as u32);
        }
        starts.resize(slots + 1, words.len() as u32);
        Self { words, least, shift, starts }
    }

    #[inline(always)]
    fn count_below(&self, word: u64) -> usize {
        let last_slot = self.starts.len() as u64 - 2;
        let slot = (word.saturating_sub(self.least) >> self.shift).min(last_slot) as usize;
        let (start, end) = (self.starts[slot] as usize, self.starts[slot + 1] as usize);
        match self.words[start..end.max(start + 1).min(self.words.len())] {
            [only] => start + usize::from(only < word),
            // A frequent key is many equal bounds.
            [first, ..] if word <= first => start,
            ref several => start + several.partition_point(|&other| other < word),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequent_key_is_alone_in_its_bucket_and_ordered_batches_go_where_single_rows_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for partitions in [1, 2, 7, 100] {
            let direction = rng.choice([Direction::Ascending, Direction::Descending]).unwrap();
            let draw = |_| if rng.bool() { rng.u32(..3) * 500 } else { rng.u32(..1000) };
            let mut keys: Vec<u32> = (0..5000).map(draw).collect();
            let sample = keys.iter().map(|&key| (key, 1.0)).collect();
            let ranges = RangePartitioner::from_sample(sample, partitions, direction);
            let bounds = SortBounds::new(&ranges, keys.clone());
            keys.sort();
            let rows: Vec<_> = keys.into_iter().map(|key| (key, ())).collect();
            let routed = |batch| {
                let (mut route, mut buckets) = (bounds.route(), Vec::new());
                rows.chunks(batch).for_each(|rows| route(rows, &mut buckets).unwrap());
                buckets
            };
            let buckets = routed(1);
            assert_eq!(routed(9), buckets);

            let (each, mut alone) = (bounds.layout.buckets_each(), Vec::new());
            for (partition, marked) in bounds.one_key_buckets().into_iter().enumerate() {
                for bucket in marked.into_iter().map(|bucket| partition * each + bucket) {
                    let inside = rows.iter().zip(&buckets).filter(|row| *row.1 == bucket);
                    let mut keys: Vec<_> = inside.map(|(row, _)| row.0).collect();
                    keys.dedup();
                    assert!(keys.len() <= 1, "{keys:?}");
                    alone.extend(keys);
                }
            }
            assert!([0, 500].iter().all(|key| alone.contains(key)), "{partitions}: {alone:?}");
        }
    }

    #[test]
    fn there_are_more_buckets_only_while_they_spare_a_second_pass() {
        let buckets = |mebibytes: u64, limit: u64| {
            Layout::fine_with(4, buckets_for(mebibytes << 20, limit << 20)).buckets()
        };
        let sizes = [0, 1024, 2000, 6000, 7000];
        assert_eq!(sizes.map(|size| buckets(size, 8)), [256, 256, 500, 1024, 256]);
        assert_eq!(sizes.map(|size| buckets(size, 2)), [256, 1024, 256, 256, 256]);
        assert_eq!(sizes.map(|size| buckets(size, 16)), [256, 256, 500, 1024, 1024]);
    }

    #[test]
    fn the_index_counts_as_a_plain_search_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (count, least_shift) = (rng.usize(..40), rng.u32(..=64));
            let mut draw = || rng.u64(..).unbounded_shr(rng.u32(least_shift..=64));
            let mut words: Vec<u64> = (0..count).map(|_| draw()).collect();
            words.sort();
            let prefixes = Prefixes::new(words.clone());
            for word in (0..50).map(|_| draw()).chain(words.clone()).chain([0, u64::MAX]) {
                assert_eq!(prefixes.count_below(word), words.partition_point(|&it| it < word));
            }
        }
    }
}
