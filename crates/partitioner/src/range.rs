use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Partitioner, PartitionerRecipe, Partitioning};

/// Which end of an ordering comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// The least key first.
    Ascending,
    /// The greatest key first.
    Descending,
}

impl Direction {
    /// Turns an ascending comparison into one in this direction.
    #[inline]
    pub fn order(self, ascending: Ordering) -> Ordering {
        match self {
            Self::Ascending => ascending,
            Self::Descending => ascending.reverse(),
        }
    }

    /// Where the slot `ascending` of `slots` lies in this direction.
    #[inline]
    pub fn place(self, ascending: usize, slots: usize) -> usize {
        match self {
            Self::Ascending => ascending,
            Self::Descending => slots - 1 - ascending,
        }
    }
}

/// Gives each partition a range of keys. Two are equal when key type, bounds and direction are.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangePartitioner<K> {
    bounds: Vec<K>,
    direction: Direction,
}

impl<K: Ord> RangePartitioner<K> {
    /// One partition for the keys up to and including each bound, and one for those above all.
    pub fn new(mut bounds: Vec<K>, direction: Direction) -> Self {
        bounds.sort();
        bounds.dedup();
        Self { bounds, direction }
    }

    /// At most `partitions` ranges of about equal weight, chosen as Spark chooses them. A key's
    /// weight is the number of rows that it stands for. Few distinct keys give fewer ranges.
    pub fn from_sample(mut sample: Vec<(K, f64)>, partitions: usize, direction: Direction) -> Self {
        sample.sort_by(|a, b| a.0.cmp(&b.0));
        let partitions = partitions.min(sample.len());
        let step = sample.iter().map(|(_, weight)| weight).sum::<f64>() / partitions as f64;
        let (mut seen, mut target) = (0.0, step);
        let mut bounds = Vec::new();
        for (key, weight) in sample {
            if bounds.len() + 1 >= partitions {
                break;
            }
            seen += weight;
            if seen >= target && bounds.last().is_none_or(|last| key > *last) {
                bounds.push(key);
                target += step;
            }
        }
        Self { bounds, direction }
    }

    /// The upper bound of every range but the highest, ascending.
    pub fn bounds(&self) -> &[K] {
        &self.bounds
    }

    /// Whether partition 0 holds the least keys or the greatest.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The partitions from the one that holds `lower` to the one that holds `upper`.
    pub fn partitions_between(&self, lower: &K, upper: &K) -> RangeInclusive<usize> {
        let (a, b) = (self.locate(lower), self.locate(upper));
        a.min(b)..=a.max(b)
    }

    fn locate(&self, key: &K) -> usize {
        let below = self.bounds.partition_point(|bound| bound < key);
        self.direction.place(below, self.bounds.len() + 1)
    }
}

impl<K: Ord + Send + Sync + 'static> Partitioning for RangePartitioner<K> {
    fn num_partitions(&self) -> usize {
        self.bounds.len() + 1
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl<K> Partitioner<K> for RangePartitioner<K>
where
    K: Ord + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    fn partition(&self, key: &K) -> usize {
        self.locate(key)
    }

    fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        Some(PartitionerRecipe::of::<K, _>(self))
    }
}

impl<K> fmt::Debug for RangePartitioner<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partitions = self.bounds.len() + 1;
        match self.direction {
            Direction::Ascending => write!(f, "Range({partitions})"),
            Direction::Descending => write!(f, "Range({partitions}, descending)"),
        }
    }
}
