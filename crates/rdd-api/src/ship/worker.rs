//! The worker's side: bytes to a stage, and its tasks to replies.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_shuffle::BlockReader;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, de};

use super::code::build_id;
use super::wire::{CacheWire, Envelope, RddWire, StageWire};
use super::{CachedPartition, Held, Parcel, Peers, Release, ShippedTask, reply};
use crate::rdd::Lineage;
use crate::run::{TaskSpec, Work, restore_after};
use crate::shuffle_dependency::{Channel, ChannelShape};
use crate::storage::Storage;
use crate::{AnyRdd, Cancellation, Codec, Context, Error, Job, Origin, Rdd, Result, Scheduler};
use crate::{StorageError, TaskValue, Workspace};

/// Runs the tasks of one driver's context from bytes, usually in another process.
///
/// An executor sends a stage's [`Shipment`](crate::ship::Shipment) to
/// [`add_broadcast`](Self::add_broadcast) and [`load`](Self::load), then
/// [`Task::to_bytes`](crate::Task::to_bytes) to [`LoadedStage::run`], and gives the reply to
/// [`Task::decode_reply`](crate::Task::decode_reply).
///
/// The worker keeps broadcasts, map outputs and cached partitions until it is told to
/// [`release`](Self::release) them.
#[derive(Clone)]
pub struct Worker(Arc<Shared>);

struct Shared {
    context: Context,
    broadcasts: Mutex<HashMap<u64, Arc<Mutex<BroadcastValue>>>>,
    caches: Mutex<HashMap<u64, Arc<Storage>>>,
    shuffles: Mutex<HashMap<u64, Channel>>,
}

/// Only a stage knows the type, so the first that names a value decodes it.
enum BroadcastValue {
    Encoded(Vec<u8>),
    Decoded(Box<dyn Any + Send>),
}

/// A stage that a [`Worker`] has rebuilt.
pub struct LoadedStage {
    context: Context,
    origin: Origin,
    work: Arc<dyn Work>,
}

struct Loading {
    worker: Worker,
    rdds: HashMap<u64, AnyRdd>,
}

thread_local! {
    static LOADING: RefCell<Option<Loading>> = const { RefCell::new(None) };
}

impl Worker {
    /// A worker that keeps its rows in `workspace`, which must have the driver's codec.
    pub fn new(workspace: Workspace) -> Self {
        let context = Context::new(Arc::new(NoJobs), workspace, None);
        let (broadcasts, caches, shuffles) = Default::default();
        Self(Arc::new(Shared { context, broadcasts, caches, shuffles }))
    }

    /// Keeps one of [`Shipment::broadcasts`](crate::ship::Shipment::broadcasts), unless it has it.
    pub fn add_broadcast(&self, id: u64, value: impl Into<Vec<u8>>) {
        let encoded = || Arc::new(Mutex::new(BroadcastValue::Encoded(value.into())));
        self.0.broadcasts.lock().entry(id).or_insert_with(encoded);
    }

    /// Rebuilds a stage. Bytes from another build of the program are refused.
    ///
    /// # Safety
    /// `stage` must be the unchanged result of [`Shipment::bytes`](super::Shipment::bytes), from
    /// the one context that this worker serves, and so must the broadcasts. It names the functions
    /// to call, so whoever can write it can run code here.
    #[allow(unsafe_code)]
    pub unsafe fn load(&self, stage: &[u8]) -> Result<LoadedStage> {
        let envelope: Envelope = Codec::Compact.decode(stage).map_err(unreadable)?;
        if envelope.build_id != build_id().map_err(Error::Executor)? {
            return Err(Error::Executor("the driver and the worker run different binaries".into()));
        }
        if envelope.codec != self.codec() {
            return Err(Error::Executor("the driver and the worker have different codecs".into()));
        }
        let scope = Loading { worker: self.clone(), rdds: HashMap::default() };
        let (loaded, _) = restore_after(&LOADING, Some(scope), || {
            let StageWire { origin, rdds, last, caches, work } =
                Codec::Compact.decode(&envelope.stage)?;
            rdds.iter().try_for_each(|rdd| self.load_rdd(rdd))?;
            loaded_rdd(last).inspect(|last| self.attach_caches(last, &caches));
            let work = work.rebuild(self.codec())?;
            Ok(LoadedStage { context: self.0.context.clone(), origin, work })
        });
        loaded.map_err(unreadable)
    }

    /// Frees what the driver has let go of, as soon as no loaded stage uses it.
    pub fn release(&self, release: Release) {
        let Shared { context, broadcasts, caches, shuffles } = &*self.0;
        match release {
            Release::Dropped(Held::Stage(_)) => {}
            Release::Dropped(Held::Broadcast(id)) => drop(broadcasts.lock().remove(&id)),
            Release::Dropped(Held::Cache(id)) => drop(caches.lock().remove(&id)),
            Release::Dropped(Held::Shuffle(id)) => drop(shuffles.lock().remove(&id)),
            Release::Emptied(id) => {
                shuffles.lock().get(&id).inspect(|channel| channel.empty(context.workspace()));
            }
        }
    }

    /// The rows of a cached partition, for another worker's [`Peers`], if this one holds them.
    pub fn export(&self, at: CachedPartition) -> Option<Box<dyn BlockReader>> {
        let cache = self.0.caches.lock().get(&at.cache).cloned()?;
        cache.export(at.partition, self.0.context.workspace())
    }

    fn load_rdd(&self, wire: &RddWire) -> Result<(), StorageError> {
        let compute = wire.compute.as_ref().map(|packed| packed.rebuild(self.codec()));
        let lineage = (compute.transpose()?)
            .map(|compute| Lineage { dependencies: compute.dependencies(), compute });
        let header = Codec::Compact.decode(&wire.header)?;
        let rdd = AnyRdd::assemble(&self.0.context, header, None, lineage);
        LOADING.with_borrow_mut(|scope| scope.as_mut()?.rdds.insert(wire.id, rdd));
        Ok(())
    }

    /// Each stage has RDDs of its own. Their cached rows are what stages share.
    fn attach_caches(&self, last: &AnyRdd, caches: &BTreeMap<u64, CacheWire>) {
        let mut kept = self.0.caches.lock();
        for rdd in last.walk(|_, _| true) {
            *rdd.0.storage.write() = caches.get(&rdd.id()).map(|&CacheWire { id, plan }| {
                let create = || Storage::with_id(id, plan, rdd.num_partitions());
                kept.entry(id).or_insert_with(create).clone()
            });
        }
    }

    fn codec(&self) -> Codec {
        self.0.context.workspace().codec()
    }
}

impl LoadedStage {
    /// Runs one task on this thread, and returns the reply, which may hold an error. `peers` has
    /// the cached partitions that this worker lacks, and is `()` if there is no other worker.
    pub fn run(
        &self,
        task: &[u8],
        cancellation: Cancellation,
        peers: impl Peers + 'static,
    ) -> Vec<u8> {
        let spec = Codec::Compact.decode::<TaskSpec>(task).map_err(unreadable);
        let (output, visits) = ShippedTask::run(Rc::new(peers), || {
            spec.and_then(|spec| spec.run(&*self.work, &self.origin, &self.context, cancellation))
        });
        reply::encode(output, visits, &*self.work, &self.origin, self.context.workspace().codec())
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
    let worker = LOADING.with_borrow(|scope| Some(scope.as_ref()?.worker.clone()));
    worker.ok_or_else(|| E::custom("only a worker can load this"))
}

fn loaded_rdd(id: u64) -> Option<AnyRdd> {
    LOADING.with_borrow(|scope| scope.as_ref()?.rdds.get(&id).cloned())
}

pub fn check_loading<E: de::Error>() -> Result<(), E> {
    loading().map(drop)
}

pub fn loading_codec<E: de::Error>() -> Result<Codec, E> {
    loading().map(|worker| worker.codec())
}

/// The one `B` that this worker makes of the value of broadcast `id`.
pub fn open_broadcast<T: DeserializeOwned, B: Clone + Send + 'static, E: de::Error>(
    id: u64,
    wrap: fn(T) -> B,
) -> Result<B, E> {
    let value = loading()?.0.broadcasts.lock().get(&id).cloned();
    let value = value.ok_or_else(|| E::custom("a broadcast was not sent"))?;
    let mut value = value.lock();
    match &*value {
        BroadcastValue::Decoded(decoded) => {
            Ok(decoded.downcast_ref::<B>().expect("a broadcast has one type").clone())
        }
        BroadcastValue::Encoded(bytes) => {
            let decoded = wrap(Parcel::decode(bytes).map_err(E::custom)?);
            *value = BroadcastValue::Decoded(Box::new(decoded.clone()));
            Ok(decoded)
        }
    }
}

/// Works only as part of a stage that a worker loads.
impl<'de, T> Deserialize<'de> for Rdd<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        check_loading()?;
        let id = u64::deserialize(deserializer)?;
        let unsent = || de::Error::custom(format!("RDD {id} was not sent"));
        loaded_rdd(id).map(Self::from_any).ok_or_else(unsent)
    }
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (worker, shape) = (loading()?, ChannelShape::deserialize(deserializer)?);
        let create = || Self::new(shape, shape.create(worker.0.context.workspace()));
        Ok(worker.0.shuffles.lock().entry(shape.id).or_insert_with(create).clone())
    }
}
