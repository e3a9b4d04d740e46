use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{TaskSpec, Work};
use crate::ship::Shipment;
use crate::{AnyRdd, Cancellation, Dependency, Origin, Provenance, Result, ShuffleDependency};
use crate::{Task, TaskOutput, TaskValue};

/// Tasks that each pipeline the narrow operators of one partition, into a shuffle or a result.
#[derive(Clone)]
pub struct Stage(Arc<Shared>);

struct Shared {
    rdd: AnyRdd,
    origin: Origin,
    work: Arc<dyn Work>,
    shuffle: Option<ShuffleDependency>,
    packed: OnceLock<Result<Shipment>>,
}

impl Stage {
    pub(crate) fn new(
        rdd: &AnyRdd,
        origin: Origin,
        work: Arc<dyn Work>,
        shuffle: Option<ShuffleDependency>,
    ) -> Self {
        Self(Arc::new(Shared { rdd: rdd.clone(), origin, work, shuffle, packed: OnceLock::new() }))
    }

    /// The last RDD in the stage.
    pub fn rdd(&self) -> &AnyRdd {
        &self.0.rdd
    }

    /// The action or the shuffling operator that the stage runs for.
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// The shuffle that the stage writes, unless it gives an action's result.
    pub fn shuffle(&self) -> Option<&ShuffleDependency> {
        self.0.shuffle.as_ref()
    }

    /// The RDDs that its tasks open, oldest first. A fully cached RDD hides those above it.
    pub fn rdds(&self) -> Vec<AnyRdd> {
        let mut rdds = self.walk(|_| ());
        rdds.reverse();
        rdds
    }

    /// The shuffles that its tasks read, oldest first. A fully cached RDD hides those above it.
    pub fn inputs(&self) -> Vec<ShuffleDependency> {
        let mut inputs = Vec::new();
        self.walk(|shuffle| inputs.push(shuffle.clone()));
        inputs.sort_by_key(ShuffleDependency::id);
        inputs
    }

    fn walk(&self, mut on_input: impl FnMut(&ShuffleDependency)) -> Vec<AnyRdd> {
        self.rdd().walk(|rdd, dependency| {
            let is_cached = rdd.storage().is_some_and(|storage| storage.has_every_partition());
            if let (Dependency::Shuffle(shuffle), false) = (dependency, is_cached) {
                on_input(shuffle);
            }
            !is_cached && !dependency.is_shuffle()
        })
    }

    /// The task for `partition`. It stops soon after `cancellation` is raised.
    pub fn task(&self, partition: usize, cancellation: Cancellation) -> Task {
        let expected_digest = self.shuffle().and_then(|shuffle| shuffle.expected_digest(partition));
        Task::new(self.clone(), TaskSpec { partition, expected_digest }, cancellation)
    }

    /// Takes in a task's output: records a map output, and adds to accumulators unless this
    /// partition was counted before. Returns the value if it is part of an action's result.
    pub fn accept(
        &self,
        partition: usize,
        output: TaskOutput,
        provenance: Provenance,
    ) -> Result<Option<TaskValue>> {
        let TaskOutput { value, updates, .. } = output;
        if self.shuffle().is_none_or(|shuffle| shuffle.record(partition, *value.get(), provenance))
        {
            self.origin().on_driver(|| updates.apply())?;
        }
        Ok(self.shuffle().is_none().then_some(value))
    }

    /// What a worker needs to run the stage, or else which operator cannot leave this process.
    pub fn shipment(&self) -> Result<&Shipment> {
        self.0.packed.get_or_init(|| Shipment::new(self)).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn work(&self) -> &dyn Work {
        &*self.0.work
    }
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the stage for {}", self.origin())
    }
}
