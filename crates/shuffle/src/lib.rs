#![doc = include_str!("../README.md")]

mod backend;
mod batches;
mod blocks;
mod budget;
mod cache;
mod codec;
pub mod conformance;
mod error;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod machine;
mod ops;
mod pages;
mod pieces;
mod prefetch;
pub mod route;
mod row;
mod shuffle;
mod sort_shuffle;
mod spill_ahead;
mod stored;
mod usage;
mod workspace;

pub use backend::{Block, BlockReader, BlockStore, BlockWriter, ShuffleBackend, StoreSpec};
pub use batches::{BATCH_ROWS, BatchSource, Batches, Emitter, Paced};
pub use budget::{MemoryBudget, Reservation, Spillable};
pub use cache::{CachedRows, StorageLevel};
pub use codec::{Codec, weigh};
pub use error::{BoxError, Error, Result};
pub use machine::usable_memory;
pub use ops::combine::{Aggregator, combine, combine_early};
pub use ops::group::{Group, group, group_into_vecs};
pub use ops::join::{JoinKind, join};
pub use ops::sort::{ByKey, Order, Ranges, sort};
pub use pieces::Pieces;
pub use row::{Data, Key, SortKey};
pub use shuffle::{Layout, MapOutput, Shuffle};
pub use sort_shuffle::{ScratchUsage, SortShuffle};
pub use usage::Usage;
pub use workspace::{Cancellation, Workspace};
