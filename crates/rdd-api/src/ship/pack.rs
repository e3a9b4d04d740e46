//! The driver's side: a stage to bytes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer, ser};

use super::code::build_id;
use super::wire::{CacheWire, Envelope, Packed, RddWire, StageWire};
use super::{Held, Lease, Watcher, unique_id};
use crate::run::restore_after;
use crate::shared::AnyAccumulator;
use crate::shuffle_dependency::Channel;
use crate::storage::Storage;
use crate::{AnyRdd, Codec, Error, Origin, Rdd, Result, ShuffleDependency, Stage, StorageError};

/// A stage that is ready to go to workers.
pub struct Shipment {
    id: u64,
    bytes: Arc<[u8]>,
    inputs: Vec<ShuffleDependency>,
    broadcasts: BTreeMap<u64, Arc<Parcel>>,
    /// All that the bytes name, so that none of it is released before the stage is.
    leases: BTreeMap<Held, Arc<Lease>>,
    /// By the ids of their RDDs.
    pub(crate) caches: BTreeMap<u64, Arc<Storage>>,
    /// Those that its tasks may send updates for.
    pub(crate) accumulators: BTreeMap<u64, Arc<dyn AnyAccumulator>>,
}

/// The encoded value of a broadcast, and then a byte that says by which codec.
pub struct Parcel {
    id: u64,
    bytes: Arc<[u8]>,
    lease: Arc<Lease>,
}

/// What the recipes written so far refer to.
#[derive(Default)]
struct Packing {
    codec: Codec,
    unpacked: BTreeMap<u64, AnyRdd>,
    accumulators: BTreeMap<u64, Arc<dyn AnyAccumulator>>,
    broadcasts: BTreeMap<u64, Arc<Parcel>>,
    leases: BTreeMap<Held, Arc<Lease>>,
}

thread_local! {
    static PACKING: RefCell<Option<Packing>> = const { RefCell::new(None) };
}

impl Shipment {
    pub(crate) fn new(stage: &Stage) -> Result<Self> {
        let codec = stage.rdd().context().workspace().codec();
        // Those that a `with` closure makes have no recipes, but are among these.
        let rdds = stage.rdd().walk(|_, dependency| !dependency.is_shuffle());
        let caches = rdds.iter().filter_map(|rdd| Some((rdd.id(), rdd.storage()?))).collect();
        let scope = Packing { codec, ..Packing::default() };
        let (bytes, scope) = restore_after(&PACKING, Some(scope), || pack(stage, &caches, codec));
        let Packing { accumulators, broadcasts, mut leases, .. } = scope.unwrap_or_default();

        let id = unique_id();
        let others = (caches.values().map(|cache| cache.lease.clone()))
            .chain(broadcasts.values().map(|parcel| parcel.lease.clone()))
            .chain([Lease::new(Held::Stage(id))]);
        leases.extend(others.map(|lease| (lease.held, lease)));
        let (bytes, inputs) = (bytes?.into(), stage.inputs());
        Ok(Self { id, bytes, inputs, broadcasts, leases, caches, accumulators })
    }

    /// What [`Held::Stage`] names it by.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The stage as [`Worker::load`](crate::ship::Worker::load) takes it.
    pub fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }

    /// The shuffles that its tasks read.
    pub fn inputs(&self) -> &[ShuffleDependency] {
        &self.inputs
    }

    /// The id and value of each broadcast that it names. A worker needs each once, before it loads
    /// the stage: see [`Worker::add_broadcast`](crate::ship::Worker::add_broadcast).
    pub fn broadcasts(&self) -> impl Iterator<Item = (u64, &Arc<[u8]>)> {
        self.broadcasts.values().map(|parcel| (parcel.id, &parcel.bytes))
    }

    /// All that a worker keeps once it has loaded the stage.
    pub fn held(&self) -> impl Iterator<Item = Held> {
        self.leases.keys().copied()
    }

    /// Has `watcher` told when each of [`held`](Self::held) can go. Asking twice tells it once.
    pub fn watch(&self, watcher: &Watcher) {
        self.leases.values().for_each(|lease| lease.watch(watcher));
    }
}

impl Parcel {
    pub fn new(value: &impl Serialize, codec: Codec) -> Result<Arc<Self>, String> {
        // The value outlives the stage that is being packed, so it can name nothing in that.
        let (bytes, _) = restore_after(&PACKING, None, || codec.encode_to_vec(value));
        let mut bytes = bytes.map_err(reason)?;
        bytes.push(u8::from(codec == Codec::Compact));
        let id = unique_id();
        Ok(Arc::new(Self { id, bytes: bytes.into(), lease: Lease::new(Held::Broadcast(id)) }))
    }

    pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StorageError> {
        match bytes {
            [value @ .., 0] => Codec::SelfDescribing.decode(value),
            _ => Codec::Compact.decode(&bytes[..bytes.len().saturating_sub(1)]),
        }
    }
}

fn pack(stage: &Stage, caches: &BTreeMap<u64, Arc<Storage>>, codec: Codec) -> Result<Vec<u8>> {
    let refused = refusal(stage.origin());
    let work = Packed::new(&stage.work().recipe(), codec).map_err(&refused)?;
    // A recipe names only older RDDs, so taking the newest each time packs each once.
    let mut rdds = Vec::new();
    while let Some((_, rdd)) = PACKING.with_borrow_mut(|scope| scope.as_mut()?.unpacked.pop_last())
    {
        rdds.push(pack_rdd(&rdd, codec)?);
    }
    rdds.reverse();
    let caches = (caches.iter())
        .map(|(&rdd, cache)| (rdd, CacheWire { id: cache.id, plan: cache.plan }))
        .collect();
    let wire =
        StageWire { origin: stage.origin().clone(), rdds, last: stage.rdd().id(), caches, work };
    let stage = Codec::Compact.encode_to_vec(&wire).map_err(&refused)?;
    let envelope = Envelope { build_id: build_id().map_err(Error::Executor)?, codec, stage };
    Codec::Compact.encode_to_vec(&envelope).map_err(refused)
}

fn pack_rdd(rdd: &AnyRdd, codec: Codec) -> Result<RddWire> {
    rdd.check()?;
    let compute = rdd.lineage().map(|lineage| match lineage.compute.recipe() {
        Some(recipe) => Packed::new(&recipe.0, codec).map_err(refusal(rdd.origin())),
        None => Err(Error::NotShippable {
            origin: rdd.origin().clone(),
            reason: "it needs a `Compute::recipe`".into(),
        }),
    });
    Ok(RddWire {
        id: rdd.id(),
        header: Codec::Compact.encode_to_vec(&rdd.0.header).map_err(refusal(rdd.origin()))?,
        compute: compute.transpose()?,
    })
}

fn refusal(origin: &Origin) -> impl Fn(StorageError) -> Error {
    move |error| Error::NotShippable { origin: origin.clone(), reason: reason(error) }
}

fn reason(error: StorageError) -> String {
    match error {
        StorageError::Codec { cause, .. } => cause,
        other => other.to_string(),
    }
}

fn in_scope<R, E: ser::Error>(change: impl FnOnce(&mut Packing) -> R) -> Result<R, E> {
    let outside = || {
        E::custom("RDDs and accumulators can be passed to `with`, but cannot be rows or broadcasts")
    };
    PACKING.with_borrow_mut(|scope| scope.as_mut().map(change)).ok_or_else(outside)
}

pub fn packing_codec<E: ser::Error>() -> Result<Codec, E> {
    in_scope(|scope| scope.codec)
}

pub fn note_accumulator<E: ser::Error>(accumulator: Arc<dyn AnyAccumulator>) -> Result<(), E> {
    in_scope(|scope| drop(scope.accumulators.insert(accumulator.id(), accumulator)))
}

/// Returns the id by which the stage names it.
pub fn note_broadcast<E: ser::Error>(parcel: &Arc<Parcel>) -> Result<u64, E> {
    in_scope(|scope| scope.broadcasts.insert(parcel.id, parcel.clone())).map(|_| parcel.id)
}

/// Works only as part of a stage that is sent to a worker.
impl<T> Serialize for Rdd<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        in_scope(|scope| scope.unpacked.insert(self.id(), AnyRdd::clone(self)))?;
        self.id().serialize(serializer)
    }
}

impl Serialize for Channel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        in_scope(|scope| scope.leases.insert(self.lease.held, self.lease.clone()))?;
        self.shape.serialize(serializer)
    }
}
