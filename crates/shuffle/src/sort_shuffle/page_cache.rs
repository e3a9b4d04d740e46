//! Decides which spill files go through the system's page cache.
//!
//! The cache is the quickest place for files that fit in it. The others reach the disk in any case,
//! and passing them through it takes about as much of the processor as the operators do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::StoreSpec;

/// Each shuffle has a share, so that old ones keep no room from the next. All cached rows have one
/// between them, and so have all overflows.
#[derive(Default)]
pub struct PageCache {
    bytes_each: Mutex<Option<u64>>,
    cached_rows: Share,
    overflows: Share,
}

/// Counts the bytes of some files that went through the page cache, while they exist.
#[derive(Clone, Default)]
pub struct Share(Arc<AtomicU64>);

impl PageCache {
    pub fn set_share(&self, bytes: u64) {
        *self.bytes_each.lock() = Some(bytes);
    }

    pub fn share_for(&self, spec: &StoreSpec) -> Share {
        match spec.shuffle {
            Some(_) => Share::default(),
            None if spec.is_overflow() => self.overflows.clone(),
            None => self.cached_rows.clone(),
        }
    }

    pub fn has_room_in(&self, share: &Share) -> bool {
        let chosen = *self.bytes_each.lock();
        share.0.load(Relaxed) < chosen.unwrap_or_else(usual_share)
    }
}

impl Share {
    pub fn take(&self, bytes: u64) {
        self.0.fetch_add(bytes, Relaxed);
    }

    pub fn give_back(&self, bytes: u64) {
        self.0.fetch_sub(bytes, Relaxed);
    }
}

/// Linux by default lets only a fifth of the memory wait to be written. So with this share, nothing
/// goes to the disk that the system would have kept from it.
fn usual_share() -> u64 {
    crate::usable_memory().map_or(u64::MAX, |bytes| bytes as u64 / 4)
}
