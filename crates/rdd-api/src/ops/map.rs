//! Operators that take one row at a time.

use crate::ship::Closure;
use crate::{Emitter, Operator, Rdd};

impl<T: 'static> Rdd<T> {
    /// Applies `f` to each row. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(1..4).map(|n| n * n).collect()?, [1, 4, 9]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map<U: 'static>(&self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Rdd<U> {
        let _operator = Operator::enter("map");
        self.narrow(Closure(f), |f, rows, _| Ok(rows.map(move |row| f(row))))
    }

    /// Keeps the rows that `keep` accepts. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..5).filter(|n| n % 2 == 1).collect()?, [1, 3]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Rdd<T> {
        let _operator = Operator::enter("filter");
        self.narrow_keeping_keys(Closure(keep), |keep, rows, _| {
            Ok(rows.filter(move |row| keep(row)))
        })
    }

    /// Keeps what `f` returns in a `Some`. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..4).filter_map(|n| n.checked_sub(2)).collect()?, [0, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn filter_map<U: 'static>(
        &self,
        f: impl Fn(T) -> Option<U> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let _operator = Operator::enter("filter_map");
        self.narrow(Closure(f), |f, rows, _| Ok(rows.flat_map(move |row| Ok(f(row)))))
    }

    /// Shows each row to `f` as it passes. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..2).inspect(|n| println!("{n}")).collect()?, [0, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn inspect(&self, f: impl Fn(&T) + Send + Sync + 'static) -> Rdd<T> {
        let _operator = Operator::enter("inspect");
        self.filter(move |row| {
            f(row);
            true
        })
    }

    /// The rows of each iterator that `f` returns, read as they are needed. To borrow from the row,
    /// use [`flat_map_into`](Self::flat_map_into). Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(1..3).flat_map(|n| 0..n).collect()?, [0, 0, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map<I>(&self, f: impl Fn(T) -> I + Send + Sync + 'static) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("flat_map");
        self.narrow(Closure(f), |f, rows, _| Ok(rows.flat_map(move |row| Ok(f(row)))))
    }

    /// Has `f` emit any number of rows for each row, with no `Vec` in between. They may be made
    /// from borrowed parts of the row. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let lines = ctx.parallelize(["to be".to_owned()]);
    /// let words = lines.flat_map_into(|line, out| out.extend(line.split(' ').map(String::from)));
    /// assert_eq!(words.collect()?, ["to", "be"]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_into<U: 'static>(
        &self,
        f: impl Fn(T, &mut Emitter<'_, U>) + Send + Sync + 'static,
    ) -> Rdd<U> {
        let _operator = Operator::enter("flat_map_into");
        self.narrow(Closure(f), |f, rows, _| {
            Ok(rows.expand(move |row, out| {
                f(row, out);
                Ok(())
            }))
        })
    }

    /// Pairs each row with its key. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(4..6).key_by(|n| n % 2).collect()?, [(0, 4), (1, 5)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn key_by<K: 'static>(&self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Rdd<(K, T)> {
        let _operator = Operator::enter("key_by");
        self.map(move |row| (key(&row), row))
    }
}
