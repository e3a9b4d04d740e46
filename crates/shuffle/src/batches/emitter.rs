use std::mem::needs_drop;

const SMALL_ROW_BYTES: usize = 32;

/// Takes the rows that a closure makes, and appends them to a batch.
//
// A loop of `Vec::push` stores the length for each row, and loads it again with the address and the
// capacity. This keeps all three in registers, and gives the length to the vector at the end.
pub struct Emitter<'a, T> {
    rows: &'a mut Vec<T>,
    /// The rows that are written: no fewer than the vector knows of, and within its capacity.
    len: usize,
    /// Those of `rows`, since it last grew.
    start: *mut T,
    capacity: usize,
}

#[allow(unsafe_code)]
impl<'a, T> Emitter<'a, T> {
    #[inline(always)]
    pub(crate) fn new(rows: &'a mut Vec<T>) -> Self {
        Self { len: rows.len(), start: rows.as_mut_ptr(), capacity: rows.capacity(), rows }
    }

    /// Emits one row.
    #[inline(always)]
    pub fn push(&mut self, row: T) {
        self.write_next(row);
        self.len += 1;
    }

    /// Emits several rows.
    #[inline(always)]
    pub fn extend(&mut self, rows: impl IntoIterator<Item = T>) {
        rows.into_iter().for_each(|row| self.push(row));
    }

    #[inline(always)]
    pub(crate) fn push_if(&mut self, row: T, is_wanted: bool) {
        // Writing a small row in vain is cheaper than a branch that may be mispredicted.
        if is_wanted || (!needs_drop::<T>() && size_of::<T>() <= SMALL_ROW_BYTES) {
            self.write_next(row);
            self.len += usize::from(is_wanted);
        }
    }

    /// The rows in the batch, with those from before.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn write_next(&mut self, row: T) {
        if self.len == self.capacity {
            self.settle();
            self.rows.reserve(1);
            (self.start, self.capacity) = (self.rows.as_mut_ptr(), self.rows.capacity());
        }
        // SAFETY: only `reserve` above moves the vector, so `start` is its address. `len` is below
        // the capacity, and no row that counts lies there.
        unsafe { self.start.add(self.len).write(row) }
    }

    #[inline(always)]
    fn settle(&mut self) {
        // SAFETY: `len` grows only by one, after `write_next` has filled that place.
        unsafe { self.rows.set_len(self.len) }
    }
}

impl<T> Drop for Emitter<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.settle();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::rc::Rc;

    use super::*;

    #[test]
    fn rows_are_kept_across_growth_and_a_panic_and_are_dropped_once() {
        let owner = Rc::new(());
        let mut rows = vec![(0, owner.clone())];
        let emit = AssertUnwindSafe(|| {
            let mut out = Emitter::new(&mut rows);
            (1..100).for_each(|n| out.push_if((n, owner.clone()), n % 2 == 0));
            panic!("a closure fails");
        });
        assert!(catch_unwind(emit).is_err());
        assert!(rows.iter().map(|row| row.0).eq((0..100).step_by(2)));
        assert_eq!(Rc::strong_count(&owner), 51);
    }
}
