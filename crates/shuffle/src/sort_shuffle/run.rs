//! Blocks of one `write` call, in memory.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use crate::pages::Extent;
use crate::{Block, Reservation};

/// Where a run comes from. The derived order is the order of reading within a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId {
    pub map: usize,
    /// Unique in a store.
    pub attempt: u32,
    pub sequence: u32,
}

/// Where a block lies in the order of reading.
pub type Position = (usize, RunId);

pub struct Run {
    pub id: RunId,
    bytes: Bytes,
    /// Each block's bucket and end. Empty buckets take no room.
    index: Vec<(u32, usize)>,
    _reservation: Reservation,
}

enum Bytes {
    Heap(Vec<u8>),
    Paged(Extent),
}

impl Run {
    /// The memory that a run of these blocks takes beside their bytes.
    pub fn overhead(blocks: usize) -> usize {
        size_of::<Self>() + blocks * size_of::<(u32, usize)>()
    }

    /// Copies the blocks into `extent`, which has just their size, or else onto the heap.
    pub fn new(
        id: RunId,
        blocks: &[Block<'_>],
        extent: Option<Extent>,
        reservation: Reservation,
    ) -> Self {
        let mut end = 0;
        let entry = |block: &Block<'_>| {
            end += block.bytes.len();
            (block.bucket as u32, end)
        };
        let index: Vec<_> = blocks.iter().map(entry).collect();
        let mut bytes = extent.map_or_else(|| Bytes::Heap(vec![0; end]), Bytes::Paged);
        for (block, (_, end)) in blocks.iter().zip(&index) {
            bytes[end - block.bytes.len()..*end].copy_from_slice(block.bytes);
        }
        Self { id, bytes, index, _reservation: reservation }
    }

    pub fn footprint(&self) -> usize {
        Self::overhead(self.index.len()) + self.bytes.len()
    }

    /// A cursor on the first block of `buckets`, if there is one.
    pub fn cursor(self: &Arc<Self>, buckets: &Range<usize>) -> Option<RunCursor> {
        let first_from = |bucket| self.index.partition_point(|entry| (entry.0 as usize) < bucket);
        let unread = first_from(buckets.start)..first_from(buckets.end);
        (!unread.is_empty()).then(|| RunCursor { run: self.clone(), unread })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Paged(bytes) => bytes,
        }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Paged(bytes) => bytes,
        }
    }
}

pub struct RunCursor {
    run: Arc<Run>,
    /// Places in the run's index, from the current block on.
    unread: Range<usize>,
}

impl RunCursor {
    pub fn position(&self) -> Option<Position> {
        self.run.index[self.unread.clone()].first().map(|entry| (entry.0 as usize, self.run.id))
    }

    pub fn block(&self) -> &[u8] {
        let (index, at) = (&self.run.index, self.unread.start);
        let start = at.checked_sub(1).map_or(0, |before| index[before].1);
        &self.run.bytes[start..index[at].1]
    }

    pub fn step(&mut self) {
        self.unread.start += 1;
    }
}
