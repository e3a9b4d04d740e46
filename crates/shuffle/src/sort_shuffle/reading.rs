//! What the file cursors of one reader share: the buckets to read, and the memory to do it in.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::scratch::ScratchFile;
use crate::StoreSpec;

/// The most that a cursor maps at once. Unmapping is what releases the pages that it has read.
const LARGEST_WINDOW: u64 = 256 << 10;
const MOST_FETCHED_AHEAD: u64 = 2 << 20;
/// A reader that needs less of a file leaves it to the system, whose reading ahead then serves the
/// readers of the next buckets too.
const LEAST_WORTH_FETCHING: u64 = 32 << 10;

pub struct Reading {
    /// Goes into errors.
    pub shuffle: Option<u64>,
    pub buckets: Range<usize>,
    all_buckets: usize,
    pub window_bytes: u64,
    /// What is left of the memory in which cursors keep their frames while others have their turn.
    pub room: Cell<usize>,
    /// The bytes that were asked of the disk, and that no cursor has come to yet.
    pub fetched_ahead: Cell<u64>,
    enough_ahead: u64,
}

impl Reading {
    pub fn new(spec: &StoreSpec, buckets: Range<usize>, task_share: usize) -> Rc<Self> {
        let sixteenth = task_share as u64 / 16;
        // A sort merges many such runs at once, so each gets only one window ahead.
        let is_run = spec.is_overflow() && spec.buckets == 1;
        Rc::new(Self {
            shuffle: spec.shuffle,
            buckets,
            all_buckets: spec.buckets,
            window_bytes: LARGEST_WINDOW.min(sixteenth),
            room: Cell::new(task_share / 8),
            fetched_ahead: Cell::new(0),
            enough_ahead: if is_run { 1 } else { MOST_FETCHED_AHEAD.min(sixteenth) },
        })
    }

    pub fn should_fetch(&self, file: &ScratchFile) -> bool {
        file.is_direct()
            && file.len() * self.buckets.len() as u64
                >= LEAST_WORTH_FETCHING * self.all_buckets as u64
    }

    pub fn has_fetched_enough(&self) -> bool {
        self.fetched_ahead.get() >= self.enough_ahead
    }
}
