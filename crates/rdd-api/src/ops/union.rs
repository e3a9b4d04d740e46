use crate::nodes::{Concat, Pattern};
use crate::rdd::Role;
use crate::{Context, Operator, Rdd};

impl Context {
    /// The rows of all these RDDs. Shuffles: no. Keeps the partitioner: if all have the same one,
    /// and then partition `i` holds partition `i` of each. Otherwise the partitions are appended.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let parts = [ctx.range(0..1), ctx.range(5..6), ctx.range(9..10)];
    /// assert_eq!(ctx.union(&parts).collect()?, [0, 5, 9]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn union<'a, T: 'static>(&self, rdds: impl IntoIterator<Item = &'a Rdd<T>>) -> Rdd<T> {
        let _operator = Operator::enter("union");
        let counts = |rdd: &&Rdd<T>| rdd.num_partitions() > 0 || rdd.check().is_err();
        let parents: Vec<_> = rdds.into_iter().filter(counts).cloned().collect();
        let shared = parents.first().and_then(|first| first.partitioner());
        if shared.is_some() && parents.iter().all(|parent| parent.partitioner() == shared) {
            let union = Concat { parents, pattern: Pattern::Aligned };
            return self.node("PartitionerAwareUnionRDD", Role::Streams, union);
        }
        let mut starts = vec![0];
        parents
            .iter()
            .for_each(|parent| starts.push(starts[starts.len() - 1] + parent.num_partitions()));
        self.node("UnionRDD", Role::Streams, Concat { parents, pattern: Pattern::Appended(starts) })
    }
}

impl<T: 'static> Rdd<T> {
    /// The rows of both, duplicates included. Shuffles: no. Keeps the partitioner: if both have
    /// the same one.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..2).union(&ctx.range(1..3)).collect()?, [0, 1, 1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        let _operator = Operator::enter("union");
        self.context().union([self, other])
    }
}
