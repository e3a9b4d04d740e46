//! The worker's side: bytes to a stage, and its tasks to replies.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_shuffle::Shuffle;
use serde::{Deserialize, Deserializer, de};

use super::code::build_id;
use super::reply;
use super::wire::{Envelope, RddWire, StageWire};
use crate::rdd::Lineage;
use crate::run::{TaskSpec, Work, restore_after};
use crate::shuffle_dependency::{Channel, ChannelShape};
use crate::storage::Storage;
use crate::{AnyRdd, Cancellation, Codec, Context, Error, Job, Origin, Rdd, Result, Scheduler};
use crate::{StorageError, TaskValue, Workspace};

/// Runs the tasks of one driver's context from bytes, usually in another process.
///
/// It keeps the map outputs and cached partitions that they make, for as long as it lives.
///
/// An executor sends [`Stage::to_bytes`](crate::Stage::to_bytes) to [`load`](Self::load), then
/// [`Task::to_bytes`](crate::Task::to_bytes) to [`LoadedStage::run`], and gives the reply to
/// [`Task::finish`](crate::Task::finish).
#[derive(Clone)]
pub struct Worker(Arc<Shared>);

struct Shared {
    context: Context,
    /// Held while a stage is loaded, so that each RDD is rebuilt once.
    loading: Mutex<()>,
    rdds: Mutex<HashMap<u64, AnyRdd>>,
    shuffles: Mutex<HashMap<u64, Shuffle>>,
}

/// A stage that a [`Worker`] has rebuilt.
pub struct LoadedStage {
    context: Context,
    origin: Origin,
    work: Arc<dyn Work>,
}

thread_local! {
    static LOADING: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

impl Worker {
    /// A worker that keeps its rows in `workspace`, which must have the driver's codec.
    pub fn new(workspace: Workspace) -> Self {
        let context = Context::new(Arc::new(NoJobs), workspace, None);
        let (loading, rdds, shuffles) = Default::default();
        Self(Arc::new(Shared { context, loading, rdds, shuffles }))
    }

    /// Rebuilds a stage. Bytes from another build of the program are refused.
    ///
    /// # Safety
    /// `stage` must be the unchanged result of [`Stage::to_bytes`](crate::Stage::to_bytes), from
    /// the one context that this worker serves. It names the functions to call, so whoever can
    /// write it can run code here.
    #[allow(unsafe_code)]
    pub unsafe fn load(&self, stage: &[u8]) -> Result<LoadedStage> {
        let envelope: Envelope = Codec::Compact.decode(stage).map_err(unreadable)?;
        if envelope.build_id != build_id().map_err(Error::Executor)? {
            return Err(Error::Executor("the driver and the worker run different binaries".into()));
        }
        if envelope.codec != self.codec() {
            return Err(Error::Executor("the driver and the worker have different codecs".into()));
        }
        let _loading = self.0.loading.lock();
        let (loaded, _) = restore_after(&LOADING, Some(self.clone()), || {
            let StageWire { origin, rdds, work } = Codec::Compact.decode(&envelope.stage)?;
            rdds.iter().try_for_each(|rdd| self.load_rdd(rdd))?;
            Ok(LoadedStage {
                context: self.0.context.clone(),
                origin,
                work: work.rebuild(self.codec())?,
            })
        });
        loaded.map_err(unreadable)
    }

    fn load_rdd(&self, wire: &RddWire) -> Result<(), StorageError> {
        let known = self.0.rdds.lock().get(&wire.id).cloned();
        let rdd = match known {
            Some(rdd) => rdd,
            None => {
                let compute =
                    wire.compute.as_ref().map(|packed| packed.rebuild(self.codec())).transpose()?;
                let lineage = compute
                    .map(|compute| Lineage { dependencies: compute.dependencies(), compute });
                let header = Codec::Compact.decode(&wire.header)?;
                let rdd = AnyRdd::assemble(&self.0.context, header, None, lineage);
                self.0.rdds.lock().insert(wire.id, rdd.clone());
                rdd
            }
        };
        if wire.compute.is_none() {
            rdd.0.lineage.write().take();
        }
        if rdd.storage_level() != wire.storage.map(|plan| plan.level()) {
            *rdd.0.storage.write() =
                wire.storage.map(|plan| Storage::new(plan, rdd.num_partitions()));
        }
        Ok(())
    }

    fn codec(&self) -> Codec {
        self.0.context.workspace().codec()
    }
}

impl LoadedStage {
    /// Runs one task on this thread, and returns the reply, which may hold an error.
    pub fn run(&self, task: &[u8], cancellation: Cancellation) -> Vec<u8> {
        let spec = Codec::Compact.decode::<TaskSpec>(task).map_err(unreadable);
        let output =
            spec.and_then(|spec| spec.run(&*self.work, &self.origin, &self.context, cancellation));
        reply::encode(output, &*self.work, &self.origin, self.context.workspace().codec())
    }
}

pub fn unreadable(error: StorageError) -> Error {
    Error::Executor(format!("a message between driver and worker is unreadable: {error}"))
}

/// Workers run no jobs: the operators that they rebuild are refused if they start one.
struct NoJobs;

impl Scheduler for NoJobs {
    fn run_job(&self, job: Job) -> Result<Vec<TaskValue>> {
        Err(Error::NestedAction { origin: job.stage.origin().clone() })
    }

    fn cancel_jobs(&self, _: Option<&str>) {}

    fn slots(&self) -> usize {
        1
    }
}

fn loading<E: de::Error>() -> Result<Worker, E> {
    LOADING.with_borrow(Clone::clone).ok_or_else(|| E::custom("only a worker can load this"))
}

pub fn check_loading<E: de::Error>() -> Result<(), E> {
    loading().map(drop)
}

pub fn loading_codec<E: de::Error>() -> Result<Codec, E> {
    loading().map(|worker| worker.codec())
}

/// Works only as part of a stage that a worker loads.
impl<'de, T> Deserialize<'de> for Rdd<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (worker, id) = (loading()?, u64::deserialize(deserializer)?);
        let rdd = worker.0.rdds.lock().get(&id).cloned();
        rdd.map(Self::from_any).ok_or_else(|| de::Error::custom(format!("RDD {id} was not sent")))
    }
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (worker, shape) = (loading()?, ChannelShape::deserialize(deserializer)?);
        let mut shuffles = worker.0.shuffles.lock();
        let rows =
            shuffles.entry(shape.id).or_insert_with(|| shape.create(worker.0.context.workspace()));
        Ok(Self::new(shape, rows.clone()))
    }
}
