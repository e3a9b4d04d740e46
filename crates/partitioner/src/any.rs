use std::any::Any;
use std::fmt;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use crate::{HashPartitioner, Partitioner, PartitionerRecipe, Partitioning};

/// A shared partitioner of any key type. It dereferences to [`Partitioning`] and compares by it.
#[derive(Clone)]
pub struct AnyPartitioner(Arc<dyn Erased>);

trait Erased: Any + Send + Sync {
    fn partitioning(&self) -> &dyn Partitioning;
    fn recipe(&self) -> Option<PartitionerRecipe<'_>>;
}

impl<K: 'static> Erased for Arc<dyn Partitioner<K>> {
    fn partitioning(&self) -> &dyn Partitioning {
        &**self
    }

    fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        Partitioner::recipe(&**self)
    }
}

impl AnyPartitioner {
    /// Hides the key type of `partitioner`.
    pub fn new<K: 'static>(partitioner: impl Partitioner<K>) -> Self {
        Self(Arc::new(Arc::new(partitioner) as Arc<dyn Partitioner<K>>))
    }

    /// A hash partitioner, which suits every key type.
    pub fn hash(partitions: usize) -> Self {
        Self::new::<()>(HashPartitioner::new(partitions))
    }

    /// This partitioner for keys of type `K`, unless it was made for another type.
    pub fn for_key<K: Hash + 'static>(&self) -> Option<Arc<dyn Partitioner<K>>> {
        match self.downcast_ref::<HashPartitioner>() {
            Some(hash) => Some(Arc::new(*hash)),
            None => (&*self.0 as &dyn Any).downcast_ref().cloned(),
        }
    }

    /// See [`Partitioner::recipe`].
    pub fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        self.0.recipe()
    }
}

impl Deref for AnyPartitioner {
    type Target = dyn Partitioning;

    fn deref(&self) -> &Self::Target {
        self.0.partitioning()
    }
}

impl PartialEq for AnyPartitioner {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.equals(&**other)
    }
}

impl<P: Partitioning> PartialEq<P> for AnyPartitioner {
    fn eq(&self, other: &P) -> bool {
        self.equals(other)
    }
}

impl fmt::Debug for AnyPartitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// A partitioner of `K`, or a count that stands for a hash partitioner.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot partition keys of type `{K}`",
    note = "pass a `usize` count, a `Partitioner<{K}>`, or another RDD's `partitioner()`"
)]
pub trait IntoPartitioner<K> {
    /// The partitioner that this stands for.
    fn into_partitioner(self) -> AnyPartitioner;
}

impl<K> IntoPartitioner<K> for usize {
    fn into_partitioner(self) -> AnyPartitioner {
        AnyPartitioner::hash(self)
    }
}

impl<K> IntoPartitioner<K> for AnyPartitioner {
    fn into_partitioner(self) -> AnyPartitioner {
        self
    }
}

impl<K> IntoPartitioner<K> for &AnyPartitioner {
    fn into_partitioner(self) -> AnyPartitioner {
        self.clone()
    }
}

// Naming `Partitioning` tells coherence that no other crate can make `usize` fit this impl.
impl<K: 'static, P: Partitioning + Partitioner<K>> IntoPartitioner<K> for P {
    fn into_partitioner(self) -> AnyPartitioner {
        AnyPartitioner::new(self)
    }
}
