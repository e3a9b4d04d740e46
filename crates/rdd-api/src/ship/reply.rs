//! A task's way to a worker, and its output's way back.

use serde::{Deserialize, Serialize};

use super::worker::unreadable;
use crate::run::Work;
use crate::shared::Updates;
use crate::{Codec, Error, Origin, Result, StorageError, Task, TaskMetrics, TaskOutput};

#[derive(Serialize, Deserialize)]
struct Reply {
    value: Vec<u8>,
    /// Each update, by the id of its accumulator.
    updates: Vec<(u64, Vec<u8>)>,
    metrics: TaskMetrics,
}

pub fn encode(
    output: Result<TaskOutput>,
    work: &dyn Work,
    origin: &Origin,
    codec: Codec,
) -> Vec<u8> {
    let encode = |output: TaskOutput| -> Result<Reply, StorageError> {
        let updates = (output.updates.values.iter())
            .map(|(accumulator, update)| {
                Ok((accumulator.id(), accumulator.encode(&**update, codec)?))
            })
            .collect::<Result<_, StorageError>>()?;
        Ok(Reply { value: work.encode(&output.value, codec)?, updates, metrics: output.metrics })
    };
    let reply =
        output.and_then(|output| encode(output).map_err(|error| Error::of(origin, None, error)));
    Codec::Compact.encode_to_vec(&reply).expect("a reply is plain data")
}

impl Task {
    /// The task as [`LoadedStage::run`](crate::LoadedStage::run) takes it: a few bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        Codec::Compact.encode_to_vec(&self.spec).expect("a task is plain data")
    }

    /// What [`run`](Self::run) would have returned, from a worker's reply.
    pub fn finish(self, reply: &[u8]) -> Result<TaskOutput> {
        let reply = Codec::Compact.decode::<Result<Reply>>(reply).map_err(unreadable)??;
        let stage = self.stage();
        let codec = stage.rdd().context().workspace().codec();
        let undecodable = |error| Error::of(stage.origin(), Some(self.partition()), error);
        let mut updates = Updates::default();
        for (id, bytes) in reply.updates {
            if let Some(accumulator) = stage.packed()?.accumulators.get(&id) {
                let update = accumulator.decode(&bytes, codec).map_err(undecodable)?;
                updates.values.push((accumulator.clone(), update));
            }
        }
        Ok(TaskOutput {
            value: stage.work().decode(&reply.value, codec).map_err(undecodable)?,
            updates,
            metrics: reply.metrics,
        })
    }
}
