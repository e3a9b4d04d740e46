use std::collections::BTreeMap;
use std::time::Duration;

use rdd_shuffle::Usage;
use serde::{Deserialize, Serialize};

/// What a task did, or the sum for several tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// How long it ran, by the clock of the process that ran it.
    pub time: Duration,
    /// Rows read from sources, shuffles and the cache.
    pub rows_in: u64,
    /// Rows that the stage's last RDD gave to the action or the shuffle.
    pub rows_out: u64,
    /// Partitions that were read from the cache.
    pub cache_hits: u64,
    /// Shuffle rows and bytes, spilled bytes and peak memory.
    pub usage: Usage,
    /// The part of each RDD that was read, by [`AnyRdd::id`](crate::AnyRdd::id).
    pub rdds: BTreeMap<u64, RddMetrics>,
}

/// What one RDD did in a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RddMetrics {
    /// Partitions that were computed, not read from the cache.
    pub computed: u64,
    /// The rows that it gave.
    pub rows: u64,
}

/// Where the rows of an opened partition come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    Source,
    Parents,
    Cache,
}

impl TaskMetrics {
    /// Adds the figures of another task, and keeps the higher of the two peaks.
    pub fn add(&mut self, other: &Self) {
        self.time += other.time;
        self.rows_in += other.rows_in;
        self.rows_out += other.rows_out;
        self.cache_hits += other.cache_hits;
        self.usage.add(&other.usage);
        for (id, theirs) in &other.rdds {
            let ours = self.rdds.entry(*id).or_default();
            ours.computed += theirs.computed;
            ours.rows += theirs.rows;
        }
    }

    pub(crate) fn count_partition(&mut self, rdd: u64, supply: Supply, rows: u64) {
        let part = self.rdds.entry(rdd).or_default();
        part.computed += u64::from(supply != Supply::Cache);
        part.rows += rows;
        self.cache_hits += u64::from(supply == Supply::Cache);
        self.rows_in += if supply == Supply::Parents { 0 } else { rows };
    }

    pub(crate) fn finished(self, time: Duration, usage: Usage) -> Self {
        // A child is younger than its parents, so the stage's last RDD has the highest id.
        let rows_out = self.rdds.last_key_value().map_or(0, |(_, last)| last.rows);
        Self { time, rows_in: self.rows_in + usage.shuffle_rows_read, rows_out, usage, ..self }
    }
}
