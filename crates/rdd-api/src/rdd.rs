use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use crate::compute::AnyCompute;
use crate::run::with_stack;
use crate::ship;
use crate::storage::Storage;
use crate::{AnyPartitioner, Context, Dependency, Error, Origin, Result, StorageLevel};

/// A lazy, partitioned collection of rows. It is cheap to clone, and clones are the same RDD.
///
/// Transformations describe a new RDD and never fail. Actions run a job and return a `Result`.
/// What does not depend on the row type, such as the plan, is on [`AnyRdd`].
pub struct Rdd<T> {
    any: AnyRdd,
    row: PhantomData<fn() -> T>,
}

/// An RDD of any row type: a node in the lineage graph.
#[derive(Clone)]
pub struct AnyRdd(pub(crate) Arc<Node>);

pub(crate) struct Node {
    pub header: Header,
    pub context: Context,
    /// What went wrong while this or an ancestor was built.
    pub failure: Option<Error>,
    pub name: Mutex<Option<String>>,
    /// `None` after a checkpoint, and for an RDD that could not be built.
    pub lineage: RwLock<Option<Arc<Lineage>>>,
    pub storage: RwLock<Option<Arc<Storage>>>,
}

/// What never changes about an RDD.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub id: u64,
    pub kind: Cow<'static, str>,
    pub origin: Origin,
    pub role: Role,
    pub num_partitions: usize,
    #[serde(with = "ship::optional_partitioner")]
    pub partitioner: Option<AnyPartitioner>,
    /// The operators that hold rows, on the longest narrow path that ends here.
    pub holders: usize,
    /// Whether it has no parents. A worker cannot tell, as its RDDs end at a shuffle.
    pub is_source: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Passes rows on a batch at a time.
    Streams,
    /// Holds rows, so it needs a part of the task's memory.
    Holds,
    /// Holds rows, and needs equal keys together.
    ByKey,
}

pub(crate) struct Lineage {
    pub dependencies: Vec<Dependency>,
    pub compute: Box<dyn AnyCompute>,
}

impl Drop for Node {
    fn drop(&mut self) {
        let lineage = self.lineage.get_mut().take();
        with_stack(|| drop(lineage));
    }
}

impl AnyRdd {
    pub(crate) fn new(
        context: &Context,
        kind: &'static str,
        role: Role,
        compute: Box<dyn AnyCompute>,
    ) -> Self {
        let dependencies = compute.dependencies();
        let narrow = dependencies.iter().filter(|dependency| !dependency.is_shuffle());
        let upstream = narrow.map(|dependency| dependency.parent().0.header.holders).max();
        let header = Header {
            role,
            num_partitions: compute.num_partitions(),
            partitioner: compute.partitioner(),
            holders: upstream.unwrap_or(0) + usize::from(role != Role::Streams),
            is_source: dependencies.is_empty(),
            ..Header::empty(context, kind)
        };
        let failure = dependencies.iter().find_map(|dependency| dependency.check(context).err());
        Self::assemble(context, header, failure, Some(Lineage { dependencies, compute }))
    }

    pub(crate) fn failed(context: &Context, error: Error) -> Self {
        Self::assemble(context, Header::empty(context, "FailedRDD"), Some(error), None)
    }

    pub(crate) fn assemble(
        context: &Context,
        header: Header,
        failure: Option<Error>,
        lineage: Option<Lineage>,
    ) -> Self {
        let (context, lineage) = (context.clone(), RwLock::new(lineage.map(Arc::new)));
        let (name, storage) = Default::default();
        Self(Arc::new(Node { header, context, failure, name, lineage, storage }))
    }

    /// The RDD's number in its context. A parent's is lower than its child's.
    pub fn id(&self) -> u64 {
        self.0.header.id
    }

    /// The context that made it.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The operator that made it, and where.
    pub fn origin(&self) -> &Origin {
        &self.0.header.origin
    }

    /// The name given by [`Rdd::set_name`].
    pub fn name(&self) -> Option<String> {
        self.0.name.lock().clone()
    }

    /// The number of partitions.
    pub fn num_partitions(&self) -> usize {
        self.0.header.num_partitions
    }

    /// The partitioner that its keys are known to obey. Any `_in` operator accepts it.
    pub fn partitioner(&self) -> Option<AnyPartitioner> {
        self.0.header.partitioner.clone()
    }

    /// How it depends on each of its parents.
    pub fn dependencies(&self) -> Vec<Dependency> {
        self.lineage().map(|lineage| lineage.dependencies.clone()).unwrap_or_default()
    }

    /// Where it is kept once computed, if anywhere.
    pub fn storage_level(&self) -> Option<StorageLevel> {
        self.storage().map(|storage| storage.level())
    }

    /// The error, if any, that was met while this RDD or an ancestor was built.
    pub fn check(&self) -> Result<()> {
        self.0.failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn lineage(&self) -> Option<Arc<Lineage>> {
        self.0.lineage.read().clone()
    }

    pub(crate) fn storage(&self) -> Option<Arc<Storage>> {
        self.0.storage.read().clone()
    }

    /// This RDD and the ancestors that `follow` leads to, each once, children before parents.
    pub(crate) fn walk(&self, mut follow: impl FnMut(&AnyRdd, &Dependency) -> bool) -> Vec<AnyRdd> {
        let mut unvisited = std::collections::BTreeMap::from([(self.id(), self.clone())]);
        let mut visited = Vec::new();
        while let Some((_, rdd)) = unvisited.pop_last() {
            for dependency in rdd.lineage().iter().flat_map(|lineage| &lineage.dependencies) {
                if follow(&rdd, dependency) {
                    unvisited.insert(dependency.parent().id(), dependency.parent().clone());
                }
            }
            visited.push(rdd);
        }
        visited
    }
}

impl Header {
    fn empty(context: &Context, kind: &'static str) -> Self {
        Self {
            id: context.next_rdd_id(),
            kind: kind.into(),
            origin: Origin::here("rdd"),
            role: Role::Streams,
            num_partitions: 0,
            partitioner: None,
            holders: 0,
            is_source: false,
        }
    }
}

impl<T> Rdd<T> {
    pub(crate) fn from_any(any: AnyRdd) -> Self {
        Self { any, row: PhantomData }
    }

    /// Names this RDD in plans, and returns it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let ids = ctx.range(0..3).set_name("ids");
    /// assert_eq!(ids.name().as_deref(), Some("ids"));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn set_name(&self, name: impl Into<String>) -> Self {
        *self.any.0.name.lock() = Some(name.into());
        self.clone()
    }
}

impl<T> Clone for Rdd<T> {
    fn clone(&self) -> Self {
        Self::from_any(self.any.clone())
    }
}

impl<T> Deref for Rdd<T> {
    type Target = AnyRdd;

    fn deref(&self) -> &AnyRdd {
        &self.any
    }
}

impl fmt::Debug for AnyRdd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name() {
            write!(f, "{name} ")?;
        }
        write!(f, "{}[{}] at {}", self.0.header.kind, self.id(), self.origin())
    }
}

impl<T> fmt::Debug for Rdd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}
