//! Operators that reduce the values of each key to one. All combine before they shuffle.

use std::marker::PhantomData;
use std::sync::Arc;

use rdd_shuffle::{Aggregator, Layout, combine, combine_early};
use serde::{Deserialize, Serialize};

use super::default_partitioner;
use crate::nodes::{Inputs, KeyedInput};
use crate::rdd::Role;
use crate::ship::{Arguments, Closure};
use crate::shuffle_dependency::ShuffleTraits;
use crate::{Aggregation, AnyPartitioner, Data, IntoPartitioner, Key, Operator, Rdd};

/// An aggregator made of closures, which each get the state `S` first.
#[derive(Serialize, Deserialize)]
#[serde(bound = "S: Arguments")]
pub(super) struct Functions<S, C, Create, Add, Merge>(
    S,
    Closure<(Create, Add, Merge)>,
    PhantomData<fn() -> C>,
);

impl<S, C, Create, Add, Merge> Functions<S, C, Create, Add, Merge> {
    pub fn new<V>(state: S, create: Create, add: Add, merge: Merge) -> Self
    where
        Create: Fn(&S, V) -> C,
        Add: Fn(&S, C, V) -> C,
        Merge: Fn(&S, C, C) -> C,
    {
        Self(state, Closure((create, add, merge)), PhantomData)
    }
}

impl<V, S: 'static, C: Data, Create, Add, Merge> Aggregator<V>
    for Functions<S, C, Create, Add, Merge>
where
    Create: Fn(&S, V) -> C + 'static,
    Add: Fn(&S, C, V) -> C + 'static,
    Merge: Fn(&S, C, C) -> C + 'static,
{
    type Combined = C;

    #[inline(always)]
    fn create(&self, value: V) -> C {
        self.1.0.0(&self.0, value)
    }

    #[inline(always)]
    fn add(&self, combined: C, value: V) -> C {
        self.1.0.1(&self.0, combined, value)
    }

    #[inline(always)]
    fn merge(&self, earlier: C, later: C) -> C {
        self.1.0.2(&self.0, earlier, later)
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Merges the values of each key with `f`, which must be associative. Values meet it in the
    /// order of their rows. Shuffles: unless the input has the partitioner that Spark's default
    /// rule picks. The result has that partitioner.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.parallelize([('a', 1), ('b', 5), ('a', 2)]).reduce_by_key(|a, b| a + b);
    /// assert_eq!(sums.sort_by_key().collect()?, [('a', 3), ('b', 5)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key(&self, f: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("reduce_by_key");
        self.reduce_by_key_in(default_partitioner::<K>(&[self]), f)
    }

    /// [`reduce_by_key`](Self::reduce_by_key) into a count or a partitioner. Shuffles: unless the
    /// input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 1), ('a', 2)]).reduce_by_key_in(4, i32::max).collect()?, [('a', 2)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key_in(
        &self,
        partitioner: impl IntoPartitioner<K>,
        f: impl Fn(V, V) -> V + Send + Sync + 'static,
    ) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("reduce_by_key_in");
        let reduce =
            Functions::new(Closure(f), |_, first| first, |f, a, b| f(a, b), |f, a, b| f(a, b));
        self.combined(partitioner.into_partitioner(), reduce)
    }

    /// [`reduce_by_key`](Self::reduce_by_key) from a start that must change nothing, since it is
    /// used any number of times. Shuffles and partitions as that does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let products = ctx.parallelize([('a', 3), ('a', 4)]).fold_by_key(1, |a, b| a * b);
    /// assert_eq!(products.collect()?, [('a', 12)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn fold_by_key(&self, zero: V, f: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("fold_by_key");
        self.fold_by_key_in(default_partitioner::<K>(&[self]), zero, f)
    }

    /// [`fold_by_key`](Self::fold_by_key) into a count or a partitioner. Shuffles: unless the input
    /// has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([('a', 3)]).fold_by_key_in(4, 0, |a, b| a + b).num_partitions(), 4);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn fold_by_key_in(
        &self,
        partitioner: impl IntoPartitioner<K>,
        zero: V,
        f: impl Fn(V, V) -> V + Send + Sync + 'static,
    ) -> Self
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("fold_by_key_in");
        let fold = Functions::new(
            (zero, Closure(f)),
            |(zero, f), first| f(zero.clone(), first),
            |(_, f), a, b| f(a, b),
            |(_, f), a, b| f(a, b),
        );
        self.combined(partitioner.into_partitioner(), fold)
    }

    /// Folds the values of each key into another type: `add` takes in a value, and `merge` joins
    /// two partial results. Shuffles and partitions as [`reduce_by_key`](Self::reduce_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let scores = ctx.parallelize([('a', 3), ('a', 5)]);
    /// let sum_and_count = scores.aggregate_by_key(
    ///     (0, 0),
    ///     |(sum, count), score| (sum + score, count + 1),
    ///     |a, b| (a.0 + b.0, a.1 + b.1),
    /// );
    /// assert_eq!(sum_and_count.collect()?, [('a', (8, 2))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate_by_key<C: Data>(
        &self,
        zero: C,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("aggregate_by_key");
        self.aggregate_by_key_in(default_partitioner::<K>(&[self]), zero, add, merge)
    }

    /// [`aggregate_by_key`](Self::aggregate_by_key) into a count or a partitioner. Shuffles: unless
    /// the input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counts = ctx.parallelize([('a', 'x')]).aggregate_by_key_in(4, 0, |n, _| n + 1, |a, b| a + b);
    /// assert_eq!(counts.collect()?, [('a', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate_by_key_in<C: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        zero: C,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("aggregate_by_key_in");
        let aggregate = Functions::new(
            (zero, Closure(add), Closure(merge)),
            |(zero, add, _), first| add(zero.clone(), first),
            |(_, add, _), combined, value| add(combined, value),
            |(_, _, merge), a, b| merge(a, b),
        );
        self.combined(partitioner.into_partitioner(), aggregate)
    }

    /// The general form: `create` starts from a value, `add` takes in another, and `merge` joins
    /// two partial results. Shuffles and partitions as [`reduce_by_key`](Self::reduce_by_key) does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let ranges = ctx.parallelize([('a', 4), ('a', 9), ('a', 1)]).combine_by_key(
    ///     |n| (n, n),
    ///     |(low, high), n| (n.min(low), n.max(high)),
    ///     |a, b| (a.0.min(b.0), a.1.max(b.1)),
    /// );
    /// assert_eq!(ranges.collect()?, [('a', (1, 9))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn combine_by_key<C: Data>(
        &self,
        create: impl Fn(V) -> C + Send + Sync + 'static,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("combine_by_key");
        self.combine_by_key_in(default_partitioner::<K>(&[self]), create, add, merge)
    }

    /// [`combine_by_key`](Self::combine_by_key) into a count or a partitioner. Shuffles: unless the
    /// input has that partitioner. The result has it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counts = ctx.parallelize([('a', 'x')]).combine_by_key_in(4, |_| 1, |n, _| n + 1, |a, b| a + b);
    /// assert_eq!(counts.collect()?, [('a', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn combine_by_key_in<C: Data>(
        &self,
        partitioner: impl IntoPartitioner<K>,
        create: impl Fn(V) -> C + Send + Sync + 'static,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)>
    where
        K: Key,
        V: Data,
    {
        let _operator = Operator::enter("combine_by_key_in");
        let functions = Functions::new(
            (),
            move |(), first| create(first),
            move |(), combined, value| add(combined, value),
            move |(), a, b| merge(a, b),
        );
        self.combined(partitioner.into_partitioner(), functions)
    }

    pub(super) fn combined<A: Aggregator<V> + Arguments>(
        &self,
        partitioner: AnyPartitioner,
        aggregator: A,
    ) -> Rdd<(K, A::Combined)>
    where
        K: Key,
        V: Data,
    {
        if self.partitioner().as_ref() == Some(&partitioner) {
            let shape = ("MapPartitionsRDD", Role::ByKey, Some(partitioner));
            return self.clone().transform(
                self.context(),
                shape,
                aggregator,
                |aggregator, rows, at| {
                    let workspace = at.task.workspace().part(2);
                    let partial = combine_early(rows, aggregator.clone(), &workspace);
                    Ok(combine(partial.into(), move |a, b| aggregator.merge(a, b), &workspace))
                },
            );
        }
        let traits = ShuffleTraits {
            aggregator: Some(Aggregation::of::<V, A::Combined>()),
            map_side_combine: true,
            ..ShuffleTraits::plain(partitioner.clone())
        };
        let (layout, aggregator) =
            (Layout::fine(partitioner.num_partitions()), Arc::new(aggregator));
        let input = KeyedInput::shuffle(
            self,
            traits,
            layout,
            aggregator.clone(),
            |(routing, aggregator), rows, task| {
                routing.write_by_key(
                    combine_early(rows, aggregator.clone(), &task.output_workspace()),
                    task,
                )
            },
        );
        let shape = input.shape(partitioner);
        input.transform(self.context(), shape, aggregator, |aggregator, rows, at| {
            Ok(combine(rows, move |a, b| aggregator.merge(a, b), &at.task.workspace()))
        })
    }
}
