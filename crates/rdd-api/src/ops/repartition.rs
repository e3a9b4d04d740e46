//! Operators that move rows to other partitions, and do nothing else.

use rdd_shuffle::{Layout, route};

use crate::nodes::{Concat, Inputs, KeyedInput, Pattern};
use crate::rdd::Role;
use crate::shuffle_dependency::ShuffleTraits;
use crate::{
    AnyPartitioner, Data, Error, HashPartitioner, IntoPartitioner, Key, Operator, Partitioner, Rdd,
};

impl<T: 'static> Rdd<T> {
    /// Joins neighbouring partitions until at most `partitions` are left. The stage then has only
    /// that many tasks. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(4, 0..4).coalesce(2).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn coalesce(&self, partitions: usize) -> Self {
        let _operator = Operator::enter("coalesce");
        if partitions == 0 && self.num_partitions() > 0 {
            return self.context().failed(Error::zero_partitions());
        }
        let pattern = Pattern::Coalesced(partitions.min(self.num_partitions()));
        self.context().node(
            "CoalescedRDD",
            Role::Streams,
            Concat { parents: vec![self.clone()], pattern },
        )
    }

    /// Deals the rows evenly into `partitions`. Shuffles: always, one step up the lineage as in
    /// Spark. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sizes = ctx.range_in(1, 0..6).repartition(3).map_partitions(|rows| [rows.count()]);
    /// assert_eq!(sizes.collect()?, [2, 2, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition(&self, partitions: usize) -> Self
    where
        T: Data,
    {
        let _operator = Operator::enter("repartition");
        let traits = ShuffleTraits::plain(AnyPartitioner::hash(partitions));
        let input = KeyedInput::shuffle(
            self,
            traits,
            Layout::coarse(partitions),
            (),
            |(routing, ()), rows, task| {
                // Tasks start at scattered partitions, so that short inputs spread out too.
                let partitions = routing.layout().partitions();
                let first = HashPartitioner::new(partitions).partition(&task.partition());
                routing.write(rows, route::round_robin(partitions, first), task)
            },
        );
        let shape = ("ShuffledRDD", Role::Streams, None);
        input
            .transform(self.context(), shape, (), |_, rows, _| rows.whole())
            .narrow((), |_, rows, _| Ok(rows))
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Puts each row in its key's partition. Shuffles: unless the partitioner is already equal.
    /// The result has the partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// use rdd_api::HashPartitioner;
    ///
    /// let placed = ctx.parallelize([(1, 'a')]).partition_by(HashPartitioner::new(4));
    /// assert!(placed.partitioner().is_some_and(|has| has == HashPartitioner::new(4)));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn partition_by(&self, partitioner: impl IntoPartitioner<K>) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("partition_by");
        let partitioner = partitioner.into_partitioner();
        match KeyedInput::by_key(self, ShuffleTraits::plain(partitioner.clone()), Layout::coarse) {
            KeyedInput::Narrow(placed) => placed,
            input => {
                let shape = ("ShuffledRDD", Role::Streams, Some(partitioner));
                input.transform(self.context(), shape, (), |_, rows, _| rows.whole())
            }
        }
    }
}
