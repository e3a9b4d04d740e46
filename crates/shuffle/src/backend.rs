use std::ops::Range;
use std::sync::Arc;

use crate::Result;

/// Keeps encoded rows between the tasks that write them and the tasks that read them.
///
/// A backend sees only bucket numbers and bytes. Layout, spilling, compression and indexing are its
/// own business. [`SortShuffle`](crate::SortShuffle) is the default.
pub trait ShuffleBackend: Send + Sync + 'static {
    /// An empty store. Dropping it, with its readers and writers, frees all that it holds.
    fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore>;
}

/// The shape and purpose of a [`BlockStore`].
#[derive(Clone, Copy, Debug)]
pub struct StoreSpec {
    /// The shuffle that this store serves, or `None` for a task's own overflow and for cached rows.
    pub shuffle: Option<u64>,
    /// The number of map outputs.
    pub maps: usize,
    /// The number of buckets.
    pub buckets: usize,
    /// Whether the blocks should go to disk even when there is memory for them.
    pub on_disk: bool,
}

impl StoreSpec {
    /// Whether the store is for rows that an operator sets aside, and reads back in the same task.
    pub(crate) fn is_overflow(&self) -> bool {
        self.shuffle.is_none() && !self.on_disk
    }
}

/// Some encoded rows of one bucket.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The bucket, below [`StoreSpec::buckets`].
    pub bucket: usize,
    /// The rows, opaque to a backend, and shorter than 4 GiB.
    pub bytes: &'a [u8],
}

/// The blocks of one shuffle.
pub trait BlockStore: Send + Sync {
    /// Starts an attempt at map output `map`. It has no effect unless it is committed.
    fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>>;

    /// The bytes committed to each of these buckets, before any compression. Row order follows
    /// from these sizes, so they must not depend on where the blocks are.
    fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>>;

    /// Reads the blocks of these buckets: by bucket, then by map, then as they were written.
    ///
    /// A map output that is missing or damaged is [`Error::Lost`](crate::Error::Lost), from this
    /// call or from the reader. It is never read as empty.
    fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>>;
}

/// One attempt at a map output.
pub trait BlockWriter {
    /// Takes blocks in ascending bucket order. Each call starts that order afresh.
    fn write(&mut self, blocks: &[Block<'_>]) -> Result<()>;

    /// Makes the output readable, in place of any earlier one of the same map. That one had the
    /// same rows, so a store may keep the bucket sizes that it had.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// A cursor over blocks, which come back exactly as they were written.
pub trait BlockReader {
    /// Moves to the next block, or the first. Returns `false` when there are no more.
    fn advance(&mut self) -> Result<bool>;

    /// The current block. Valid after `advance` has returned `true`.
    fn block(&self) -> &[u8];
}
