use std::any::Any;

use crate::rdd::Role;
use crate::{AnyPartitioner, AnyRdd, Batches, BoxError, Context, Dependency, Error, Operator};
use crate::{Rdd, Recipe, TaskContext};

/// What an RDD is: its partitions, its dependencies, a way to compute a partition, and an optional
/// partitioner. [`Context::rdd`] turns one into an [`Rdd`] with every operator.
///
/// ```
/// use rdd_api::{Batches, BoxError, Compute, TaskContext};
///
/// struct Multiples;
///
/// impl Compute for Multiples {
///     type Row = usize;
///
///     fn num_partitions(&self) -> usize {
///         3
///     }
///
///     fn compute(&self, partition: usize, _: &TaskContext) -> Result<Batches<usize>, BoxError> {
///         Ok(Batches::from_rows((1..=2).map(move |n| n * partition)))
///     }
/// }
///
/// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
/// assert_eq!(ctx.rdd("MultiplesRDD", Multiples).collect()?, [0, 0, 1, 2, 2, 4]);
/// # Ok::<(), rdd_api::Error>(())
/// ```
pub trait Compute: Send + Sync + 'static {
    /// The type of the rows.
    type Row: 'static;

    /// The number of partitions.
    fn num_partitions(&self) -> usize;

    /// The rows of `partition`, the same each time. Parents are read with [`Rdd::open`].
    fn compute(&self, partition: usize, task: &TaskContext)
    -> Result<Batches<Self::Row>, BoxError>;

    /// One dependency for each RDD that `compute` opens.
    fn dependencies(&self) -> Vec<Dependency> {
        Vec::new()
    }

    /// The partitioner that the rows' keys obey.
    fn partitioner(&self) -> Option<AnyPartitioner> {
        None
    }

    /// How another process rebuilds this. Without one it runs in this process only.
    fn recipe(&self) -> Option<Recipe<'_>> {
        None
    }
}

/// A `Box<dyn Compute<Row = T>>` for some `T`.
pub(crate) trait AnyCompute: Any + Send + Sync {
    fn num_partitions(&self) -> usize;
    fn dependencies(&self) -> Vec<Dependency>;
    fn partitioner(&self) -> Option<AnyPartitioner>;
    fn recipe(&self) -> Option<Recipe<'_>>;
}

impl<T: 'static> AnyCompute for Box<dyn Compute<Row = T>> {
    fn num_partitions(&self) -> usize {
        Compute::num_partitions(&**self)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        Compute::dependencies(&**self)
    }

    fn partitioner(&self) -> Option<AnyPartitioner> {
        Compute::partitioner(&**self)
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Compute::recipe(&**self)
    }
}

pub(crate) fn erase<C: Compute>(compute: C) -> Box<dyn AnyCompute> {
    Box::new(Box::new(compute) as Box<dyn Compute<Row = C::Row>>)
}

impl Context {
    /// An RDD of your own. `kind` names it in plans, as `MapPartitionsRDD` does a `map`.
    #[track_caller]
    pub fn rdd<C: Compute>(&self, kind: &'static str, compute: C) -> Rdd<C::Row> {
        let _operator = Operator::enter("rdd");
        self.node(kind, Role::Streams, compute)
    }

    /// An RDD that could not be built. Every action on it, or on what is made from it, returns
    /// `error`. This is how a transformation fails without returning a `Result`.
    #[track_caller]
    pub fn failed<T: 'static>(&self, error: Error) -> Rdd<T> {
        let _operator = Operator::enter("failed");
        Rdd::from_any(AnyRdd::failed(self, error))
    }

    pub(crate) fn node<C: Compute>(
        &self,
        kind: &'static str,
        role: Role,
        compute: C,
    ) -> Rdd<C::Row> {
        Rdd::from_any(AnyRdd::new(self, kind, role, erase(compute)))
    }

    /// What `build` makes, or else an RDD that carries its error to the first action.
    pub(crate) fn deferring<T: 'static>(
        &self,
        build: impl FnOnce() -> Result<Rdd<T>, Error>,
    ) -> Rdd<T> {
        build().unwrap_or_else(|error| self.failed(error))
    }
}
