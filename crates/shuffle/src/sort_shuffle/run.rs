//! The blocks of one `write` call, in memory.

use std::ops::Range;
use std::sync::Arc;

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
    bytes: Vec<u8>,
    /// Each block's bucket and end. Empty buckets take no room.
    index: Vec<(u32, usize)>,
    reservation: Reservation,
}

impl Run {
    /// The memory that a run of these blocks takes.
    pub fn footprint(blocks: &[Block<'_>]) -> usize {
        let each = |block: &Block<'_>| block.bytes.len() + size_of::<(u32, usize)>();
        size_of::<Self>() + blocks.iter().map(each).sum::<usize>()
    }

    pub fn new(id: RunId, blocks: &[Block<'_>], reservation: Reservation) -> Self {
        let mut bytes = Vec::with_capacity(blocks.iter().map(|block| block.bytes.len()).sum());
        let append = |block: &Block<'_>| {
            bytes.extend_from_slice(block.bytes);
            (block.bucket as u32, bytes.len())
        };
        let index = blocks.iter().map(append).collect();
        Self { id, bytes, index, reservation }
    }

    pub fn reserved(&self) -> usize {
        self.reservation.bytes()
    }

    /// A cursor on the first block of `buckets`, if there is one.
    pub fn cursor(self: &Arc<Self>, buckets: &Range<usize>) -> Option<RunCursor> {
        let at = self.index.partition_point(|entry| (entry.0 as usize) < buckets.start);
        let has_blocks = self.index.get(at).is_some_and(|entry| (entry.0 as usize) < buckets.end);
        has_blocks.then(|| RunCursor { run: self.clone(), at })
    }
}

pub struct RunCursor {
    run: Arc<Run>,
    at: usize,
}

impl RunCursor {
    pub fn position(&self) -> Option<Position> {
        self.run.index.get(self.at).map(|entry| (entry.0 as usize, self.run.id))
    }

    pub fn block(&self) -> &[u8] {
        let index = &self.run.index;
        let start = self.at.checked_sub(1).map_or(0, |before| index[before].1);
        &self.run.bytes[start..index[self.at].1]
    }

    pub fn step(&mut self) {
        self.at += 1;
    }
}
