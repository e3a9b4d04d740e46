//! Keeps glibc's free memory from carrying the process past its budget.
//!
//! glibc has a heap for each thread, and by itself gives back only the end of one. With many threads
//! and rows of mixed sizes, the holes grow to several times what is in use.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// A process may be past its budget because of the program's own data. So a trim must be earned by
/// this much growth, or by a sixteenth of the budget.
const LEAST_GROWTH: usize = 8 << 20;

struct LastLook {
    time: Instant,
    /// The least that was resident since the last trim.
    least: usize,
}

static LAST_LOOK: Mutex<Option<LastLook>> = Mutex::new(None);

/// Gives the pages of the heap's holes back to the system, if the process has grown past `budget`.
pub fn trim_if_past(budget: usize) {
    let Some(mut last) = LAST_LOOK.try_lock() else { return };
    if last.as_ref().is_some_and(|last| last.time.elapsed() < SHORTEST_PAUSE) {
        return;
    }
    let resident = resident_bytes();
    let mut least = last.as_ref().map_or(0, |last| last.least.min(resident));
    if resident > budget.max(least + LEAST_GROWTH.max(budget / 16)) {
        #[allow(unsafe_code)]
        // SAFETY: this takes the allocator's own locks, and touches only memory that is free.
        unsafe {
            libc::malloc_trim(0)
        };
        least = resident_bytes();
    }
    *last = Some(LastLook { time: Instant::now(), least });
}

/// 0 where `/proc` is not mounted.
fn resident_bytes() -> usize {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok());
    pages.unwrap_or(0) * rustix::param::page_size()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_go_back_to_the_system_only_past_the_budget() {
        const HOLE: usize = 64 << 10;
        let (holes, _kept): (Vec<_>, Vec<_>) =
            (0..2000).map(|_| (vec![1u8; HOLE], vec![1u8; 2000])).unzip();
        drop(holes);
        let before = resident_bytes();
        let has_shrunk_under = |budget| {
            std::thread::sleep(SHORTEST_PAUSE);
            trim_if_past(budget);
            resident_bytes() < before - 1000 * HOLE
        };
        assert!(!has_shrunk_under(2 * before) && has_shrunk_under(before / 2));
    }
}
