//! Sends stages to other processes that run the same binary.
//!
//! Everything that travels is serde. A closure travels as nothing, since its type says it all, and
//! a function as its place in the binary. An RDD travels as its id, and its own recipe goes beside
//! it: a scope on the packing or loading thread keeps that list.

mod cache;
mod code;
mod lease;
mod pack;
mod reply;
mod wire;
pub(crate) mod with;
mod worker;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use cache::{CachedPartition, Peers};
pub(crate) use cache::{Forget, Owed, ShippedTask, export_rows, import_rows};
pub(crate) use code::{Closure, Code};
pub use lease::{Held, Release, Watcher};
pub(crate) use lease::{Lease, unique_id};
pub use pack::Shipment;
pub(crate) use pack::{Parcel, note_accumulator, note_broadcast, packing_codec};
pub(crate) use reply::encode_updates;
pub(crate) use wire::{optional_partitioner, partitioner};
pub(crate) use worker::open_broadcast;
pub use worker::{LoadedStage, Worker};

use crate::Compute;
use crate::compute::{AnyCompute, erase};

/// What an operator takes with it into tasks.
pub(crate) trait Arguments: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<A: Serialize + DeserializeOwned + Send + Sync + 'static> Arguments for A {}

pub(crate) type Rebuild<T> = fn(&mut dyn erased_serde::Deserializer<'_>) -> erased_serde::Result<T>;

/// Some data, and the function that rebuilds a `T` from it.
pub(crate) struct RecipeFor<'a, T> {
    pub state: &'a dyn erased_serde::Serialize,
    pub rebuild: Rebuild<T>,
}

/// What another process that runs the same binary needs to rebuild a [`Compute`].
pub struct Recipe<'a>(pub(crate) RecipeFor<'a, Box<dyn AnyCompute>>);

impl<'a> Recipe<'a> {
    /// The recipe of an RDD that serde can carry. Its fields may include other `Rdd`s.
    pub fn of<C: Compute + Serialize + DeserializeOwned>(compute: &'a C) -> Self {
        Self(RecipeFor {
            state: compute,
            rebuild: |state| erased_serde::deserialize::<C>(state).map(erase),
        })
    }
}
