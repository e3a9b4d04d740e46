//! Ways to choose the bucket of each row, for [`Shuffle::write`](crate::Shuffle::write).

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::quality::FixedState;
use rdd_partitioner::{HashPartitioner, Partitioner, Partitioning};

pub use crate::ops::sort::bounds::SortBounds;
use crate::{Error, Layout, Result};

/// Sends each row to its key's partition, and within that to a bucket by the key's hash.
pub fn by_key<K: Hash + 'static, V>(
    partitioner: Arc<dyn Partitioner<K>>,
    layout: Layout,
) -> impl FnMut(&[(K, V)], &mut Vec<usize>) -> Result<()> {
    let is_hash = (&*partitioner as &dyn Partitioning).downcast_ref::<HashPartitioner>().is_some();
    move |rows, buckets| {
        if is_hash {
            // A multiple of the count refines hash partitions, so one hash gives both numbers.
            let fine = HashPartitioner::new(layout.buckets());
            buckets.extend(rows.iter().map(|(key, _)| fine.partition(key)));
            return Ok(());
        }
        let keys: Vec<&K> = rows.iter().map(|(key, _)| key).collect();
        let start = buckets.len();
        partitioner.partition_batch(&keys, buckets);
        for (bucket, key) in buckets[start..].iter_mut().zip(keys) {
            let (partition, partitions) = (*bucket, layout.partitions());
            if partition >= partitions {
                let partitioner = format!("{partitioner:?}");
                return Err(Error::PartitionOutOfRange { partitioner, partition, partitions });
            }
            let each = layout.buckets_each();
            *bucket = partition * each + bucket_of(round_hash(key, 0), each);
        }
        Ok(())
    }
}

/// Deals rows to the buckets in turn, starting at `first`.
pub fn round_robin<T>(
    buckets: usize,
    first: usize,
) -> impl FnMut(&[T], &mut Vec<usize>) -> Result<()> {
    let mut turns = (0..buckets).cycle().skip(first % buckets.max(1));
    move |rows, buckets| {
        buckets.extend(turns.by_ref().take(rows.len()));
        Ok(())
    }
}

/// A hash that is independent of the hash partitioner's and of other rounds'.
#[inline(always)]
pub(crate) fn round_hash<K: Hash>(key: &K, round: u64) -> u64 {
    FixedState::with_seed(round + 1).hash_one(key)
}

#[inline(always)]
pub(crate) fn bucket_of(hash: u64, buckets: usize) -> usize {
    ((u128::from(hash) * buckets as u128) >> 64) as usize
}
