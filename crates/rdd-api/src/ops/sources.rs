use std::ops::Range;

use crate::nodes::Source;
use crate::rdd::Role;
use crate::ship::Arguments;
use crate::{Batches, Context, Data, Error, Operator, Rdd};

impl Context {
    /// These rows, in [`default_parallelism`](Self::default_parallelism) partitions. They stay in
    /// memory, outside the budget.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 2, 3]).collect()?, [1, 2, 3]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn parallelize<T: Data>(&self, rows: impl IntoIterator<Item = T>) -> Rdd<T> {
        let _operator = Operator::enter("parallelize");
        self.parallelize_in(self.default_parallelism(), rows)
    }

    /// These rows, in `partitions` consecutive slices.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize_in(2, [1, 2, 3]).glom().collect()?, [vec![1], vec![2, 3]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn parallelize_in<T: Data>(
        &self,
        partitions: usize,
        rows: impl IntoIterator<Item = T>,
    ) -> Rdd<T> {
        let _operator = Operator::enter("parallelize_in");
        let rows: Vec<T> = rows.into_iter().collect();
        let len = rows.len() as u64;
        self.source(
            len,
            partitions,
            Source::new(len, partitions, rows, |rows, slice| {
                let mut unread = slice.start as usize..slice.end as usize;
                Batches::from_fn(move |out, max| {
                    let batch = &rows[unread.start..unread.end.min(unread.start + max)];
                    out.extend_from_slice(batch);
                    unread.start += batch.len();
                    Ok(!batch.is_empty())
                })
            }),
        )
    }

    /// The numbers in `range`, made as they are read.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(2..5).collect()?, [2, 3, 4]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn range(&self, range: Range<u64>) -> Rdd<u64> {
        let _operator = Operator::enter("range");
        self.range_in(self.default_parallelism(), range)
    }

    /// [`range`](Self::range), in `partitions` consecutive slices.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_in(4, 0..100).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn range_in(&self, partitions: usize, range: Range<u64>) -> Rdd<u64> {
        let _operator = Operator::enter("range_in");
        let len = range.end.saturating_sub(range.start);
        self.source(
            len,
            partitions,
            Source::new(len, partitions, range.start, |start, slice| {
                let mut unread = *start + slice.start..*start + slice.end;
                Batches::from_fn(move |out, max| {
                    let batch =
                        unread.start..unread.end.min(unread.start.saturating_add(max as u64));
                    unread.start = batch.end;
                    out.extend(batch.clone());
                    Ok(!batch.is_empty())
                })
            }),
        )
    }

    /// The numbers from `start` up or down to, but not including, `end`.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_step(3, -3, -2).collect()?, [3, 1, -1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn range_step(&self, start: i64, end: i64, step: i64) -> Rdd<i64> {
        let _operator = Operator::enter("range_step");
        self.range_step_in(self.default_parallelism(), start, end, step)
    }

    /// [`range_step`](Self::range_step), in `partitions` consecutive slices.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range_step_in(2, 0, 7, 2).glom().collect()?, [[0, 2], [4, 6]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn range_step_in(&self, partitions: usize, start: i64, end: i64, step: i64) -> Rdd<i64> {
        let _operator = Operator::enter("range_step_in");
        if step == 0 {
            return self.failed(Error::invalid("the step cannot be 0"));
        }
        let distance = if (start < end) == (step > 0) { start.abs_diff(end) } else { 0 };
        let len = distance.div_ceil(step.unsigned_abs());
        self.source(
            len,
            partitions,
            Source::new(len, partitions, (start, step), |line, slice| {
                let (start, step) = *line;
                Batches::from_rows(
                    slice.map(move |at| start.wrapping_add(step.wrapping_mul(at as i64))),
                )
            }),
        )
    }

    /// An RDD with no partitions.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.empty::<u8>().count()?, 0);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn empty<T: 'static>(&self) -> Rdd<T> {
        let _operator = Operator::enter("empty");
        self.node("EmptyRDD", Role::Streams, Source::new(0, 0, (), |_, _| Batches::empty()))
    }

    fn source<A: Arguments, T: 'static>(
        &self,
        rows: u64,
        partitions: usize,
        source: Source<A, T>,
    ) -> Rdd<T> {
        if partitions == 0 && rows > 0 {
            return self.failed(Error::zero_partitions());
        }
        self.node("ParallelCollectionRDD", Role::Streams, source)
    }
}
