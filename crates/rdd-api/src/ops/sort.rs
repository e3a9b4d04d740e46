//! Operators on ordered keys. Every sort is stable: equal keys keep the order of their rows.

use rdd_shuffle::route::SortBounds;
use rdd_shuffle::{ByKey, Layout, sort};

use super::sort_sample::KeySample;
use crate::nodes::{Concat, Inputs, KeyedInput, Pattern};
use crate::rdd::Role;
use crate::run::operator_workspace;
use crate::shuffle_dependency::ShuffleTraits;
use crate::{
    AnyPartitioner, Data, Direction, IntoPartitioner, Key, Operator, Origin, RangePartitioner, Rdd,
    SortKey,
};

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Sorts the rows by key, across partitions. It runs a job at once to sample the keys, as Spark
    /// does, so cache a costly input. Shuffles: always. The result has a new range partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sorted = ctx.parallelize([(2, 'b'), (1, 'z'), (2, 'a')]).sort_by_key();
    /// assert_eq!(sorted.collect()?, [(1, 'z'), (2, 'b'), (2, 'a')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key(&self) -> Self
    where
        K: SortKey,
        V: Data,
    {
        let _operator = Operator::enter("sort_by_key");
        self.sorted(self.num_partitions(), Direction::Ascending)
    }

    /// [`sort_by_key`](Self::sort_by_key) into at most `partitions`. Shuffles: always. The result
    /// has a new range partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..100).key_by(|n| *n).sort_by_key_in(4).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_in(&self, partitions: usize) -> Self
    where
        K: SortKey,
        V: Data,
    {
        let _operator = Operator::enter("sort_by_key_in");
        self.sorted(partitions, Direction::Ascending)
    }

    /// [`sort_by_key`](Self::sort_by_key) with the greatest key first. Shuffles: always. The result
    /// has a new range partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sorted = ctx.parallelize([(1, 'a'), (2, 'b')]).sort_by_key_descending();
    /// assert_eq!(sorted.collect()?, [(2, 'b'), (1, 'a')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_descending(&self) -> Self
    where
        K: SortKey,
        V: Data,
    {
        let _operator = Operator::enter("sort_by_key_descending");
        self.sorted(self.num_partitions(), Direction::Descending)
    }

    /// [`sort_by_key_descending`](Self::sort_by_key_descending) into at most `partitions`.
    /// Shuffles: always. The result has a new range partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sorted = ctx.range(0..4).key_by(|n| *n).sort_by_key_descending_in(2);
    /// assert_eq!(sorted.keys().glom().collect()?, [[3, 2], [1, 0]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_descending_in(&self, partitions: usize) -> Self
    where
        K: SortKey,
        V: Data,
    {
        let _operator = Operator::enter("sort_by_key_descending_in");
        self.sorted(partitions, Direction::Descending)
    }

    fn sorted(&self, partitions: usize, direction: Direction) -> Self
    where
        K: SortKey,
        V: Data,
    {
        self.context().deferring(|| {
            let KeySample { keys: sample, row_bytes } = self.sample_keys(partitions)?;
            let workspace = operator_workspace(self.context().workspace(), 1);
            let (one_key, bounds, ranges) = Origin::here("sort_by_key").on_driver(|| {
                let keys = sample.iter().map(|(key, _)| key.clone()).collect();
                let ranges = RangePartitioner::from_sample(sample, partitions, direction);
                let bounds = SortBounds::for_rows::<V>(&ranges, keys, row_bytes, &workspace);
                (bounds.one_key_buckets(), bounds, ranges)
            })?;
            let partitioner = AnyPartitioner::new(ranges);
            let traits = ShuffleTraits {
                key_ordering: Some(direction),
                ..ShuffleTraits::plain(partitioner.clone())
            };
            let input = KeyedInput::shuffle(
                self,
                traits,
                bounds.layout(),
                bounds,
                |(routing, bounds), rows, task| routing.write(rows, bounds.route(), task),
            );
            Ok(self.sort_each(input, partitioner, direction, one_key))
        })
    }

    fn sort_each(
        &self,
        input: KeyedInput<(K, V)>,
        partitioner: AnyPartitioner,
        direction: Direction,
        one_key_buckets: Vec<Vec<usize>>,
    ) -> Self
    where
        K: SortKey,
        V: Data,
    {
        let shape = input.shape(partitioner);
        let arguments = (direction, one_key_buckets);
        input.transform(self.context(), shape, arguments, |arguments, rows, at| {
            let (direction, one_key_buckets) = &*arguments;
            let one_key = one_key_buckets.get(at.index).into_iter().flatten().copied();
            Ok(sort(rows.with_one_key_in(one_key), ByKey(*direction), &at.task.workspace()))
        })
    }

    /// Puts each row in its key's partition, and sorts each partition by key. Shuffles: unless the
    /// partitioner is already equal. The result has the partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sorted = ctx.parallelize([(3, 'c'), (1, 'a')]).repartition_and_sort_within_partitions(1);
    /// assert_eq!(sorted.collect()?, [(1, 'a'), (3, 'c')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition_and_sort_within_partitions(
        &self,
        partitioner: impl IntoPartitioner<K>,
    ) -> Self
    where
        K: SortKey + Key,
        V: Data,
    {
        let _operator = Operator::enter("repartition_and_sort_within_partitions");
        let (partitioner, direction) = (partitioner.into_partitioner(), Direction::Ascending);
        let traits = ShuffleTraits {
            key_ordering: Some(direction),
            ..ShuffleTraits::plain(partitioner.clone())
        };
        let input = KeyedInput::by_key(self, traits, Layout::coarse);
        self.sort_each(input, partitioner, direction, Vec::new())
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The rows whose key is from `lower` to `upper`, both included. On a range-partitioned input
    /// it reads only the partitions that can hold them, and then has no partitioner. Shuffles: no.
    /// Keeps the partitioner: on any other input.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sorted = ctx.range(0..100).key_by(|n| *n).sort_by_key_in(10);
    /// let few = sorted.filter_by_range(42, 44);
    /// assert_eq!((few.num_partitions(), few.keys().collect()?), (1, vec![42, 43, 44]));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn filter_by_range(&self, lower: K, upper: K) -> Self
    where
        K: SortKey,
    {
        let _operator = Operator::enter("filter_by_range");
        let partitioner = self.partitioner();
        let input =
            match partitioner.as_ref().and_then(|any| any.downcast_ref::<RangePartitioner<K>>()) {
                None => self.clone(),
                Some(ranges) => {
                    let (first, last) = ranges.partitions_between(&lower, &upper).into_inner();
                    let pruned = Concat {
                        parents: vec![self.clone()],
                        pattern: Pattern::Pruned(first..last + 1),
                    };
                    self.context().node("PartitionPruningRDD", Role::Streams, pruned)
                }
            };
        input.narrow_keeping_keys(lower..=upper, |keys, rows, _| {
            Ok(rows.filter(move |(key, _)| keys.contains(key)))
        })
    }
}

impl<T: 'static> Rdd<T> {
    /// Sorts the rows by what `key` gives. Wrap a float in [`OrderedFloat`](crate::OrderedFloat),
    /// which puts NaN last. Shuffles: always. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// use rdd_api::OrderedFloat;
    ///
    /// let sorted = ctx.parallelize([2.5, -1.0]).sort_by(|x| OrderedFloat(*x));
    /// assert_eq!(sorted.collect()?, [-1.0, 2.5]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by<K: SortKey>(&self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self
    where
        T: Data,
    {
        let _operator = Operator::enter("sort_by");
        self.key_by(key).sort_by_key().values()
    }

    /// [`sort_by`](Self::sort_by) into at most `partitions`. Shuffles: always. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..4).sort_by_in(2, |n| n % 2).glom().collect()?, [[0, 2], [1, 3]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_in<K: SortKey>(
        &self,
        partitions: usize,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self
    where
        T: Data,
    {
        let _operator = Operator::enter("sort_by_in");
        self.key_by(key).sort_by_key_in(partitions).values()
    }

    /// [`sort_by`](Self::sort_by) with the greatest key first. Shuffles: always. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..3).sort_by_descending(|n| *n).collect()?, [2, 1, 0]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_descending<K: SortKey>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self
    where
        T: Data,
    {
        let _operator = Operator::enter("sort_by_descending");
        self.key_by(key).sort_by_key_descending().values()
    }

    /// [`sort_by_descending`](Self::sort_by_descending) into at most `partitions`. Shuffles:
    /// always. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..3).sort_by_descending_in(1, |n| *n).glom().collect()?, [[2, 1, 0]]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_descending_in<K: SortKey>(
        &self,
        partitions: usize,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self
    where
        T: Data,
    {
        let _operator = Operator::enter("sort_by_descending_in");
        self.key_by(key).sort_by_key_descending_in(partitions).values()
    }
}
