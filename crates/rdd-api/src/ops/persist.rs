//! Keeping rows for reuse, and freeing them.

use crate::storage::{Storage, StoragePlan};
use crate::{AnyRdd, Data, Dependency, Operator, Rdd, Result, StorageLevel};

impl<T: 'static> Rdd<T> {
    /// Keeps each partition of this RDD once it is computed, and returns the RDD. The rows count
    /// against the memory budget, move to disk under pressure, and go when the RDD is dropped.
    /// Shuffles: no. Keeps the partitioner: yes.
    ///
    /// As in a shuffle, a field that serde skips may come back as its default.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let squares = ctx.range(0..4).map(|n| n * n).cache();
    /// assert_eq!((squares.count()?, squares.max()?), (4, Some(9)));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn cache(&self) -> Self
    where
        T: Data,
    {
        self.persist(StorageLevel::MemoryAndDisk)
    }

    /// [`cache`](Self::cache) at a level of your choice. A change of level drops what was kept,
    /// except for a checkpoint, which stays as it is. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// use rdd_api::StorageLevel;
    ///
    /// assert_eq!(ctx.range(0..4).persist(StorageLevel::Disk).storage_level(), Some(StorageLevel::Disk));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn persist(&self, level: StorageLevel) -> Self
    where
        T: Data,
    {
        self.set_storage(Some(StoragePlan::of::<T>(level)));
        self.clone()
    }

    /// Computes this RDD now, keeps it, and cuts its lineage, which frees whatever only its
    /// ancestors held. Returns the RDD. Use it in loops, so that plans and scratch space stay
    /// level. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// The rows are kept as [`cache`](Self::cache) keeps them, and do not outlive the context.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counts = ctx.range(0..9).key_by(|n| n % 3).group_by_key().checkpoint()?;
    /// assert!(counts.dependencies().is_empty());
    /// assert_eq!(counts.count()?, 3);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn checkpoint(&self) -> Result<Self>
    where
        T: Data,
    {
        let _operator = Operator::enter("checkpoint");
        if self.storage_level() != Some(StorageLevel::Disk) {
            self.cache();
        }
        // Opening a cached partition is what computes it.
        self.run((), |(), _, _| Ok(()))?;
        let lineage = self.0.lineage.write().take();
        drop(lineage);
        Ok(self.clone())
    }
}

impl<T> Rdd<T> {
    /// Frees the cached rows, keeps no more, and returns the RDD. A checkpoint stays. Shuffles: no.
    /// Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..4).cache().unpersist().storage_level(), None);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn unpersist(&self) -> Self {
        self.set_storage(None);
        self.clone()
    }
}

impl AnyRdd {
    /// Frees the rows of every shuffle that this RDD is computed from, up to the nearest cached
    /// ancestors. They are written again if they are needed, which fails if their closures do not
    /// give the same rows in the same order each time.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.parallelize([(1, 2)]).reduce_by_key(|a, b| a + b);
    /// sums.count()?;
    /// sums.clean_shuffle_dependencies();
    /// assert_eq!(ctx.budget().reserved(), 0);
    /// assert_eq!(sums.collect()?, [(1, 2)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn clean_shuffle_dependencies(&self) {
        self.walk(|_, dependency| {
            if let Dependency::Shuffle(shuffle) = dependency {
                shuffle.clean();
            }
            dependency.parent().storage_level().is_none()
        });
    }

    fn set_storage(&self, plan: Option<StoragePlan>) {
        let mut storage = self.0.storage.write();
        let is_new =
            storage.as_ref().map(|storage| storage.level()) != plan.map(StoragePlan::level);
        if is_new && self.lineage().is_some() {
            *storage = plan.map(|plan| Storage::new(plan, self.num_partitions()));
        }
    }
}
