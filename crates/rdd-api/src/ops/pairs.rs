//! Narrow operators on pairs.

use crate::ship::Closure;
use crate::{Operator, Rdd};

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The key of each pair. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([(1, 'a'), (2, 'b')]).keys().collect()?, [1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn keys(&self) -> Rdd<K> {
        let _operator = Operator::enter("keys");
        self.map(|(key, _)| key)
    }

    /// The value of each pair. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([(1, 'a'), (2, 'b')]).values().collect()?, ['a', 'b']);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn values(&self) -> Rdd<V> {
        let _operator = Operator::enter("values");
        self.map(|(_, value)| value)
    }

    /// Applies `f` to each value. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 2)]).map_values(|n| n * 10).collect()?, [('a', 20)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_values<U: 'static>(
        &self,
        f: impl Fn(V) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)> {
        let _operator = Operator::enter("map_values");
        self.narrow_keeping_keys(Closure(f), |f, rows, _| {
            Ok(rows.map(move |(key, value)| (key, f(value))))
        })
    }

    /// Pairs each key with every value that `f` gives for it. Shuffles: no. Keeps the partitioner:
    /// yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counted = ctx.parallelize([('a', 2)]).flat_map_values(|n| 0..n);
    /// assert_eq!(counted.collect()?, [('a', 0), ('a', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_values<I>(
        &self,
        f: impl Fn(V) -> I + Send + Sync + 'static,
    ) -> Rdd<(K, I::Item)>
    where
        K: Clone,
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("flat_map_values");
        self.narrow_keeping_keys(Closure(f), |f, rows, _| {
            Ok(rows.flat_map(move |(key, value)| {
                Ok(f(value).into_iter().map(move |new| (key.clone(), new)))
            }))
        })
    }
}
