//! The form in which a stage travels.

use std::collections::BTreeMap;

use serde::de::{self, DeserializeSeed};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::pack::packing_codec;
use super::worker::loading_codec;
use super::{Code, Rebuild, RecipeFor};
use crate::storage::StoragePlan;
use crate::{AnyPartitioner, Codec, Origin, StorageError};

/// The only part that is read before the build has been checked.
#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub build_id: u64,
    pub codec: Codec,
    #[serde(with = "serde_bytes")]
    pub stage: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct StageWire {
    pub origin: Origin,
    /// Parents come first.
    pub rdds: Vec<RddWire>,
    /// The id of the RDD that ends the stage.
    pub last: u64,
    /// By the ids of their RDDs.
    pub caches: BTreeMap<u64, CacheWire>,
    pub work: Packed<std::sync::Arc<dyn crate::run::Work>>,
}

#[derive(Serialize, Deserialize)]
pub struct RddWire {
    pub id: u64,
    #[serde(with = "serde_bytes")]
    pub header: Vec<u8>,
    /// `None` for a checkpoint, which some worker must hold already.
    pub compute: Option<Packed<Box<dyn crate::compute::AnyCompute>>>,
}

#[derive(Serialize, Deserialize)]
pub struct CacheWire {
    pub id: u64,
    pub plan: StoragePlan,
}

/// An encoded recipe.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Packed<T> {
    rebuild: Code<Rebuild<T>>,
    #[serde(with = "serde_bytes")]
    state: Vec<u8>,
}

impl<T> Packed<T> {
    pub fn new(recipe: &RecipeFor<'_, T>, codec: Codec) -> Result<Self, StorageError> {
        Ok(Self { rebuild: Code(recipe.rebuild), state: codec.encode_to_vec(&recipe.state)? })
    }

    pub fn rebuild(&self, codec: Codec) -> Result<T, StorageError> {
        codec.decode_seed(Seed(self.rebuild.0), &self.state)
    }
}

struct Seed<T>(Rebuild<T>);

impl<'de, T> DeserializeSeed<'de> for Seed<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        self.0(&mut <dyn erased_serde::Deserializer>::erase(deserializer))
            .map_err(de::Error::custom)
    }
}

/// For `#[serde(with)]` on an [`AnyPartitioner`].
pub mod partitioner {
    use super::*;

    pub fn serialize<S: Serializer>(
        partitioner: &AnyPartitioner,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Some(recipe) = partitioner.recipe() else {
            let reason = format!("the partitioner {partitioner:?} needs a `Partitioner::recipe`");
            return Err(ser::Error::custom(reason));
        };
        let recipe = RecipeFor { state: recipe.state, rebuild: recipe.rebuild };
        Packed::new(&recipe, packing_codec()?).map_err(ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<AnyPartitioner, D::Error> {
        Packed::deserialize(deserializer)?.rebuild(loading_codec()?).map_err(de::Error::custom)
    }
}

/// For `#[serde(with)]` on an `Option<AnyPartitioner>`.
pub mod optional_partitioner {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Present(#[serde(with = "partitioner")] AnyPartitioner);

    pub fn serialize<S: Serializer>(
        partitioner: &Option<AnyPartitioner>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        partitioner.clone().map(Present).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<AnyPartitioner>, D::Error> {
        Ok(Option::<Present>::deserialize(deserializer)?.map(|present| present.0))
    }
}
