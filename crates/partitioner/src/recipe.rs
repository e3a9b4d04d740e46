use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{AnyPartitioner, Partitioner};

/// Rebuilds a partitioner from the state in its [`PartitionerRecipe`].
pub type RebuildPartitioner =
    fn(&mut dyn erased_serde::Deserializer<'_>) -> erased_serde::Result<AnyPartitioner>;

/// What another process that runs the same binary needs to rebuild a partitioner.
pub struct PartitionerRecipe<'a> {
    /// The data to send.
    pub state: &'a dyn erased_serde::Serialize,
    /// The function to call on it.
    pub rebuild: RebuildPartitioner,
}

impl<'a> PartitionerRecipe<'a> {
    /// The recipe of a partitioner of `K` that serde can carry: `PartitionerRecipe::of::<K, _>(self)`.
    pub fn of<K: 'static, P>(partitioner: &'a P) -> Self
    where
        P: Partitioner<K> + Serialize + DeserializeOwned,
    {
        Self {
            state: partitioner,
            rebuild: |state| erased_serde::deserialize::<P>(state).map(AnyPartitioner::new::<K>),
        }
    }
}
