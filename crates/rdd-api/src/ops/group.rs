//! Operators that gather all values of each key.

use std::cmp::Ordering;

use rdd_shuffle::{Group, Layout, Pieces, group, group_into_vecs, sort};

use super::default_partitioner;
use crate::nodes::{Body, Inputs, KeyedInput};
use crate::ship::{Arguments, Closure};
use crate::shuffle_dependency::ShuffleTraits;
use crate::{
    Aggregation, AnyPartitioner, Batches, Data, IntoPartitioner, Key, Operator, Rdd, Rows,
};

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The values of each key, in the order of their rows. One key's must fit in the memory budget:
    /// [`map_groups`](Self::map_groups) has no such limit. Shuffles: unless the input has the
    /// partitioner that Spark's default rule picks. The result has that partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let groups = ctx.parallelize([('a', 1), ('b', 5), ('a', 2)]).group_by_key();
    /// assert_eq!(groups.sort_by_key().collect()?, [('a', vec![1, 2]), ('b', vec![5])]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key(&self) -> Rdd<(K, Vec<V>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("group_by_key");
        self.group_by_key_in(default_partitioner::<K>(&[self]))
    }

    /// [`group_by_key`](Self::group_by_key) into a count or a partitioner. Shuffles: unless the
    /// input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 1)]).group_by_key_in(4).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key_in(&self, partitioner: impl IntoPartitioner<K>) -> Rdd<(K, Vec<V>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("group_by_key_in");
        self.grouped(partitioner.into_partitioner(), (), |_, rows, at| {
            Ok(group_into_vecs(rows, &at.task.workspace()))
        })
    }

    /// Pairs each key with what `f` makes of its values. They come as an iterator, so one key may
    /// hold more than fits in memory. Shuffles and partitions as
    /// [`group_by_key`](Self::group_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let last = ctx.parallelize([('a', 1), ('a', 2)]).map_groups(|_key, values| values.last());
    /// assert_eq!(last.collect()?, [('a', Some(2))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_groups<U: 'static>(
        &self,
        f: impl Fn(&K, Rows<V>) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("map_groups");
        self.map_groups_in(default_partitioner::<K>(&[self]), f)
    }

    /// [`map_groups`](Self::map_groups) into a count or a partitioner. Shuffles: unless the input
    /// has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sizes = ctx.parallelize([('a', 1)]).map_groups_in(4, |_, values| values.count());
    /// assert_eq!(sizes.collect()?, [('a', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_groups_in<U: 'static>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        f: impl Fn(&K, Rows<V>) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("map_groups_in");
        self.grouped(partitioner.into_partitioner(), Closure(f), |f, rows, at| {
            let task = at.task.clone();
            Ok(group(rows, &at.task.workspace(), move |key, values| {
                let mapped = f(&key, Rows::of_group(values, &task));
                Ok((key, mapped))
            }))
        })
    }

    /// [`map_groups`](Self::map_groups) with each key's values in the order of `compare`: a
    /// secondary sort. Equal values keep the order of their rows. Shuffles and partitions as that
    /// does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let visits = ctx.parallelize([('a', (2.5, 'y')), ('a', (0.5, 'x'))]);
    /// let paths = visits.map_groups_sorted_by(
    ///     |a, b| f64::total_cmp(&a.0, &b.0),
    ///     |_user, visits| visits.map(|(_time, page)| page).collect::<String>(),
    /// );
    /// assert_eq!(paths.collect()?, [('a', "xy".to_owned())]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_groups_sorted_by<U: 'static>(
        &self,
        compare: impl Fn(&V, &V) -> Ordering + Send + Sync + 'static,
        f: impl Fn(&K, Rows<V>) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("map_groups_sorted_by");
        self.map_groups_sorted_by_in(default_partitioner::<K>(&[self]), compare, f)
    }

    /// [`map_groups_sorted_by`](Self::map_groups_sorted_by) into a count or a partitioner.
    /// Shuffles: unless the input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([('a', 2), ('a', 1)]);
    /// let least = pairs.map_groups_sorted_by_in(4, Ord::cmp, |_, mut values| values.next());
    /// assert_eq!(least.collect()?, [('a', Some(1))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_groups_sorted_by_in<U: 'static>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        compare: impl Fn(&V, &V) -> Ordering + Send + Sync + 'static,
        f: impl Fn(&K, Rows<V>) -> U + Send + Sync + 'static,
    ) -> Rdd<(K, U)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("map_groups_sorted_by_in");
        self.grouped(
            partitioner.into_partitioner(),
            (Closure(compare), Closure(f)),
            |closures, rows, at| {
                let task = at.task.clone();
                Ok(group(rows, &at.task.workspace(), move |key, values| {
                    let sorted = match values {
                        Group::Loaded(mut values) => {
                            values.sort_by(&closures.0.0);
                            Group::Loaded(values)
                        }
                        Group::Streamed(values) => {
                            let closures = closures.clone();
                            let compare = move |a: &V, b: &V| (closures.0)(a, b);
                            Group::Streamed(sort(values.into(), compare, &task.workspace()))
                        }
                    };
                    let mapped = (closures.1)(&key, Rows::of_group(sorted, &task));
                    Ok((key, mapped))
                }))
            },
        )
    }

    fn grouped<A: Arguments, U: 'static>(
        &self,
        partitioner: AnyPartitioner,
        arguments: A,
        body: Body<A, Pieces<Batches<(K, V)>>, U>,
    ) -> Rdd<U>
    where
        K: Key,
        V: Data,
    {
        let aggregator = Some(Aggregation::of::<V, Vec<V>>());
        let traits = ShuffleTraits { aggregator, ..ShuffleTraits::plain(partitioner.clone()) };
        let input = KeyedInput::by_key(self, traits, Layout::fine);
        let shape = input.shape(partitioner);
        input.transform(self.context(), shape, arguments, body)
    }
}

impl<T: 'static> Rdd<T> {
    /// The rows that share each key. Shuffles: always. The result has the partitioner that Spark's
    /// default rule picks.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let by_parity = ctx.range(0..5).group_by(|n| n % 2).sort_by_key();
    /// assert_eq!(by_parity.collect()?, [(0, vec![0, 2, 4]), (1, vec![1, 3])]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by<K: Key>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Rdd<(K, Vec<T>)>
    where
        T: Data,
    {
        let _operator = Operator::enter("group_by");
        self.group_by_in(default_partitioner::<K>(&[self]), key)
    }

    /// [`group_by`](Self::group_by) into a count or a partitioner. Shuffles: always. The result has
    /// that partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..5).group_by_in(4, |n| n % 2).count()?, 2);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_in<K: Key>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Rdd<(K, Vec<T>)>
    where
        T: Data,
    {
        let _operator = Operator::enter("group_by_in");
        self.key_by(key).group_by_key_in(partitioner)
    }
}
