//! Decides which spill files go through the system's page cache.
//!
//! The cache is the quickest place for files that fit in it. The others reach the disk in any case,
//! and passing them through it takes about as much of the processor as the operators do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use crate::StoreSpec;

/// In bytes a second. On a disk that writes faster, the cache costs more than the reads that it spares.
const FAST_DISK: u64 = 500 << 20;

/// Each shuffle has a share, so that old ones keep no room from the next. All cached rows have one
/// between them, and so have all overflows.
#[derive(Default)]
pub struct PageCache {
    bytes_each: Mutex<Option<u64>>,
    cached_rows: Share,
    overflows: Share,
    /// The best that a file has had, in bytes a second, or 0 before the first.
    disk_speed: AtomicU64,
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

    /// Whether the next file should go through the cache. A store that is likely to outgrow its share
    /// does not wait until it has, unless the disk has proved slow.
    pub fn takes(&self, share: &Share, likely_bytes: u64) -> bool {
        let bytes_each = self.bytes_each.lock().unwrap_or_else(usual_share);
        let is_disk_slow = (1..FAST_DISK).contains(&self.disk_speed.load(Relaxed));
        share.0.load(Relaxed) < bytes_each && (likely_bytes <= bytes_each || is_disk_slow)
    }

    pub fn note_direct_write(&self, bytes: u64, time: Duration) {
        self.disk_speed.fetch_max((bytes as f64 / time.as_secs_f64()) as u64, Relaxed);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_will_outgrow_its_share_still_uses_it_on_a_slow_disk() {
        let (cache, share) = (PageCache::default(), Share::default());
        cache.set_share(100);
        let takes = || [100, 101].map(|likely_bytes| cache.takes(&share, likely_bytes));
        assert_eq!(takes(), [true, false]);
        cache.note_direct_write(FAST_DISK, Duration::from_secs(4));
        assert_eq!(takes(), [true, true]);
        cache.note_direct_write(FAST_DISK, Duration::from_millis(900));
        cache.note_direct_write(FAST_DISK, Duration::from_secs(4));
        assert_eq!(takes(), [true, false]);
        share.take(100);
        assert_eq!(takes(), [false, false]);
    }
}
