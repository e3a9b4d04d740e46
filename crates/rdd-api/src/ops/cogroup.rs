//! Groups several inputs at once, as one stream whose values are tagged by their input.

use rdd_shuffle::{Pieces, group_into_vecs};
use serde::{Deserialize, Serialize};

use super::default_partitioner;
use crate::nodes::{Inputs, KeyedInput};
use crate::rdd::Role;
use crate::{AnyPartitioner, Batches, Data, IntoPartitioner, Key, Operator, Rdd, TaskContext};

#[derive(Clone, Serialize, Deserialize)]
enum Either<A, B> {
    Left(A),
    Right(B),
}

type Keyed<K, V> = Pieces<Batches<(K, V)>>;
type Groups2<A, B> = (Vec<A>, Vec<B>);
type Groups3<A, B, C> = (Vec<A>, Vec<B>, Vec<C>);
type Groups4<A, B, C, D> = (Vec<A>, Vec<B>, Vec<C>, Vec<D>);

fn tag<K: Key, A: Data, B: Data>(
    (left, right): (Keyed<K, A>, Keyed<K, B>),
) -> Keyed<K, Either<A, B>> {
    let left = left.map(|rows| rows.map(|(key, value)| (key, Either::Left(value))));
    left.chain(right.map(|rows| rows.map(|(key, value)| (key, Either::Right(value)))))
}

fn untag<A, B>(values: Vec<Either<A, B>>) -> Groups2<A, B> {
    let lefts = values.iter().filter(|value| matches!(value, Either::Left(_))).count();
    let mut groups = (Vec::with_capacity(lefts), Vec::with_capacity(values.len() - lefts));
    for value in values {
        match value {
            Either::Left(value) => groups.0.push(value),
            Either::Right(value) => groups.1.push(value),
        }
    }
    groups
}

fn gather<K: Key, V: Data, G: 'static>(
    rows: Keyed<K, V>,
    task: &TaskContext,
    split: fn(Vec<V>) -> G,
) -> Batches<(K, G)> {
    group_into_vecs(rows, &task.workspace()).map(move |(key, values)| (key, split(values)))
}

/// What a by-key RDD on several inputs looks like in plans.
pub(super) fn cogrouped(
    partitioner: AnyPartitioner,
) -> (&'static str, Role, Option<AnyPartitioner>) {
    ("CoGroupedRDD", Role::ByKey, Some(partitioner))
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// For each key in either RDD, its values in each. Shuffles: each input that lacks the
    /// partitioner that Spark's default rule picks. The result has that partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let groups = ctx.parallelize([(1, 'a')]).cogroup(&ctx.parallelize([(1, 10), (2, 20)]));
    /// assert_eq!(groups.sort_by_key().collect()?, [(1, (vec!['a'], vec![10])), (2, (vec![], vec![20]))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup<W: Data>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, Groups2<V, W>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup");
        self.cogroup_in(default_partitioner::<K>(&[self, other]), other)
    }

    /// [`cogroup`](Self::cogroup) into a count or a partitioner. Shuffles: each input that lacks
    /// that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.cogroup_in(4, &pairs).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup_in<W: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        other: &Rdd<(K, W)>,
    ) -> Rdd<(K, Groups2<V, W>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup_in");
        let by = partitioner.into_partitioner();
        let inputs = KeyedInput::pair(self, other, &by);
        inputs.transform(self.context(), cogrouped(by), (), |_, rows, at| {
            Ok(gather(tag(rows), at.task, untag))
        })
    }

    /// [`cogroup`](Self::cogroup) of three RDDs. Shuffles and partitions as that does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let [a, b, c] = ['a', 'b', 'c'].map(|value| ctx.parallelize([(1, value)]));
    /// assert_eq!(a.cogroup3(&b, &c).collect()?, [(1, (vec!['a'], vec!['b'], vec!['c']))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup3<W: Data, X: Data>(
        &self,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
    ) -> Rdd<(K, Groups3<V, W, X>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup3");
        self.cogroup3_in(default_partitioner::<K>(&[self, second, third]), second, third)
    }

    /// [`cogroup3`](Self::cogroup3) into a count or a partitioner. Shuffles: each input that lacks
    /// that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.cogroup3_in(4, &pairs, &pairs).dependencies().len(), 3);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup3_in<W: Data, X: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
    ) -> Rdd<(K, Groups3<V, W, X>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup3_in");
        let by = partitioner.into_partitioner();
        let inputs = (KeyedInput::pair(self, second, &by), KeyedInput::co_partitioned(third, &by));
        inputs.transform(self.context(), cogrouped(by), (), |_, (first_two, third), at| {
            Ok(gather(tag((tag(first_two), third)), at.task, |values| {
                let (first_two, third) = untag(values);
                let (first, second) = untag(first_two);
                (first, second, third)
            }))
        })
    }

    /// [`cogroup`](Self::cogroup) of four RDDs. Shuffles and partitions as that does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let [a, b, c, d] = [1, 1, 2, 1].map(|key| ctx.parallelize([(key, 'x')]));
    /// assert_eq!(a.cogroup4(&b, &c, &d).lookup(&2)?, [(vec![], vec![], vec!['x'], vec![])]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup4<W: Data, X: Data, Y: Data>(
        &self,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
        fourth: &Rdd<(K, Y)>,
    ) -> Rdd<(K, Groups4<V, W, X, Y>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup4");
        self.cogroup4_in(
            default_partitioner::<K>(&[self, second, third, fourth]),
            second,
            third,
            fourth,
        )
    }

    /// [`cogroup4`](Self::cogroup4) into a count or a partitioner. Shuffles: each input that lacks
    /// that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.parallelize([(1, 'a')]);
    /// assert_eq!(pairs.cogroup4_in(4, &pairs, &pairs, &pairs).dependencies().len(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cogroup4_in<W: Data, X: Data, Y: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
        fourth: &Rdd<(K, Y)>,
    ) -> Rdd<(K, Groups4<V, W, X, Y>)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("cogroup4_in");
        let by = partitioner.into_partitioner();
        let inputs = (KeyedInput::pair(self, second, &by), KeyedInput::pair(third, fourth, &by));
        inputs.transform(self.context(), cogrouped(by), (), |_, (first_two, last_two), at| {
            Ok(gather(tag((tag(first_two), tag(last_two))), at.task, |values| {
                let (first_two, last_two) = untag(values);
                let ((first, second), (third, fourth)) = (untag(first_two), untag(last_two));
                (first, second, third, fourth)
            }))
        })
    }
}
