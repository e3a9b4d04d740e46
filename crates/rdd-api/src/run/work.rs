//! What the tasks of a stage do with their partition.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ship::{Arguments, Code, RecipeFor};
use crate::{Batches, BoxError, Codec, Data, Rdd, StorageError, TaskContext, TaskValue};

pub trait Work: Send + Sync {
    fn run(&self, task: &TaskContext) -> Result<TaskValue, BoxError>;
    fn recipe(&self) -> RecipeFor<'_, Arc<dyn Work>>;
    fn encode(&self, value: &TaskValue, codec: Codec) -> Result<Vec<u8>, StorageError>;
    fn decode(&self, bytes: &[u8], codec: Codec) -> Result<TaskValue, StorageError>;
}

pub type SinkBody<T, A, R> = fn(&A, Batches<T>, &TaskContext) -> Result<R, BoxError>;

/// Reduces a partition to one value: an action's result, or the digest of a map output.
#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Arguments")]
pub struct Sink<T, A, R>(Rdd<T>, A, Code<SinkBody<T, A, R>>);

impl<T: 'static, A: Arguments, R: Data> Sink<T, A, R> {
    pub fn work(rdd: &Rdd<T>, arguments: A, body: SinkBody<T, A, R>) -> Arc<dyn Work> {
        Arc::new(Self(rdd.clone(), arguments, Code(body)))
    }
}

impl<T: 'static, A: Arguments, R: Serialize + DeserializeOwned + Send + 'static> Work
    for Sink<T, A, R>
{
    fn run(&self, task: &TaskContext) -> Result<TaskValue, BoxError> {
        let Self(rdd, arguments, Code(body)) = self;
        Ok(TaskValue::new(body(arguments, rdd.open(task.partition(), task)?, task)?))
    }

    fn recipe(&self) -> RecipeFor<'_, Arc<dyn Work>> {
        RecipeFor {
            state: self,
            rebuild: |state| Ok(Arc::new(erased_serde::deserialize::<Self>(state)?)),
        }
    }

    fn encode(&self, value: &TaskValue, codec: Codec) -> Result<Vec<u8>, StorageError> {
        codec.encode_to_vec(value.get::<R>())
    }

    fn decode(&self, bytes: &[u8], codec: Codec) -> Result<TaskValue, StorageError> {
        codec.decode::<R>(bytes).map(TaskValue::new)
    }
}
