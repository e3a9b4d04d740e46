//! Operators that treat whole rows as keys.

use rdd_shuffle::combine;

use super::cogroup::cogrouped;
use crate::nodes::{Inputs, KeyedInput};
use crate::rdd::Role;
use crate::{IntoPartitioner, Key, Operator, Rdd};

impl<T: 'static> Rdd<T> {
    /// Each row once. Shuffles: unless the input has a partitioner. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 2, 1]).distinct().count()?, 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn distinct(&self) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("distinct");
        self.distinct_in(self.num_partitions())
    }

    /// [`distinct`](Self::distinct) in `partitions`. Shuffles: unless the input has a partitioner
    /// with that count. Keeps the partitioner: only then.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 1]).distinct_in(4).collect()?, [1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn distinct_in(&self, partitions: usize) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("distinct_in");
        if self.partitioner().is_none() || partitions != self.num_partitions() {
            return self.as_keys().reduce_by_key_in(partitions, |(), ()| ()).keys();
        }
        let shape = ("MapPartitionsRDD", Role::ByKey, self.partitioner());
        self.clone().transform(self.context(), shape, (), |_, rows, at| {
            let keys = rows.map(|row| (row, ()));
            Ok(combine(keys.into(), |(), ()| (), &at.task.workspace()).map(|(row, ())| row))
        })
    }

    /// The rows that are in both, each once. Shuffles: both inputs. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 2, 2]).intersection(&ctx.parallelize([2, 3])).collect()?, [2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection(&self, other: &Self) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("intersection");
        let partitions = self.num_partitions().max(other.num_partitions());
        self.intersection_in(self.context().configured_parallelism().unwrap_or(partitions), other)
    }

    /// [`intersection`](Self::intersection) into a count or a partitioner. Shuffles: both inputs.
    /// Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..5).intersection_in(4, &ctx.range(3..9)).count()?, 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection_in(&self, partitioner: impl IntoPartitioner<T>, other: &Self) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("intersection_in");
        let by = partitioner.into_partitioner();
        let inputs = KeyedInput::pair(&self.as_keys(), &other.as_keys(), &by);
        let in_both =
            inputs.transform(self.context(), cogrouped(by), (), |_, (left, right), at| {
                let left = left.map(|rows| rows.map(|(row, ())| (row, 0b01u8)));
                let both = left.chain(right.map(|rows| rows.map(|(row, ())| (row, 0b10))));
                Ok(combine(both, |a, b| a | b, &at.task.workspace())
                    .filter(|(_, sides)| *sides == 0b11))
            });
        in_both.keys()
    }

    /// The rows that are not in `other`, duplicates included. Shuffles: both inputs. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 1, 2]).subtract(&ctx.parallelize([2])).collect()?, [1, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract(&self, other: &Self) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("subtract");
        self.as_keys().subtract_by_key(&other.as_keys()).keys()
    }

    /// [`subtract`](Self::subtract) into a count or a partitioner. Shuffles: both inputs. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..5).subtract_in(4, &ctx.range(3..9)).count()?, 3);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_in(&self, partitioner: impl IntoPartitioner<T>, other: &Self) -> Self
    where
        T: Key,
    {
        let _operator = Operator::enter("subtract_in");
        self.as_keys().subtract_by_key_in(partitioner, &other.as_keys()).keys()
    }

    fn as_keys(&self) -> Rdd<(T, ())>
    where
        T: Key,
    {
        self.map(|row| (row, ()))
    }
}
