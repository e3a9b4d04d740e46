//! Counts what the work on one thread moves and holds. Nothing here is shared between threads.

mod counted_store;

use std::cell::Cell;

use serde::{Deserialize, Serialize};

pub(crate) use counted_store::CountedStore;

/// What some work moved and held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Rows read from shuffles.
    pub shuffle_rows_read: u64,
    /// Their encoded size, before compression.
    pub shuffle_bytes_read: u64,
    /// Rows written to a shuffle, after any combining.
    pub shuffle_rows_written: u64,
    /// Their encoded size, before compression.
    pub shuffle_bytes_written: u64,
    /// Bytes written to spill files, after compression. The rows may be another task's, spilled to
    /// make room.
    pub spilled_bytes: u64,
    /// An estimate of the most that tables and buffers held at once. Stored blocks are not in it.
    pub peak_memory: u64,
}

thread_local! {
    static USAGE: Cell<Usage> = Cell::default();
    static HELD: Cell<usize> = const { Cell::new(0) };
}

impl Usage {
    /// Runs `work`, and counts what it does on this thread.
    pub fn measure<R>(work: impl FnOnce() -> R) -> (R, Self) {
        let (outer, outer_held) = (USAGE.take(), HELD.take());
        let result = work();
        HELD.set(outer_held);
        (result, USAGE.replace(outer))
    }

    /// Adds the counts of other work, and keeps the higher of the two peaks.
    pub fn add(&mut self, other: &Self) {
        self.shuffle_rows_read += other.shuffle_rows_read;
        self.shuffle_bytes_read += other.shuffle_bytes_read;
        self.shuffle_rows_written += other.shuffle_rows_written;
        self.shuffle_bytes_written += other.shuffle_bytes_written;
        self.spilled_bytes += other.spilled_bytes;
        self.peak_memory = self.peak_memory.max(other.peak_memory);
    }

    pub(crate) fn count(change: impl FnOnce(&mut Self)) {
        let mut usage = USAGE.get();
        change(&mut usage);
        USAGE.set(usage);
    }
}

/// The size of one table or buffer, which counts towards [`Usage::peak_memory`] until it is dropped.
#[derive(Default)]
pub(crate) struct Gauge(usize);

impl Gauge {
    /// Records the size, and returns it.
    pub fn set(&mut self, bytes: usize) -> usize {
        let held = HELD.get().saturating_sub(std::mem::replace(&mut self.0, bytes)) + bytes;
        HELD.set(held);
        Usage::count(|usage| usage.peak_memory = usage.peak_memory.max(held as u64));
        bytes
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        HELD.set(HELD.get().saturating_sub(self.0));
    }
}
