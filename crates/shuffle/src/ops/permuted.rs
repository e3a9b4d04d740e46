use std::mem::needs_drop;

use crate::{BatchSource, BoxError, prefetch};

/// Rows are fetched from all over, so each is asked for this many rows before its turn.
const GATHER_AHEAD: usize = 24;

/// Rows that are taken in another order than they lie in.
pub struct Permuted<T> {
    rows: Rows<T>,
    order: Vec<u32>,
    taken: usize,
}

enum Rows<T> {
    /// Rows that own nothing are copied, which leaves no gap to mark.
    Plain(Vec<T>),
    Owning(Vec<Option<T>>),
}

impl<T: Clone> Permuted<T> {
    /// `order` has each row's number once.
    pub fn new(rows: Vec<T>, order: Vec<u32>) -> Self {
        let rows = match needs_drop::<T>() {
            true => Rows::Owning(rows.into_iter().map(Some).collect()),
            false => Rows::Plain(rows),
        };
        Self { rows, order, taken: 0 }
    }

    /// Appends the next `count` rows.
    #[inline]
    pub fn take(&mut self, count: usize, out: &mut Vec<T>) {
        let order = &self.order[self.taken..];
        match &mut self.rows {
            Rows::Plain(rows) => gather(rows, order, count, out, |row| row.clone()),
            Rows::Owning(rows) => {
                gather(rows, order, count, out, |row| row.take().expect("a row has one turn"));
            }
        }
        self.taken += count;
    }
}

impl<T: Clone> BatchSource<T> for Permuted<T> {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        let left = self.order.len() - self.taken;
        self.take(max.min(left), out);
        Ok(left > 0)
    }
}

#[inline(always)]
fn gather<R, T>(
    rows: &mut [R],
    order: &[u32],
    count: usize,
    out: &mut Vec<T>,
    take: impl Fn(&mut R) -> T,
) {
    out.extend(order[..count].iter().enumerate().map(|(at, &number)| {
        if let Some(&later) = order.get(at + GATHER_AHEAD) {
            prefetch::beyond(rows.as_ptr(), later as usize * size_of::<R>());
        }
        take(&mut rows[number as usize])
    }));
}
