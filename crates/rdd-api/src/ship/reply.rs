//! A task's way to a worker, and its output's way back.

use serde::{Deserialize, Serialize};

use super::cache::{CacheVisits, EncodedUpdates};
use super::worker::unreadable;
use super::{CachedPartition, Shipment};
use crate::run::Work;
use crate::shared::{Update, Updates};
use crate::{Codec, Error, Origin, Result, StorageError, Task, TaskMetrics, TaskOutput};

#[derive(Serialize, Deserialize)]
struct Reply {
    #[serde(with = "serde_bytes")]
    value: Vec<u8>,
    updates: EncodedUpdates,
    visits: CacheVisits,
    metrics: TaskMetrics,
}

pub fn encode(
    output: Result<TaskOutput>,
    visits: CacheVisits,
    work: &dyn Work,
    origin: &Origin,
    codec: Codec,
) -> Vec<u8> {
    let encode = |TaskOutput { value, updates, metrics }| -> Result<Reply, StorageError> {
        let (value, updates) = (work.encode(&value, codec)?, encode_updates(&updates, codec)?);
        Ok(Reply { value, updates, visits, metrics })
    };
    let reply =
        output.and_then(|output| encode(output).map_err(|error| Error::of(origin, None, error)));
    Codec::Compact.encode_to_vec(&reply).expect("a reply is plain data")
}

pub fn encode_updates(updates: &Updates, codec: Codec) -> Result<EncodedUpdates, StorageError> {
    (updates.values.iter().map(Update::parts))
        .map(|(accumulator, update)| Ok((accumulator.id(), accumulator.encode(update, codec)?)))
        .collect()
}

fn decode_updates(
    encoded: EncodedUpdates,
    shipment: &Shipment,
    codec: Codec,
) -> Result<Updates, StorageError> {
    let mut updates = Updates::default();
    for (id, bytes) in encoded {
        if let Some(accumulator) = shipment.accumulators.get(&id) {
            let value = accumulator.decode(&bytes, codec)?;
            updates.values.push(Update::new(accumulator.clone(), value));
        }
    }
    Ok(updates)
}

impl Task {
    /// The task as [`LoadedStage::run`](crate::ship::LoadedStage::run) takes it: a few bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        Codec::Compact.encode_to_vec(&self.spec).expect("a task is plain data")
    }

    /// What [`run`](Self::run) would have returned, from the reply of `worker`. It also notes the
    /// cached partitions that this worker now holds.
    pub fn decode_reply(self, worker: u64, reply: &[u8]) -> Result<TaskOutput> {
        let Reply { value, updates, visits, metrics } =
            Codec::Compact.decode::<Result<Reply>>(reply).map_err(unreadable)??;
        let (stage, shipment) = (self.stage(), self.stage().shipment()?);
        let codec = stage.rdd().context().workspace().codec();
        let undecodable = |error| Error::of(stage.origin(), Some(self.partition()), error);
        let value = stage.work().decode(&value, codec).map_err(undecodable)?;
        let mut updates = decode_updates(updates, shipment, codec).map_err(undecodable)?;

        let cache = |at: CachedPartition| shipment.caches.values().find(|it| it.id == at.cache);
        for at in visits.held {
            cache(at).inspect(|cache| cache.add_holder(at.partition, worker));
        }
        for (at, owed) in visits.owed {
            let Some(cache) = cache(at) else { continue };
            let owed = decode_updates(owed, shipment, codec).map_err(undecodable)?;
            updates.absorb(cache.settle(at.partition, owed));
        }
        Ok(TaskOutput { value, updates, metrics })
    }
}
