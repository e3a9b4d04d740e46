//! Finds memory for a store's runs: the heap while the store is small, then pages.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::run::{Run, RunId};
use crate::pages::{Extent, PAGE_BYTES};
use crate::{Block, MemoryBudget, Reservation, Result};

/// In a smaller pool, pages that are only partly filled would take too much of it.
const FEWEST_PAGES: usize = 16;
/// A larger block would leave too much of the page before it unused.
const LARGEST_PAGED_BLOCK: usize = PAGE_BYTES / 8;

pub struct Room {
    budget: MemoryBudget,
    may_spill_others: bool,
    bytes_seen: AtomicUsize,
    /// The unused ends of pages, each with the attempt that is filling it, if one still is. Maps spill
    /// apart, so a page that they shared would be freed by neither.
    unused: Mutex<Vec<(Option<u32>, Extent)>>,
}

impl Room {
    pub fn new(budget: MemoryBudget, may_spill_others: bool) -> Self {
        Self { budget, may_spill_others, bytes_seen: AtomicUsize::new(0), unused: Mutex::default() }
    }

    /// A run of as many of the first `blocks` as fit in one place, which it takes off the list.
    pub fn make_run(&self, id: RunId, blocks: &mut &[Block<'_>]) -> Result<Run> {
        let all_bytes = bytes_of(blocks);
        let is_large = self.bytes_seen.fetch_add(all_bytes, Relaxed) + all_bytes >= PAGE_BYTES / 2
            && self.budget.pool() >= FEWEST_PAGES * PAGE_BYTES;
        let first_bytes = blocks[0].bytes.len();
        let (count, extent) = match is_large {
            true if first_bytes <= LARGEST_PAGED_BLOCK => self.extent_for(id.attempt, blocks)?,
            true => (1, None),
            false => (blocks.len(), None),
        };
        let taken = blocks.split_off(..count).expect("no more blocks than there are");
        let on_heap = if extent.is_some() { 0 } else { bytes_of(taken) };
        Ok(Run::new(id, taken, extent, self.reserve(Run::overhead(count) + on_heap)?))
    }

    /// Lets go of the pages that are partly filled, so that they are freed with their runs.
    pub fn close_pages(&self) {
        self.unused.lock().clear();
    }

    /// Leaves the rest of a finished attempt's page to the next.
    pub fn pass_on_page(&self, attempt: u32) {
        for (owner, _) in self.unused.lock().iter_mut() {
            owner.take_if(|owner| *owner == attempt);
        }
    }

    fn take_unused(&self, attempt: u32) -> Option<Extent> {
        let mut unused = self.unused.lock();
        let owned_by = |owner| unused.iter().position(|it| it.0 == owner);
        let at = owned_by(Some(attempt)).or_else(|| owned_by(None))?;
        Some(unused.swap_remove(at).1)
    }

    fn extent_for(&self, attempt: u32, blocks: &[Block<'_>]) -> Result<(usize, Option<Extent>)> {
        let unused = self.take_unused(attempt);
        let page = match unused.filter(|unused| unused.len() >= blocks[0].bytes.len()) {
            Some(unused) => Some(unused),
            None => self.budget.page(|bytes| self.reserve(bytes))?,
        };
        let Some(mut page) = page else { return Ok((blocks.len(), None)) };
        let mut bytes = 0;
        let fits = |block: &&Block<'_>| {
            bytes += block.bytes.len();
            bytes <= page.len()
        };
        let count = blocks.iter().take_while(fits).count();
        let extent = page.split_front(bytes_of(&blocks[..count]));
        self.unused.lock().push((Some(attempt), page));
        Ok((count, Some(extent)))
    }

    fn reserve(&self, bytes: usize) -> Result<Reservation> {
        if self.may_spill_others {
            self.budget.reserve(bytes)
        } else {
            Ok(self.budget.overdraw(bytes))
        }
    }
}

fn bytes_of(blocks: &[Block<'_>]) -> usize {
    blocks.iter().map(|block| block.bytes.len()).sum()
}
