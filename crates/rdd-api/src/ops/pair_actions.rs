//! Actions that return something for each key. What they return lies outside the memory budget.

use std::collections::HashMap;
use std::sync::Arc;

use rdd_shuffle::combine;

use crate::ship::Closure;
use crate::{Data, Error, Key, Operator, Origin, Rdd, Result, StorageError};

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The rows as a map. Of several values for a key, the last is kept. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 1), ('a', 2)]).collect_as_map()?[&'a'], 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn collect_as_map(&self) -> Result<HashMap<K, V>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("collect_as_map");
        let rows = self.collect()?;
        Origin::here("collect_as_map").on_driver(|| rows.into_iter().collect())
    }

    /// [`reduce_by_key`](Self::reduce_by_key) into a map on the driver. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.parallelize([('a', 1), ('a', 2)]).reduce_by_key_locally(|a, b| a + b)?;
    /// assert_eq!(sums[&'a'], 3);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key_locally(
        &self,
        f: impl Fn(V, V) -> V + Send + Sync + 'static,
    ) -> Result<HashMap<K, V>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("reduce_by_key_locally");
        let f = Arc::new(Closure(f));
        let parts = self.run(f.clone(), |f, rows, task| {
            let f = f.clone();
            combine(rows.into(), move |a, b| f(a, b), &task.output_workspace()).into_vec()
        })?;
        Origin::here("reduce_by_key_locally").on_driver(|| {
            // Merged under a fast hash, so that each key meets std's only once.
            let mut all = foldhash::HashMap::<K, Option<V>>::default();
            all.reserve(parts.iter().map(Vec::len).max().unwrap_or(0));
            for (key, value) in parts.into_iter().flatten() {
                let slot = all.entry(key).or_default();
                *slot = slot.take().into_iter().chain([value]).reduce(&f.0);
            }
            let merged = |(key, value): (K, Option<V>)| (key, value.expect("each key has a value"));
            all.into_iter().map(merged).collect()
        })
    }

    /// The values of `key`. Where there is a partitioner, it reads only that key's partition.
    /// Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let placed = ctx.parallelize([('a', 1), ('b', 5), ('a', 2)]).partition_by(8);
    /// assert_eq!(placed.lookup(&'a')?, [1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn lookup(&self, key: &(impl ToOwned<Owned = K> + ?Sized)) -> Result<Vec<V>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("lookup");
        let (origin, partitions) = (Origin::here("lookup"), self.num_partitions());
        let (key, mut wanted) = (key.to_owned(), 0..partitions);
        if let (Some(partitioner), 1..) =
            (self.partitioner().and_then(|any| any.for_key::<K>()), partitions)
        {
            let partition = origin.on_driver(|| partitioner.partition(&key))?;
            if partition >= partitions {
                let partitioner = format!("{partitioner:?}");
                return Err(Error::of(
                    &origin,
                    None,
                    StorageError::PartitionOutOfRange { partitioner, partition, partitions },
                ));
            }
            wanted = partition..partition + 1;
        }
        let parts = self.run_on(wanted, key, |key, rows, _| {
            let key = key.clone();
            rows.filter(move |row| row.0 == key).map(|(_, value)| value).into_vec()
        })?;
        Ok(parts.into_iter().flatten().collect())
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The number of rows with each key. Shuffles: as [`reduce_by_key`](Self::reduce_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 7), ('a', 9)]).count_by_key()?[&'a'], 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_key(&self) -> Result<HashMap<K, u64>>
    where
        K: Key,
    {
        let _operator = Operator::enter("count_by_key");
        self.map_values(|_| 1).reduce_by_key(|a, b| a + b).collect_as_map()
    }
}

impl<T: 'static> Rdd<T> {
    /// How often each row occurs. Shuffles: always.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize(['a', 'b', 'a']).count_by_value()?[&'a'], 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_value(&self) -> Result<HashMap<T, u64>>
    where
        T: Key,
    {
        let _operator = Operator::enter("count_by_value");
        self.map(|row| (row, ())).count_by_key()
    }
}
