//! Hints that let cache misses overlap with work. They do nothing on other processors than x86-64.

use hashbrown::HashTable;

/// Starts to load the memory `bytes` after `place`, which need not belong to anything.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn beyond<T>(place: *const T, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, which takes any address and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(place.wrapping_byte_add(bytes).cast(), _MM_HINT_T0);
    }
}

/// Starts to load the entry that `hash` probably names.
#[inline(always)]
pub fn entry<T>(table: &HashTable<T>, hash: u64) {
    if cfg!(target_arch = "x86_64")
        && let Some(entry) = table.find(hash, |_| true)
    {
        beyond(entry, 0);
    }
}
