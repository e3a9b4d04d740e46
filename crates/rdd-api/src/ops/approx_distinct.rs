//! Distinct counts from a HyperLogLog sketch, read with Ertl's estimator ("New cardinality
//! estimation algorithms for HyperLogLog sketches", 2017), which needs no bias tables.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use super::default_partitioner;
use crate::{Data, Error, IntoPartitioner, Key, Operator, Rdd, Result};

#[derive(Clone, Serialize, Deserialize)]
struct Sketch(Vec<u8>);

impl Sketch {
    /// Spark's choice of size, up to 16 MiB.
    fn new(relative_error: f64) -> Result<Self> {
        if !(0.0003..=1.0).contains(&relative_error) {
            return Err(Error::invalid(format!(
                "the relative error is {relative_error}, and must be from 0.0003 to 1"
            )));
        }
        let bits = (2.0 * (1.054 / relative_error).log2()).ceil().max(4.0) as u32;
        Ok(Self(vec![0; 1 << bits]))
    }

    fn add(mut self, value: impl Hash) -> Self {
        // A seed of its own: rows in one partition share bits of the partitioner's hash.
        let hash = FixedState::with_seed(u64::MAX).hash_one(value);
        let bits = self.0.len().trailing_zeros();
        let rank = ((hash << bits) | (1 << (bits - 1))).leading_zeros() as u8 + 1;
        let register = &mut self.0[(hash >> (64 - bits)) as usize];
        *register = rank.max(*register);
        self
    }

    fn merge(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
        self
    }

    fn estimate(self) -> u64 {
        let registers = self.0.len() as f64;
        let used = self.0.iter().filter(|&&rank| rank > 0);
        let empty = 1.0 - used.clone().count() as f64 / registers;
        let correction =
            empty + (1..64).map(|k| empty.powf(2f64.powi(k)) * 2f64.powi(k - 1)).sum::<f64>();
        let sum = registers * correction + used.map(|&rank| 0.5f64.powi(rank.into())).sum::<f64>();
        (registers * registers / (2.0 * std::f64::consts::LN_2) / sum).round() as u64
    }
}

impl<T: Hash + 'static> Rdd<T> {
    /// About how many different rows there are. `relative_error` is the standard deviation of the
    /// answer, as a fraction of it. Spark's default is 0.05. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let estimate = ctx.range(0..50_000).map(|n| n % 1000).count_approx_distinct(0.02)?;
    /// assert!((920..1080).contains(&estimate));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct(&self, relative_error: f64) -> Result<u64> {
        let _operator = Operator::enter("count_approx_distinct");
        Ok(self.aggregate(Sketch::new(relative_error)?, Sketch::add, Sketch::merge)?.estimate())
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// [`count_approx_distinct`](Self::count_approx_distinct) of the values of each key. Shuffles
    /// and partitions as [`reduce_by_key`](Self::reduce_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let visitors = ctx.parallelize([('a', 1), ('a', 2), ('a', 1)]).count_approx_distinct_by_key(0.05);
    /// assert_eq!(visitors.collect()?, [('a', 2)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct_by_key(&self, relative_error: f64) -> Rdd<(K, u64)>
    where
        K: Key,
        V: Data + Hash,
    {
        let _operator = Operator::enter("count_approx_distinct_by_key");
        self.count_approx_distinct_by_key_in(default_partitioner::<K>(&[self]), relative_error)
    }

    /// [`count_approx_distinct_by_key`](Self::count_approx_distinct_by_key) into a count or a
    /// partitioner. Shuffles: unless the input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 1)]).count_approx_distinct_by_key_in(4, 0.05).collect()?, [('a', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct_by_key_in(
        &self,
        partitioner: impl IntoPartitioner<K>,
        relative_error: f64,
    ) -> Rdd<(K, u64)>
    where
        K: Key,
        V: Data + Hash,
    {
        let _operator = Operator::enter("count_approx_distinct_by_key_in");
        self.context().deferring(|| {
            let sketches = self.aggregate_by_key_in(
                partitioner,
                Sketch::new(relative_error)?,
                Sketch::add,
                Sketch::merge,
            );
            Ok(sketches.map_values(Sketch::estimate))
        })
    }
}
