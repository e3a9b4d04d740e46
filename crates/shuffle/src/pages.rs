//! Memory for stored blocks, straight from the system.
//!
//! An allocator keeps what each thread has freed for that thread, so with many threads it holds
//! several times what is in use. Pages pass between threads, or go back to the system. They are also
//! large enough to be huge pages, which are several times cheaper to touch for the first time.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};

use crate::Reservation;

pub const PAGE_BYTES: usize = 2 << 20;

/// A new page, unless the system refuses one.
pub fn map_page() -> Option<MmapMut> {
    let memory = MmapMut::map_anon(PAGE_BYTES).ok()?;
    // Only a hint, which a kernel without huge pages refuses.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Some(memory)
}

/// Counted against the budget until its last extent is dropped.
struct Page {
    /// `None` only while the page is being dropped.
    memory: Option<MmapRaw>,
    reservation: Reservation,
}

/// Some bytes of a page, which no other extent covers.
pub struct Extent {
    page: Arc<Page>,
    bytes: Range<usize>,
}

impl Extent {
    /// A whole page, `idle` or new, with anything in it. `None` if the system refuses.
    pub fn of_page(idle: Option<MmapRaw>, reservation: Reservation) -> Option<Self> {
        let memory = idle.or_else(|| map_page().map(MmapRaw::from))?;
        let bytes = 0..memory.len();
        Some(Self { page: Arc::new(Page { memory: Some(memory), reservation }), bytes })
    }

    /// Takes the first `len` bytes away from this extent.
    pub fn split_front(&mut self, len: usize) -> Self {
        assert!(len <= self.bytes.len());
        let front = self.bytes.start..self.bytes.start + len;
        self.bytes.start = front.end;
        Self { page: self.page.clone(), bytes: front }
    }

    fn as_ptr(&self) -> *mut [u8] {
        let page = self.page.memory.as_ref().expect("a page has memory").as_mut_ptr();
        std::ptr::slice_from_raw_parts_mut(page.wrapping_add(self.bytes.start), self.bytes.len())
    }
}

#[allow(unsafe_code)]
impl Deref for Extent {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes lie in an anonymous mapping, so they are initialised. `page` keeps it
        // alive, and `split_front` gives each byte to one extent only.
        unsafe { &*self.as_ptr() }
    }
}

#[allow(unsafe_code)]
impl DerefMut for Extent {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and this extent is borrowed exclusively.
        unsafe { &mut *self.as_ptr() }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.reservation.budget().keep_idle(memory);
        }
    }
}
