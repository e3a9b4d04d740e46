//! Joins. Each has the plan of Spark's cogroup, but streams one side past a table of the other, so
//! no key is too large.

use rdd_shuffle::{JoinKind, combine, join};

use super::cogroup::cogrouped;
use super::default_partitioner;
use crate::nodes::{Inputs, KeyedInput};
use crate::rdd::Role;
use crate::{AnyPartitioner, Data, IntoPartitioner, Key, Operator, Rdd};

type Joined<K, V, W> = Rdd<(K, (V, W))>;

#[inline(always)]
fn present<T>(side: Option<T>) -> T {
    side.expect("this kind of join always has this side")
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Every pair of values that share a key. Shuffles: each input that lacks the partitioner that
    /// Spark's default rule picks. The result has that partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (names, ages) = (ctx.parallelize([(1, 'a'), (2, 'b')]), ctx.parallelize([(1, 30)]));
    /// assert_eq!(names.join(&ages).collect()?, [(1, ('a', 30))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn join<W: Data>(&self, other: &Rdd<(K, W)>) -> Joined<K, V, W>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("join");
        self.join_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`join`](Self::join) into a count or a partitioner. Shuffles: each input that lacks that
    /// partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.join_in(4, &pairs).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn join_in<W: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Joined<K, V, W>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("join_in");
        let by = partitioner.into_partitioner();
        KeyedInput::pair(self, other, &by).transform(
            self.context(),
            cogrouped(by),
            (),
            |_, sides, at| {
                Ok(join(sides, JoinKind::INNER, &at.task.workspace(), |key, v, w| {
                    (key, (present(v), present(w)))
                }))
            },
        )
    }

    /// [`join`](Self::join), keeping the rows of this RDD that have no partner. Shuffles and
    /// partitions as that does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let joined = ctx.parallelize([(2, 'b')]).left_outer_join(&ctx.parallelize([(1, 30)]));
    /// assert_eq!(joined.collect()?, [(2, ('b', None))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn left_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Joined<K, V, Option<W>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("left_outer_join");
        self.left_outer_join_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`left_outer_join`](Self::left_outer_join) into a count or a partitioner. Shuffles: each
    /// input that lacks that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.left_outer_join_in(4, &pairs).collect()?, [(1, ('a', Some('a')))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn left_outer_join_in<W: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Joined<K, V, Option<W>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("left_outer_join_in");
        let by = partitioner.into_partitioner();
        KeyedInput::pair(self, other, &by).transform(
            self.context(),
            cogrouped(by),
            (),
            |_, sides, at| {
                Ok(join(sides, JoinKind::LEFT_OUTER, &at.task.workspace(), |key, v, w| {
                    (key, (present(v), w))
                }))
            },
        )
    }

    /// [`join`](Self::join), keeping the rows of `other` that have no partner. Shuffles and
    /// partitions as that does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let joined = ctx.parallelize([(2, 'b')]).right_outer_join(&ctx.parallelize([(1, 30)]));
    /// assert_eq!(joined.collect()?, [(1, (None, 30))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn right_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Joined<K, Option<V>, W>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("right_outer_join");
        self.right_outer_join_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`right_outer_join`](Self::right_outer_join) into a count or a partitioner. Shuffles: each
    /// input that lacks that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.right_outer_join_in(4, &pairs).collect()?, [(1, (Some('a'), 'a'))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn right_outer_join_in<W: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Joined<K, Option<V>, W>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("right_outer_join_in");
        let by = partitioner.into_partitioner();
        KeyedInput::pair(self, other, &by).transform(
            self.context(),
            cogrouped(by),
            (),
            |_, sides, at| {
                Ok(join(sides, JoinKind::RIGHT_OUTER, &at.task.workspace(), |key, v, w| {
                    (key, (v, present(w)))
                }))
            },
        )
    }

    /// [`join`](Self::join), keeping every row that has no partner. Shuffles and partitions as that
    /// does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let joined = ctx.parallelize([(2, 'b')]).full_outer_join(&ctx.parallelize([(1, 30)]));
    /// assert_eq!(joined.sort_by_key().collect()?, [(1, (None, Some(30))), (2, (Some('b'), None))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn full_outer_join<W: Data>(&self, other: &Rdd<(K, W)>) -> Joined<K, Option<V>, Option<W>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("full_outer_join");
        self.full_outer_join_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`full_outer_join`](Self::full_outer_join) into a count or a partitioner. Shuffles: each
    /// input that lacks that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.full_outer_join_in(4, &pairs).collect()?, [(1, (Some('a'), Some('a')))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn full_outer_join_in<W: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Joined<K, Option<V>, Option<W>>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("full_outer_join_in");
        let by = partitioner.into_partitioner();
        KeyedInput::pair(self, other, &by).transform(
            self.context(),
            cogrouped(by),
            (),
            |_, sides, at| {
                Ok(join(sides, JoinKind::FULL_OUTER, &at.task.workspace(), |key, v, w| {
                    (key, (v, w))
                }))
            },
        )
    }

    /// The rows whose key is in `other`, each once. Shuffles and partitions as
    /// [`join`](Self::join) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let buyers = ctx.parallelize([(1, 'a'), (2, 'b')]).semi_join(&ctx.parallelize([(1, 30), (1, 31)]));
    /// assert_eq!(buyers.collect()?, [(1, 'a')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn semi_join<W: 'static>(&self, other: &Rdd<(K, W)>) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("semi_join");
        self.semi_join_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`semi_join`](Self::semi_join) into a count or a partitioner. Shuffles: each input that
    /// lacks that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.semi_join_in(4, &pairs).collect()?, [(1, 'a')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn semi_join_in<W: 'static>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("semi_join_in");
        let by = partitioner.into_partitioner();
        let inputs = KeyedInput::pair(self, &other.map_values(drop), &by);
        inputs.transform(self.context(), cogrouped(by), (), |_, (rows, keys), at| {
            let workspace = at.task.workspace().part(2);
            let keys = keys.map(move |keys| combine(keys.into(), |(), ()| (), &workspace));
            Ok(join((rows, keys), JoinKind::INNER, &at.task.workspace().part(2), |key, v, _| {
                (key, present(v))
            }))
        })
    }

    /// The rows whose key is not in `other`. Shuffles: each input that lacks this RDD's
    /// partitioner, or both if it has none. The result has that partitioner, or else a hash
    /// partitioner with this RDD's count.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let rest = ctx.parallelize([(1, 'a'), (2, 'b')]).subtract_by_key(&ctx.parallelize([(1, 30)]));
    /// assert_eq!(rest.collect()?, [(2, 'b')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_by_key<W: 'static>(&self, other: &Rdd<(K, W)>) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("subtract_by_key");
        let partitions = self.num_partitions().max(other.num_partitions().min(1));
        let own = self.partitioner().filter(|own| own.num_partitions() == partitions);
        self.subtract_by_key_in(own.unwrap_or(AnyPartitioner::hash(partitions)), other)
    }

    /// [`subtract_by_key`](Self::subtract_by_key) into a count or a partitioner. Shuffles: each
    /// input that lacks that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.subtract_by_key_in(4, &pairs).count()?, 0);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_by_key_in<W: 'static>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("subtract_by_key_in");
        let by = partitioner.into_partitioner();
        let inputs = KeyedInput::pair(self, &other.map_values(drop), &by);
        inputs.transform(
            self.context(),
            ("SubtractedRDD", Role::ByKey, Some(by)),
            (),
            |_, sides, at| {
                Ok(join(sides, JoinKind::LEFT_ANTI, &at.task.workspace(), |key, v, _| {
                    (key, present(v))
                }))
            },
        )
    }
}
