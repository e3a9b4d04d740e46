//! Operators whose closure may use `?`. Its error fails the job, and is the `source` of the
//! action's [`Error::Failed`](crate::Error::Failed).

use crate::ship::Closure;
use crate::{Batches, BoxError, Operator, Rdd, Result, Rows};

impl<T: 'static> Rdd<T> {
    /// [`map`](Self::map) with a closure that may fail. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// use std::error::Error;
    ///
    /// let numbers = ctx.parallelize(["1", "x"].map(String::from)).try_map(|text| Ok(text.parse::<u8>()?));
    /// let error = numbers.collect().unwrap_err();
    /// assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map<U: 'static>(
        &self,
        f: impl Fn(T) -> Result<U, BoxError> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let _operator = Operator::enter("try_map");
        self.narrow(Closure(f), |f, rows, _| Ok(rows.try_map(move |row| f(row))))
    }

    /// [`flat_map`](Self::flat_map) with a closure that may fail. Shuffles: no. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counts = ctx.parallelize(["2".to_owned()]);
    /// assert_eq!(counts.try_flat_map(|text| Ok(0..text.parse::<u8>()?)).collect()?, [0, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flat_map<I>(
        &self,
        f: impl Fn(T) -> Result<I, BoxError> + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("try_flat_map");
        self.narrow(Closure(f), |f, rows, _| Ok(rows.flat_map(move |row| f(row))))
    }

    /// [`map_partitions`](Self::map_partitions) with a closure that may fail. Shuffles: no. Keeps
    /// the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let scaled = ctx.range(1..3).try_map_partitions(|rows| {
    ///     let factor: u64 = "10".parse()?;
    ///     Ok(rows.map(move |n| n * factor))
    /// });
    /// assert_eq!(scaled.collect()?, [10, 20]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_partitions<I>(
        &self,
        f: impl Fn(Rows<T>) -> Result<I, BoxError> + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("try_map_partitions");
        self.narrow(Closure(f), |f, rows, at| Ok(Batches::from_rows(f(Rows::new(rows, at.task))?)))
    }

    /// [`for_each`](Self::for_each) with a closure that may fail. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert!(ctx.range(0..300).try_for_each(|n| Ok(drop(u8::try_from(n)?))).is_err());
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn try_for_each(
        &self,
        f: impl Fn(T) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Result<()> {
        let _operator = Operator::enter("try_for_each");
        self.run(Closure(f), |f, rows, task| Rows::new(rows, task).try_for_each(&f.0)).map(drop)
    }
}
