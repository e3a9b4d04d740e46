//! Operators that take the same partition of several RDDs.

use crate::nodes::{Body, Inputs};
use crate::rdd::Role;
use crate::ship::{Arguments, Closure};
use crate::{AnyPartitioner, Batches, Dependency, Error, Operator, Rdd, Rows};

/// What `body` makes of `inputs`, which must have equally many partitions.
pub(super) fn zipped<T: 'static, Others: Inputs, A: Arguments, Z: 'static>(
    inputs: (Rdd<T>, Others),
    partitioner: Option<AnyPartitioner>,
    arguments: A,
    body: Body<A, (Batches<T>, Others::Opened), Z>,
) -> Rdd<Z> {
    let (context, ours) = (inputs.0.context().clone(), inputs.partitions());
    context.deferring(|| {
        let mut dependencies = Vec::new();
        inputs.list(&mut dependencies);
        let parents = || dependencies.iter().map(Dependency::parent);
        parents().try_for_each(|parent| parent.check())?;
        if let Some(theirs) = parents().map(|parent| parent.num_partitions()).find(|&n| n != ours) {
            return Err(Error::invalid(format!(
                "the RDDs have {ours} and {theirs} partitions, not equally many"
            )));
        }
        let shape = ("ZippedPartitionsRDD", Role::Streams, partitioner);
        Ok(inputs.transform(&context, shape, arguments, body))
    })
}

impl<T: 'static> Rdd<T> {
    /// Turns partition `i` of both RDDs into one. They must have equally many partitions.
    /// Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (a, b) = (ctx.range_in(2, 0..2), ctx.range_in(2, 5..7));
    /// assert_eq!(a.zip_partitions(&b, |a, b| a.chain(b)).collect()?, [0, 5, 1, 6]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions<U: 'static, I>(
        &self,
        other: &Rdd<U>,
        f: impl Fn(Rows<T>, Rows<U>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("zip_partitions");
        zipped((self.clone(), other.clone()), None, Closure(f), |f, (left, right), at| {
            Ok(Batches::from_rows(f(Rows::new(left, at.task), Rows::new(right, at.task))))
        })
    }

    /// [`zip_partitions`](Self::zip_partitions) of three RDDs. Shuffles: no. Keeps the
    /// partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let [a, b, c] = [0..2, 2..4, 4..6].map(|numbers| ctx.range_in(2, numbers));
    /// let dealt = a.zip_partitions3(&b, &c, |a, b, c| a.chain(b).chain(c));
    /// assert_eq!(dealt.collect()?, [0, 2, 4, 1, 3, 5]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions3<U: 'static, V: 'static, I>(
        &self,
        second: &Rdd<U>,
        third: &Rdd<V>,
        f: impl Fn(Rows<T>, Rows<U>, Rows<V>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("zip_partitions3");
        let inputs = (self.clone(), (second.clone(), third.clone()));
        zipped(inputs, None, Closure(f), |f, (a, (b, c)), at| {
            let (a, b) = (Rows::new(a, at.task), Rows::new(b, at.task));
            Ok(Batches::from_rows(f(a, b, Rows::new(c, at.task))))
        })
    }

    /// [`zip_partitions`](Self::zip_partitions) of four RDDs. Shuffles: no. Keeps the partitioner:
    /// no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let [a, b, c, d] = [1, 2, 3, 4].map(|rows| ctx.range_in(1, 0..rows));
    /// let sizes = a.zip_partitions4(&b, &c, &d, |a, b, c, d| [a, b, c, d].map(Iterator::count));
    /// assert_eq!(sizes.collect()?, [1, 2, 3, 4]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions4<U: 'static, V: 'static, W: 'static, I>(
        &self,
        second: &Rdd<U>,
        third: &Rdd<V>,
        fourth: &Rdd<W>,
        f: impl Fn(Rows<T>, Rows<U>, Rows<V>, Rows<W>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
    {
        let _operator = Operator::enter("zip_partitions4");
        let inputs = (self.clone(), (second.clone(), (third.clone(), fourth.clone())));
        zipped(inputs, None, Closure(f), |f, (a, (b, (c, d))), at| {
            let (a, b) = (Rows::new(a, at.task), Rows::new(b, at.task));
            Ok(Batches::from_rows(f(a, b, Rows::new(c, at.task), Rows::new(d, at.task))))
        })
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// [`zip_partitions`](Self::zip_partitions) with your word that every key it gives belongs in
    /// that partition of this RDD. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let [a, b] = [1, 2].map(|key| ctx.parallelize([(key, 'x')]).partition_by(4));
    /// let both = a.zip_partitions_keeping_keys(&b, |a, b| a.chain(b));
    /// assert_eq!((both.partitioner(), both.count()?), (a.partitioner(), 2));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_partitions_keeping_keys<U: 'static, W: 'static, I>(
        &self,
        other: &Rdd<U>,
        f: impl Fn(Rows<(K, V)>, Rows<U>) -> I + Send + Sync + 'static,
    ) -> Rdd<(K, W)>
    where
        I: IntoIterator<Item = (K, W), IntoIter: 'static>,
    {
        let _operator = Operator::enter("zip_partitions_keeping_keys");
        zipped((self.clone(), other.clone()), self.partitioner(), Closure(f), |f, (a, b), at| {
            Ok(Batches::from_rows(f(Rows::new(a, at.task), Rows::new(b, at.task))))
        })
    }
}
