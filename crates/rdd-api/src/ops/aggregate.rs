//! Actions that reduce all rows to one value. Partial results merge in partition order, so a
//! function must be associative but need not be commutative.

use std::sync::Arc;

use super::combine::Functions;
use crate::ship::{Arguments, Closure};
use crate::{
    AnyPartitioner, Batches, Data, Direction, Error, Operator, Origin, RangePartitioner, Rdd,
    Result, Rows,
};

/// Spark's depth for `tree_reduce` and `tree_aggregate`.
const TREE_DEPTH: usize = 2;

impl<T: 'static> Rdd<T> {
    /// Folds the rows into another type: `add` takes in a row, and `merge` joins two partial
    /// results. `zero` starts each partition and the merging, so it must change nothing. Shuffles:
    /// no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (sum, count) = ctx.range(1..5).aggregate((0, 0), |t, n| (t.0 + n, t.1 + 1), |a, b| (a.0 + b.0, a.1 + b.1))?;
    /// assert_eq!((sum, count), (10, 4));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate<U: Data>(
        &self,
        zero: U,
        add: impl Fn(U, T) -> U + Send + Sync + 'static,
        merge: impl Fn(U, U) -> U,
    ) -> Result<U> {
        let _operator = Operator::enter("aggregate");
        let parts = self.run((zero.clone(), Closure(add)), |(zero, add), rows, task| {
            Ok(Rows::new(rows, task).fold(zero.clone(), &add.0))
        })?;
        Origin::here("aggregate").on_driver(|| parts.into_iter().fold(zero, merge))
    }

    /// [`aggregate`](Self::aggregate), merging in tasks first so that the driver gets few partial
    /// results. Use it when they are large and partitions are many. Shuffles: partial results, if
    /// partitions are many.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(50, 0..100).tree_aggregate(0, |sum, n| sum + n, |a, b| a + b)?, 4950);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_aggregate<U: Data>(
        &self,
        zero: U,
        add: impl Fn(U, T) -> U + Send + Sync + 'static,
        merge: impl Fn(U, U) -> U + Send + Sync + 'static,
    ) -> Result<U> {
        let _operator = Operator::enter("tree_aggregate");
        self.tree_aggregate_to_depth(TREE_DEPTH, zero, add, merge)
    }

    /// [`tree_aggregate`](Self::tree_aggregate) with about `depth` levels of merging. Shuffles:
    /// partial results, if partitions are many.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sum = ctx.range_in(50, 0..100).tree_aggregate_to_depth(3, 0, |sum, n| sum + n, |a, b| a + b)?;
    /// assert_eq!(sum, 4950);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_aggregate_to_depth<U: Data>(
        &self,
        depth: usize,
        zero: U,
        add: impl Fn(U, T) -> U + Send + Sync + 'static,
        merge: impl Fn(U, U) -> U + Send + Sync + 'static,
    ) -> Result<U> {
        let _operator = Operator::enter("tree_aggregate_to_depth");
        let parts = self.narrow((zero.clone(), Closure(add)), |arguments, rows, at| {
            let (zero, add) = &*arguments;
            Ok(Batches::from_rows([Rows::new(rows, at.task).fold(zero.clone(), &add.0)]))
        });
        Ok(parts.merge_as_tree(depth, Arc::new(Closure(merge)))?.unwrap_or(zero))
    }
}

impl<T: 'static> Rdd<T> {
    /// Merges all rows with `f`, if there are any. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(1..5).reduce(|a, b| a * b)?, Some(24));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce(&self, f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("reduce");
        self.reduce_shared(Arc::new(Closure(f)))
    }

    /// Merges all rows with `f`. `zero` starts each partition and the merging, so it must change
    /// nothing. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(1..5).fold(0, |a, b| a + b)?, 10);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn fold(&self, zero: T, f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<T>
    where
        T: Data,
    {
        let _operator = Operator::enter("fold");
        let f = Arc::new(Closure(f));
        let parts = self.run((zero.clone(), f.clone()), |(zero, f), rows, task| {
            Ok(Rows::new(rows, task).fold(zero.clone(), &f.0))
        })?;
        Origin::here("fold").on_driver(|| parts.into_iter().fold(zero, &f.0))
    }

    /// [`reduce`](Self::reduce), merging in tasks first so that the driver gets few partial
    /// results. Shuffles: partial results, if partitions are many.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(50, 0..100).tree_reduce(u64::max)?, Some(99));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_reduce(&self, f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("tree_reduce");
        self.tree_reduce_to_depth(TREE_DEPTH, f)
    }

    /// [`tree_reduce`](Self::tree_reduce) with about `depth` levels of merging. Shuffles: partial
    /// results, if partitions are many.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(50, 0..100).tree_reduce_to_depth(3, u64::max)?, Some(99));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_reduce_to_depth(
        &self,
        depth: usize,
        f: impl Fn(T, T) -> T + Send + Sync + 'static,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("tree_reduce_to_depth");
        self.merge_as_tree(depth, Arc::new(Closure(f)))
    }

    fn reduce_shared<F: Fn(T, T) -> T>(&self, f: Arc<Closure<F>>) -> Result<Option<T>>
    where
        T: Data,
        Closure<F>: Arguments,
    {
        // Not an `Option`: if the row is one too, a self-describing codec refuses `Some(None)`.
        let parts = self.run(f.clone(), |f, rows, task| {
            Ok(Vec::from_iter(Rows::new(rows, task).reduce(&f.0)))
        })?;
        Origin::here("reduce").on_driver(|| parts.into_iter().flatten().reduce(&f.0))
    }

    fn merge_as_tree<F: Fn(T, T) -> T + Send + Sync + 'static>(
        &self,
        depth: usize,
        f: Arc<Closure<F>>,
    ) -> Result<Option<T>>
    where
        T: Data,
    {
        if depth == 0 {
            return Err(Error::invalid("the depth must be at least 1"));
        }
        let mut level = self.clone();
        let fan_in =
            ((self.num_partitions() as f64).powf(1.0 / depth as f64).ceil() as usize).max(2);
        // Spark's rule: another level must save more merges on the driver than it adds in tasks.
        while let next = level.num_partitions().div_ceil(fan_in)
            && level.num_partitions() > fan_in + next
        {
            let keyed = level.narrow(fan_in, |fan_in, rows, at| {
                let parent = at.index / *fan_in;
                Ok(rows.map(move |row| (parent, row)))
            });
            let in_order = RangePartitioner::new((0..next - 1).collect(), Direction::Ascending);
            let reduce =
                Functions::new(f.clone(), |_, first| first, |f, a, b| f(a, b), |f, a, b| f(a, b));
            level = keyed.combined(AnyPartitioner::new(in_order), reduce).values();
        }
        level.reduce_shared(f)
    }
}
