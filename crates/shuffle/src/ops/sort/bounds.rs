//! Range buckets that are finer than a range partitioner's partitions.

use rdd_partitioner::{Direction, RangePartitioner};
use serde::{Deserialize, Serialize};

use super::prefix::Prefixer;
use crate::{Layout, Result};

/// Divides each partition of a [`RangePartitioner`] into further ranges, small enough to be sorted
/// one by one in cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct SortBounds<K> {
    /// The upper bound of each bucket, ascending. A bound may repeat, leaving a bucket empty.
    bounds: Vec<K>,
    direction: Direction,
    layout: Layout,
}

impl<K: Ord + Clone + 'static> SortBounds<K> {
    /// Buckets for `partitioner`, of about equal size if the keys are spread like `sample`.
    pub fn new(partitioner: &RangePartitioner<K>, mut sample: Vec<K>) -> Self {
        sample.sort();
        let layout = Layout::fine(partitioner.bounds().len() + 1);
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

    /// Sends each row to the bucket of its key.
    pub fn route<V>(&self) -> impl FnMut(&[(K, V)], &mut Vec<usize>) -> Result<()> {
        let prefixer = Prefixer::new(self.bounds.iter());
        let prefix = move |key: &K| prefixer.as_ref().map_or(0, |prefixer| prefixer.of(key));
        let prefixes: Vec<u64> = self.bounds.iter().map(&prefix).collect();
        move |rows, buckets| {
            buckets.extend(rows.iter().map(|(key, _)| {
                let word = prefix(key);
                let mut below = prefixes.partition_point(|&bound| bound < word);
                if prefixes.get(below) == Some(&word) {
                    below += self.bounds[below..].partition_point(|bound| bound < key);
                }
                self.direction.place(below, self.layout.buckets())
            }));
            Ok(())
        }
    }
}
