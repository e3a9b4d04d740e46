//! Keeps spill files to a share of the system's page cache.
//!
//! The newest files stay warm, since an operator's overflow is read back and removed within moments.
//! Older ones go cold: their pages are given up, fetched again just before they are read, and given
//! up after. Left alone, the system would keep what was just read in place of what is still to be.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use system::fetch;
pub use system::give_up;

/// Asked to give up pages that are not on the disk yet, Linux only starts to write them. So it is
/// asked again once this many more files have gone cold.
const COOLING_FILES: usize = 8;
/// Less is left to the system, whose reading ahead then serves several readers at once.
const SMALLEST_FETCH: u64 = 32 << 10;
/// About two sections of a file: the one being read, and the next.
const LARGEST_FETCH: u64 = 3 << 20;

/// Which files are warm. They are known by numbers that grow with time.
#[derive(Default)]
pub struct PageCache {
    warm: Mutex<Warm>,
    first_warm: AtomicU64,
}

#[derive(Default)]
struct Warm {
    sizes: BTreeMap<u64, u64>,
    bytes: u64,
    cooling: VecDeque<(u64, u64)>,
    /// Unless it was set, this is found at the first spill.
    share: Option<u64>,
}

impl PageCache {
    pub fn set_share(&self, bytes: u64) {
        self.warm.lock().share = Some(bytes);
    }

    /// Counts a finished file, and returns the numbers and sizes of those whose pages must go.
    pub fn admit(&self, number: u64, bytes: u64) -> Vec<(u64, u64)> {
        let (mut warm, mut cold) = (self.warm.lock(), Vec::new());
        let share = *warm.share.get_or_insert_with(usual_share);
        warm.sizes.insert(number, bytes);
        warm.bytes += bytes;
        while warm.bytes > share
            && let Some((number, bytes)) = warm.sizes.pop_first()
        {
            warm.bytes -= bytes;
            self.first_warm.fetch_max(number + 1, Relaxed);
            cold.push((number, bytes));
            warm.cooling.push_back((number, bytes));
            if warm.cooling.len() > COOLING_FILES {
                cold.extend(warm.cooling.pop_front());
            }
        }
        cold
    }

    pub fn forget(&self, number: u64) {
        let mut warm = self.warm.lock();
        warm.bytes -= warm.sizes.remove(&number).unwrap_or(0);
    }

    pub fn is_cold(&self, number: u64) -> bool {
        number < self.first_warm.load(Relaxed)
    }
}

/// Linux by default lets only a fifth of the memory wait to be written. So this share makes it write
/// nothing that it would have spared itself.
fn usual_share() -> u64 {
    let usable = crate::usable_memory().filter(|_| cfg!(target_os = "linux"));
    usable.map_or(u64::MAX, |bytes| bytes as u64 / 4)
}

/// The part of a cold file that was fetched for one reader.
#[derive(Default)]
pub struct Fetched(Range<u64>);

impl Fetched {
    /// Gives up what lies before `unread`, and fetches the start of that.
    pub fn move_to(&mut self, file: &Path, unread: Range<u64>) {
        if unread.end >= unread.start + SMALLEST_FETCH {
            let (start, end) = (unread.start, unread.end.min(unread.start + LARGEST_FETCH));
            give_up(file, self.0.start..start.min(self.0.end));
            fetch(file, start.max(self.0.end)..end);
            self.0 = start..end;
        }
    }

    pub fn give_up(&self, file: &Path) {
        give_up(file, self.0.clone());
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::num::NonZeroU64;
    use std::ops::Range;
    use std::path::Path;

    use rustix::fs::{Advice, fadvise};

    /// Linux cuts one request down to what the disk takes at a time.
    const FETCH_STEP: u64 = 256 << 10;

    pub fn fetch(file: &Path, place: Range<u64>) {
        advise(file, place, FETCH_STEP, Advice::WillNeed);
    }

    pub fn give_up(file: &Path, place: Range<u64>) {
        advise(file, place, u64::MAX, Advice::DontNeed);
    }

    /// Only speed depends on advice, so a failure is left for a reader to find.
    fn advise(path: &Path, place: Range<u64>, step: u64, advice: Advice) {
        if !place.is_empty()
            && let Ok(file) = File::open(path)
        {
            for start in place.clone().step_by(step as usize) {
                let _ = fadvise(&file, start, NonZeroU64::new(step.min(place.end - start)), advice);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn fetch(_: &std::path::Path, _: std::ops::Range<u64>) {}
    pub fn give_up(_: &std::path::Path, _: std::ops::Range<u64>) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_files_go_cold_and_removed_ones_make_room() {
        let cache = PageCache::default();
        cache.set_share(100);
        assert!([1, 0, 2].iter().all(|&number| cache.admit(number, 30).is_empty()));
        assert_eq!(cache.admit(3, 50), [(0, 30), (1, 30)]);
        assert_eq!([0, 1, 2, 3].map(|number| cache.is_cold(number)), [true, true, false, false]);
        cache.forget(0);
        cache.forget(3);
        assert_eq!(cache.admit(4, 70), []);
        assert_eq!(cache.admit(5, 1), [(2, 30)]);
    }

    #[test]
    fn a_cold_file_is_given_up_a_second_time() {
        let cache = PageCache::default();
        cache.set_share(0);
        let last = COOLING_FILES as u64;
        assert!((0..last).all(|number| cache.admit(number, 5) == [(number, 5)]));
        assert_eq!(cache.admit(last, 7), [(last, 7), (0, 5)]);
    }
}
