//! Actions that return or visit rows.

use crate::ship::Closure;
use crate::{BATCH_ROWS, Data, Operator, Rdd, Result, Rows};

impl<T: 'static> Rdd<T> {
    /// The number of rows. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..7).count()?, 7);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        let _operator = Operator::enter("count");
        Ok(self.count_each(0..self.num_partitions())?.iter().sum())
    }

    /// Whether there are no rows. It reads only until it finds one. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert!(ctx.range(0..7).filter(|n| *n > 9).is_empty()?);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        let _operator = Operator::enter("is_empty");
        Ok(self.take_as(1, drop)?.is_empty())
    }

    /// Calls `f` on each row, in tasks. A task that runs again calls it again. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let total = ctx.accumulator(0);
    /// let sum = total.clone();
    /// ctx.range(1..4).for_each(move |n| sum.add(n))?;
    /// assert_eq!(total.value(), 6);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each(&self, f: impl Fn(T) + Send + Sync + 'static) -> Result<()> {
        let _operator = Operator::enter("for_each");
        self.for_each_partition(move |rows| rows.for_each(&f))
    }

    /// Calls `f` on each partition, in tasks. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// ctx.range_in(2, 0..6).for_each_partition(|rows| assert_eq!(rows.count(), 3))?;
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_partition(&self, f: impl Fn(Rows<T>) + Send + Sync + 'static) -> Result<()> {
        let _operator = Operator::enter("for_each_partition");
        self.run_job(0..self.num_partitions(), f).map(drop)
    }

    pub(crate) fn count_each(
        &self,
        partitions: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<u64>> {
        self.run_on(partitions, (), |(), mut rows, _| {
            let (mut count, mut buffer, mut max) = (0, Vec::new(), 16);
            while let Some(skipped) = rows.skip(&mut buffer, max)? {
                count += skipped as u64;
                max = BATCH_ROWS.min(max * 4);
            }
            Ok(count)
        })
    }

    /// What `convert` makes of the first `count` rows.
    fn take_as<U: Data>(
        &self,
        count: usize,
        convert: impl Fn(T) -> U + Copy + Send + Sync + 'static,
    ) -> Result<Vec<U>> {
        self.check_can_run()?;
        let (mut taken, mut read) = (Vec::new(), 0);
        while taken.len() < count && read < self.num_partitions() {
            // As many as the rows so far suggest. While there are none, a quarter more than were read.
            let wanted = count - taken.len();
            let more = wanted
                .saturating_mul(read)
                .checked_div(taken.len())
                .map_or(read / 4, |more| more.min(4 * read));
            let end = self.num_partitions().min(read + more.max(1));
            let parts = self.run_on(
                read..end,
                (wanted, Closure(convert)),
                |(wanted, convert), mut rows, _| {
                    let mut first = Vec::new();
                    while let missing @ 1.. = wanted.saturating_sub(first.len())
                        && rows.fill(&mut first, missing.min(BATCH_ROWS))?
                    {}
                    Ok(first.into_iter().take(*wanted).map(convert.0).collect::<Vec<U>>())
                },
            )?;
            taken = joined([taken].into_iter().chain(parts).collect());
            taken.truncate(count);
            read = end;
        }
        Ok(taken)
    }
}

impl<T: 'static> Rdd<T> {
    /// All rows, in partition order. They lie outside the memory budget. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..3).collect()?, [0, 1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("collect");
        self.run((), |(), rows, _| rows.into_vec()).map(joined)
    }

    /// The first `count` rows. It reads partitions in order, and only as far as it needs to.
    /// Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..u64::MAX).take(2)?, [0, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("take");
        self.take_as(count, |row| row)
    }

    /// The first row, if there is one. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(5..9).first()?, Some(5));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn first(&self) -> Result<Option<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("first");
        Ok(self.take(1)?.pop())
    }
}

/// All rows, in the buffer of the first part that has any.
fn joined<T>(parts: Vec<Vec<T>>) -> Vec<T> {
    let total: usize = parts.iter().map(Vec::len).sum();
    let mut parts = parts.into_iter();
    let mut rows = parts.find(|part| !part.is_empty()).unwrap_or_default();
    rows.reserve_exact(total - rows.len());
    parts.for_each(|mut part| rows.append(&mut part));
    rows
}
