//! The weighted sample of keys that range bounds are chosen from.

use rdd_shuffle::{Paced, weigh};
use serde::{Deserialize, Serialize};

use super::sample::{open_unit, random};
use crate::{Batches, BoxError, Data, Error, Rdd, Result};

/// Keys for each range, as in Spark: 20, with three times the share from each input partition.
const KEYS_PER_RANGE: usize = 60;
/// The shuffle cuts partitions into at least this many buckets, which need a sample too.
const FEWEST_RANGES: usize = 256;
const LARGEST_SAMPLE: usize = 3_000_000;
/// However small the budget, a partition may give this many bytes of keys.
const FEWEST_BYTES: usize = 1 << 10;

pub(super) struct KeySample<K> {
    /// Some keys from every partition, each with the number of rows that it stands for.
    pub keys: Vec<(K, f64)>,
    /// The estimated memory that all rows would take.
    pub row_bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct PartitionSample<K> {
    keys: Vec<K>,
    rows: u64,
    row_bytes: u64,
}

impl<K: Data, V: Data> Rdd<(K, V)> {
    pub(super) fn sample_keys(&self, ranges: usize) -> Result<KeySample<K>> {
        self.check()?;
        if ranges == 0 && self.num_partitions() > 0 {
            return Err(Error::zero_partitions());
        }
        let partitions = self.num_partitions().max(1);
        let keys = (KEYS_PER_RANGE * ranges.max(FEWEST_RANGES)).min(LARGEST_SAMPLE);
        let bytes = (self.context().budget().total() / 16 / partitions).max(FEWEST_BYTES);
        let samples = self
            .run((keys.div_ceil(partitions), bytes), |&(keys, bytes), rows, task| {
                sample(rows, keys, bytes, task.partition())
            })?;
        let row_bytes = samples.iter().map(|sample| sample.row_bytes).sum();
        let weighted = |PartitionSample::<K> { keys, rows, .. }| {
            let weight = rows as f64 / keys.len() as f64;
            keys.into_iter().map(move |key| (key, weight))
        };
        Ok(KeySample { keys: samples.into_iter().flat_map(weighted).collect(), row_bytes })
    }
}

/// Counts and weighs the rows, and takes a uniform sample of at most `size` keys. Large keys make it
/// smaller, to stay near `bytes`. This is reservoir sampling that draws the gaps between picks (Li, 1994).
fn sample<K: Data, V: Data>(
    rows: Batches<(K, V)>,
    mut size: usize,
    bytes: usize,
    partition: usize,
) -> Result<PartitionSample<K>, BoxError> {
    let (mut rows, mut buffer) = (Paced::new(rows), Vec::new());
    let mut rng = random(0, partition);
    let (mut keys, mut held) = (Vec::new(), 0);
    let (mut seen, mut next_pick, mut threshold) = (0u64, 0u64, 1.0);
    while let Some(batch) = rows.lend(&mut buffer)? {
        while let Some((key, _)) = batch.get((next_pick - seen) as usize) {
            if keys.len() < size {
                held += weigh(std::slice::from_ref(key));
                keys.push(key.clone());
                if held > bytes {
                    size = keys.len();
                }
            } else {
                keys[rng.usize(..size)] = key.clone();
            }
            next_pick += 1;
            if keys.len() == size {
                threshold *= open_unit(&mut rng).powf(1.0 / size as f64);
                next_pick = next_pick
                    .saturating_add((open_unit(&mut rng).ln() / (-threshold).ln_1p()) as u64);
            }
        }
        seen += batch.len() as u64;
    }
    Ok(PartitionSample { keys, rows: seen, row_bytes: rows.pulled_bytes() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_counts_and_weighs_every_row() {
        let rows = Vec::from_iter((0..5000).map(|n| (n, "x".repeat(n % 100))));
        let taken = sample(Batches::from_rows(rows.clone()), 7, 1000, 0).unwrap();
        assert_eq!((taken.rows, taken.row_bytes, taken.keys.len()), (5000, weigh(&rows) as u64, 7));
    }
}
