#![doc = include_str!("../README.md")]

mod any;
mod default_rule;
mod hash;
mod range;
mod recipe;

use std::any::Any;
use std::fmt::Debug;

pub use any::{AnyPartitioner, IntoPartitioner};
pub use default_rule::default_partitioner;
pub use hash::HashPartitioner;
pub use range::{Direction, RangePartitioner};
pub use recipe::{PartitionerRecipe, RebuildPartitioner};

/// What a partitioner is regardless of its key type: a count, and an equality.
///
/// Plans show a partitioner by its `Debug` form, so keep that short.
pub trait Partitioning: Any + Debug + Send + Sync {
    /// The number of partitions.
    fn num_partitions(&self) -> usize;

    /// Whether `other` sends every key to the same partition as this does.
    fn equals(&self, other: &dyn Partitioning) -> bool;
}

impl dyn Partitioning {
    /// This partitioner as a `P`, if it is one.
    pub fn downcast_ref<P: Partitioning>(&self) -> Option<&P> {
        (self as &dyn Any).downcast_ref()
    }
}

impl PartialEq for dyn Partitioning {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other)
    }
}

/// Assigns keys of type `K` to partitions.
pub trait Partitioner<K>: Partitioning {
    /// The partition of `key`: below [`Partitioning::num_partitions`], and the same for equal keys
    /// in every process.
    fn partition(&self, key: &K) -> usize;

    /// Appends the partition of each key, so that a batch costs one dynamic call.
    fn partition_batch(&self, keys: &[&K], partitions: &mut Vec<usize>) {
        partitions.extend(keys.iter().map(|key| self.partition(key)));
    }

    /// How another process rebuilds this partitioner. Without one it works in this process only.
    fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        None
    }
}
