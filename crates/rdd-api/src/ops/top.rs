//! The least and the greatest rows. Of equal rows, the earlier always comes first.

use std::cmp::Ordering;
use std::sync::Arc;

use super::combine::Functions;
use super::default_partitioner;
use crate::ship::Closure;
use crate::{Data, IntoPartitioner, Key, Operator, Origin, Rdd, Result, Rows, SortKey};

/// The first `count` of `rows` in the order of `compare`, holding at most twice as many.
fn least<T>(
    rows: impl Iterator<Item = T>,
    count: usize,
    compare: impl Fn(&T, &T) -> Ordering,
) -> Vec<T> {
    let trim = |kept: &mut Vec<T>| {
        kept.sort_by(&compare);
        kept.truncate(count);
    };
    let (mut kept, mut is_trimmed) = (Vec::new(), false);
    if count > 0 {
        rows.for_each(|row| {
            if !is_trimmed || compare(&row, &kept[count - 1]).is_lt() {
                kept.push(row);
                if kept.len() / 2 >= count {
                    trim(&mut kept);
                    is_trimmed = true;
                }
            }
        });
    }
    trim(&mut kept);
    kept
}

/// Adds `value` to the greatest `count` values, which are in descending order.
fn keep_greatest<V: Ord>(mut greatest: Vec<V>, value: V, count: usize) -> Vec<V> {
    if greatest.len() < count || greatest.pop_if(|last| *last < value).is_some() {
        greatest.insert(greatest.partition_point(|kept| *kept >= value), value);
    }
    greatest
}

impl<T: 'static> Rdd<T> {
    /// The least `count` rows in the order of `compare`, least first. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([2.5, 0.5, 1.5]).take_ordered_by(2, f64::total_cmp)?, [0.5, 1.5]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered_by(
        &self,
        count: usize,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Result<Vec<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("take_ordered_by");
        let compare = Arc::new(Closure(compare));
        let parts = self.run((count, compare.clone()), |(count, compare), rows, task| {
            Ok(least(Rows::new(rows, task), *count, &compare.0))
        })?;
        Origin::here("take_ordered_by")
            .on_driver(|| least(parts.into_iter().flatten(), count, &compare.0))
    }

    /// The greatest `count` rows in the order of `compare`, greatest first. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([2.5, 0.5, 1.5]).top_by(2, f64::total_cmp)?, [2.5, 1.5]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn top_by(
        &self,
        count: usize,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Result<Vec<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("top_by");
        self.take_ordered_by(count, move |a, b| compare(b, a))
    }

    /// The least `count` rows, least first. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([3, 1, 2]).take_ordered(2)?, [1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered(&self, count: usize) -> Result<Vec<T>>
    where
        T: SortKey,
    {
        let _operator = Operator::enter("take_ordered");
        self.take_ordered_by(count, T::cmp)
    }

    /// The greatest `count` rows, greatest first. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([3, 1, 2]).top(2)?, [3, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn top(&self, count: usize) -> Result<Vec<T>>
    where
        T: SortKey,
    {
        let _operator = Operator::enter("top");
        self.top_by(count, T::cmp)
    }

    /// The least row in the order of `compare`, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([2.5, 0.5]).min_by(f64::total_cmp)?, Some(0.5));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn min_by(
        &self,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("min_by");
        self.reduce(move |a, b| if compare(&b, &a).is_lt() { b } else { a })
    }

    /// The greatest row in the order of `compare`, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([2.5, 0.5]).max_by(f64::total_cmp)?, Some(2.5));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn max_by(
        &self,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("max_by");
        self.min_by(move |a, b| compare(b, a))
    }

    /// The row with the least `key`, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([-3, 2]).min_by_key(|n| n * n)?, Some(2));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn min_by_key<K: Ord>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("min_by_key");
        self.min_by(move |a, b| key(a).cmp(&key(b)))
    }

    /// The row with the greatest `key`, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([-3, 2, 3]).max_by_key(|n| n * n)?, Some(-3));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn max_by_key<K: Ord>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("max_by_key");
        self.max_by(move |a, b| key(a).cmp(&key(b)))
    }

    /// The least row, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(3..9).min()?, Some(3));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>>
    where
        T: SortKey,
    {
        let _operator = Operator::enter("min");
        self.min_by(T::cmp)
    }

    /// The greatest row, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(3..9).max()?, Some(8));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>>
    where
        T: SortKey,
    {
        let _operator = Operator::enter("max");
        self.max_by(T::cmp)
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The greatest `count` values of each key, greatest first. Shuffles and partitions as
    /// [`reduce_by_key`](Self::reduce_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let best = ctx.parallelize([('a', 1), ('a', 7), ('a', 4)]).top_by_key(2);
    /// assert_eq!(best.collect()?, [('a', vec![7, 4])]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn top_by_key(&self, count: usize) -> Rdd<(K, Vec<V>)>
    where
        K: Key,
        V: SortKey,
    {
        let _operator = Operator::enter("top_by_key");
        self.top_by_key_in(default_partitioner::<K>(&[self]), count)
    }

    /// [`top_by_key`](Self::top_by_key) into a count or a partitioner. Shuffles: unless the input
    /// has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 1), ('a', 7)]).top_by_key_in(4, 1).collect()?, [('a', vec![7])]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn top_by_key_in(
        &self,
        partitioner: impl IntoPartitioner<K>,
        count: usize,
    ) -> Rdd<(K, Vec<V>)>
    where
        K: Key,
        V: SortKey,
    {
        let _operator = Operator::enter("top_by_key_in");
        let top = Functions::new(
            count,
            |&count, first| keep_greatest(Vec::with_capacity(1), first, count),
            |&count, greatest, value| keep_greatest(greatest, value, count),
            |&count, earlier, later| {
                later.into_iter().fold(earlier, |all, value| keep_greatest(all, value, count))
            },
        );
        self.combined(partitioner.into_partitioner(), top)
    }
}
