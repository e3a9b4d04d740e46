use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{BoxError, Origin, StorageError};

/// The result of an action.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an action failed. `Debug` shows the message, as that is what `main` prints.
#[derive(Clone, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum Error {
    /// A closure, or a row's `Hash`, `Ord` or serde code, panicked.
    #[error("{origin} panicked{}: {message}", InPartition(*partition))]
    Panic { origin: Origin, partition: Option<usize>, message: String },
    /// A closure, source or sink returned an error, which is this error's `source`.
    #[error("{origin} failed{}: {cause}", InPartition(*partition))]
    Failed {
        origin: Origin,
        partition: Option<usize>,
        #[source]
        cause: Cause,
    },
    /// Rows could not be routed, encoded, held or spilled. The `source` is a [`StorageError`].
    #[error("{origin} failed{}: {cause}", InPartition(*partition))]
    Storage {
        origin: Origin,
        partition: Option<usize>,
        #[source]
        cause: Cause,
    },
    /// An operator was given arguments or inputs that it cannot work with.
    #[error("{origin}: {reason}")]
    Invalid { origin: Origin, reason: String },
    /// Stored rows are missing or damaged. A scheduler computes them again, so an action returns
    /// this only when they are lost time after time.
    #[error(
        "{origin} keeps losing stored rows: {cause}; check the scratch disk and what cleans it"
    )]
    Lost { origin: Origin, shuffle: Option<u64>, maps: Vec<usize>, cause: String },
    /// A checkpoint was lost. It has no lineage to compute it from.
    #[error("the checkpoint of {origin} lost partition {partition}; build the RDD again")]
    CheckpointLost { origin: Origin, partition: usize },
    /// A lost map output came out differently the second time, so it cannot be used.
    #[error(
        "partition {partition} of the input to {origin} was lost, and came out differently when \
         computed again; make the closures before it deterministic, or build the RDD again"
    )]
    NotRepeatable { origin: Origin, partition: usize },
    /// An action was called inside a task.
    #[error("{origin} was called inside a task; run it before the job, and pass its result in")]
    NestedAction { origin: Origin },
    /// The executor runs tasks in other processes, and this operator cannot go there.
    #[error("{origin} cannot be sent to another process: {reason}")]
    NotShippable { origin: Origin, reason: String },
    /// The executor could not run a task.
    #[error("the executor failed: {0}")]
    Executor(String),
    /// A setting has a bad value.
    #[error("bad setting {name}: {reason}")]
    Setting { name: String, reason: String },
    /// The job was cancelled.
    #[error("the job was cancelled")]
    Cancelled,
}

impl Error {
    /// Sorts an error from the work of `origin` into its kind. An `Error` stays as it is.
    pub fn of(origin: &Origin, partition: Option<usize>, error: impl Into<BoxError>) -> Self {
        let (origin, error) = (origin.clone(), error.into());
        if let Some(error) = error.downcast_ref::<Self>() {
            return error.clone();
        }
        match error.downcast_ref() {
            None => Self::Failed { origin, partition, cause: Cause(error.into()) },
            Some(StorageError::Cancelled) => Self::Cancelled,
            Some(StorageError::Lost { shuffle, maps, cause }) => {
                Self::Lost { origin, shuffle: *shuffle, maps: maps.clone(), cause: cause.clone() }
            }
            Some(_) => Self::Storage { origin, partition, cause: Cause(error.into()) },
        }
    }

    pub(crate) fn panic(
        origin: &Origin,
        partition: Option<usize>,
        payload: &(dyn Any + Send),
    ) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Self::Panic {
            origin: origin.clone(),
            partition,
            message: text.unwrap_or("(no message)").into(),
        }
    }

    pub(crate) fn zero_partitions() -> Self {
        Self::invalid("rows cannot be placed in zero partitions")
    }

    /// Blames the current operator's arguments.
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid { origin: Origin::here("operator"), reason: reason.into() }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

struct InPartition(Option<usize>);

impl fmt::Display for InPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |partition| write!(f, " in partition {partition}"))
    }
}

/// The error behind an [`Error`]. From another process, only its message arrives.
#[derive(Clone)]
pub struct Cause(Arc<dyn std::error::Error + Send + Sync>);

impl Deref for Cause {
    type Target = dyn std::error::Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_string().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Cause {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|message| Self(BoxError::from(message).into()))
    }
}
