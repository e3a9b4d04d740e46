#![doc = include_str!("../README.md")]

mod compute;
mod context;
mod dependency;
mod error;
mod nodes;
mod ops;
mod origin;
mod plan;
mod rdd;
mod rows;
mod run;
pub mod settings;
mod shared;
pub mod ship;
mod shuffle_dependency;
mod storage;

pub use compute::Compute;
pub use context::{Context, Stopper};
pub use dependency::{Dependency, NarrowDependency};
pub use error::{Cause, Error, Result};
pub use ops::{Histogram, LocalIterator, Number, Stats};
pub use ordered_float::OrderedFloat;
pub use origin::{Operator, Origin};
pub use plan::ShuffleReason;
pub use rdd::{AnyRdd, Rdd};
pub use rdd_partitioner::{
    AnyPartitioner, Direction, HashPartitioner, IntoPartitioner, Partitioner, PartitionerRecipe,
    Partitioning, RangePartitioner,
};
pub use rdd_shuffle::{
    BATCH_ROWS, BatchSource, Batches, BoxError, Cancellation, Codec, Data, Emitter,
    Error as StorageError, Key, SortKey, StorageLevel, Usage, Workspace,
};
pub use rows::Rows;
pub use run::{
    Job, RddMetrics, Scheduler, Stage, Task, TaskContext, TaskMetrics, TaskOutput, TaskValue,
};
pub use shared::{Accumulator, Broadcast};
pub use ship::Recipe;
pub use shuffle_dependency::{Aggregation, Provenance, ShuffleDependency};
