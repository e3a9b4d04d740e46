use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use crate::{Partitioner, PartitionerRecipe, Partitioning};

/// Spreads keys evenly by their hash. Two are equal when their counts are.
///
/// The seed is fixed, so every process of one build agrees on a key's partition. Each partition is
/// a range of hash values: with `n * k` partitions, those numbered `p * k..(p + 1) * k` together
/// hold exactly the keys of partition `p` out of `n`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct HashPartitioner {
    partitions: usize,
}

impl HashPartitioner {
    /// A partitioner with this many partitions.
    pub const fn new(partitions: usize) -> Self {
        Self { partitions }
    }
}

impl Partitioning for HashPartitioner {
    fn num_partitions(&self) -> usize {
        self.partitions
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl<K: Hash> Partitioner<K> for HashPartitioner {
    #[inline]
    fn partition(&self, key: &K) -> usize {
        let hash = FixedState::with_seed(0).hash_one(key);
        ((u128::from(hash) * self.partitions as u128) >> 64) as usize
    }

    fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        Some(PartitionerRecipe::of::<(), _>(self))
    }
}

impl fmt::Debug for HashPartitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Hash({})", self.partitions)
    }
}
