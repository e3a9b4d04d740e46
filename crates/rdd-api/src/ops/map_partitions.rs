//! Operators that take a whole partition.

use crate::ship::Closure;
use crate::{Batches, Operator, Rdd, Rows};

impl<T: 'static> Rdd<T> {
    /// Turns each partition's iterator into another. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.range_in(2, 0..4).map_partitions(|rows| [rows.sum::<u64>()]);
    /// assert_eq!(sums.collect()?, [1, 5]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions<I>(
        &self,
        f: impl Fn(Rows<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("map_partitions");
        self.map_partitions_with_index(move |_, rows| f(rows))
    }

    /// [`map_partitions`](Self::map_partitions), with the partition's number. Shuffles: no. Keeps
    /// the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let placed = ctx.range_in(2, 7..9).map_partitions_with_index(|at, rows| rows.map(move |n| (at, n)));
    /// assert_eq!(placed.collect()?, [(0, 7), (1, 8)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_with_index<I>(
        &self,
        f: impl Fn(usize, Rows<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("map_partitions_with_index");
        self.narrow(Closure(f), |f, rows, at| {
            Ok(Batches::from_rows(f(at.index, Rows::new(rows, at.task))))
        })
    }

    /// Each partition as one row, which lies outside the memory budget. Shuffles: no. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(2, 0..4).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn glom(&self) -> Rdd<Vec<T>> {
        let _operator = Operator::enter("glom");
        self.narrow((), |_, rows, _| Ok(Batches::from_rows([rows.into_vec()?])))
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// [`map_partitions`](Self::map_partitions) with your word that every key it gives belongs in
    /// the partition: Spark's `preservesPartitioning`. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let placed = ctx.parallelize([(1, 2)]).partition_by(4);
    /// let doubled = placed.map_partitions_keeping_keys(|rows| rows.map(|(k, v)| (k, v * 2)));
    /// assert_eq!(doubled.partitioner(), placed.partitioner());
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_keeping_keys<U: 'static, I>(
        &self,
        f: impl Fn(Rows<(K, V)>) -> I + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        I: IntoIterator<Item = (K, U), IntoIter: 'static>,
    {
        let _operator = Operator::enter("map_partitions_keeping_keys");
        self.map_partitions_with_index_keeping_keys(move |_, rows| f(rows))
    }

    /// [`map_partitions_keeping_keys`](Self::map_partitions_keeping_keys), with the partition's
    /// number. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let placed = ctx.parallelize([('a', 7)]).partition_by(1);
    /// let homes = placed.map_partitions_with_index_keeping_keys(|at, rows| rows.map(move |(k, _)| (k, at)));
    /// assert_eq!((homes.partitioner(), homes.collect()?), (placed.partitioner(), vec![('a', 0)]));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_with_index_keeping_keys<U: 'static, I>(
        &self,
        f: impl Fn(usize, Rows<(K, V)>) -> I + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        I: IntoIterator<Item = (K, U), IntoIter: 'static>,
    {
        let _operator = Operator::enter("map_partitions_with_index_keeping_keys");
        self.narrow_keeping_keys(Closure(f), |f, rows, at| {
            Ok(Batches::from_rows(f(at.index, Rows::new(rows, at.task))))
        })
    }
}
