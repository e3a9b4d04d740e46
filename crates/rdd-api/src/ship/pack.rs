//! The driver's side: a stage to bytes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer, ser};

use super::code::build_id;
use super::wire::{Envelope, Packed, RddWire, StageWire};
use crate::run::restore_after;
use crate::shared::AnyAccumulator;
use crate::shuffle_dependency::Channel;
use crate::{AnyRdd, Codec, Error, Origin, Rdd, Result, Stage, StorageError};

pub struct PackedStage {
    bytes: Vec<u8>,
    /// Those that its tasks may send updates for.
    pub accumulators: BTreeMap<u64, Arc<dyn AnyAccumulator>>,
}

/// What the recipes written so far refer to.
struct Packing {
    codec: Codec,
    unpacked: BTreeMap<u64, AnyRdd>,
    accumulators: BTreeMap<u64, Arc<dyn AnyAccumulator>>,
}

thread_local! {
    static PACKING: RefCell<Option<Packing>> = const { RefCell::new(None) };
}

impl PackedStage {
    pub fn new(stage: &Stage) -> Result<Self> {
        let codec = stage.rdd().context().workspace().codec();
        let scope = Packing { codec, unpacked: BTreeMap::new(), accumulators: BTreeMap::new() };
        let (bytes, scope) = restore_after(&PACKING, Some(scope), || pack(stage, codec));
        Ok(Self {
            bytes: bytes?,
            accumulators: scope.map(|scope| scope.accumulators).unwrap_or_default(),
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

fn pack(stage: &Stage, codec: Codec) -> Result<Vec<u8>> {
    let refused = refusal(stage.origin());
    let work = Packed::new(&stage.work().recipe(), codec).map_err(&refused)?;
    // A recipe names only older RDDs, so taking the newest each time packs each once.
    let mut rdds = Vec::new();
    while let Some((_, rdd)) = PACKING.with_borrow_mut(|scope| scope.as_mut()?.unpacked.pop_last())
    {
        rdds.push(pack_rdd(&rdd, codec)?);
    }
    rdds.reverse();
    let wire = StageWire { origin: stage.origin().clone(), rdds, work };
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
        storage: rdd.storage().map(|storage| storage.plan),
        compute: compute.transpose()?,
    })
}

fn refusal(origin: &Origin) -> impl Fn(StorageError) -> Error {
    move |error| {
        let reason = match error {
            StorageError::Codec { cause, .. } => cause,
            other => other.to_string(),
        };
        Error::NotShippable { origin: origin.clone(), reason }
    }
}

fn in_scope<R, E: ser::Error>(change: impl FnOnce(&mut Packing) -> R) -> Result<R, E> {
    let outside = || E::custom("RDDs and accumulators can be passed to `with`, but cannot be rows");
    PACKING.with_borrow_mut(|scope| scope.as_mut().map(change)).ok_or_else(outside)
}

pub fn packing_codec<E: ser::Error>() -> Result<Codec, E> {
    in_scope(|scope| scope.codec)
}

pub fn note_accumulator<E: ser::Error>(accumulator: Arc<dyn AnyAccumulator>) -> Result<(), E> {
    in_scope(|scope| drop(scope.accumulators.insert(accumulator.id(), accumulator)))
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
        self.shape.serialize(serializer)
    }
}
