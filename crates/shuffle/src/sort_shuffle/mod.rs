//! The default backend. `crates/shuffle/DESIGN.md` explains it.

mod contents;
mod direct;
mod fetch;
mod file_cursor;
mod file_part;
mod file_writer;
mod frame;
mod page_cache;
mod read_ahead;
mod reader;
mod reading;
mod room;
mod run;
mod scratch;
mod spill_file;
mod store;
mod window;

use std::path::Path;
use std::sync::Arc;

pub use scratch::ScratchUsage;

use crate::{BlockStore, MemoryBudget, Result, ShuffleBackend, StoreSpec};
use scratch::Scratch;

/// The default backend. Blocks stay in memory while the budget lasts. Beyond it they go in bucket
/// order, lz4-compressed and checksummed, into spill files that are read through memory maps.
/// Files that would overflow the page cache go [past it](Self::with_page_cache).
#[derive(Clone)]
pub struct SortShuffle {
    budget: MemoryBudget,
    scratch: Arc<Scratch>,
}

impl SortShuffle {
    /// A backend that spills to `folders` in turn.
    ///
    /// It makes a folder of its own in each, which only this user can read and which goes when the
    /// backend and its stores are dropped. It also removes those that killed processes left.
    pub fn new(budget: MemoryBudget, folders: &[impl AsRef<Path>]) -> Result<Self> {
        let folders: Vec<_> = folders.iter().map(AsRef::as_ref).collect();
        Ok(Self { budget, scratch: Arc::new(Scratch::new(&folders)?) })
    }

    /// Fails a spill that would take the files past `bytes` in all.
    pub fn with_spill_limit(self, bytes: u64) -> Self {
        self.scratch.set_limit(bytes);
        self
    }

    /// Lets up to `bytes` of each shuffle's files go through the page cache. The rest go straight
    /// to the disk and back. Cached rows, all together, count as one shuffle, and so do overflows.
    ///
    /// The default is a quarter of the [usable memory](crate::usable_memory). More may pay on a slow
    /// disk. Only Linux heeds this.
    pub fn with_page_cache(self, bytes: u64) -> Self {
        self.scratch.page_cache.set_share(bytes);
        self
    }

    /// How much disk the spill files take.
    pub fn scratch_usage(&self) -> ScratchUsage {
        self.scratch.usage()
    }
}

impl ShuffleBackend for SortShuffle {
    fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore> {
        store::Store::new(spec, self.budget.clone(), self.scratch.clone())
    }
}
