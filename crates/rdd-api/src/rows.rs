use std::vec;

use rdd_shuffle::Group;

use crate::{BATCH_ROWS, Batches, TaskContext};

/// An owned iterator over the rows of a partition or the values of a group.
///
/// If the input fails, the iterator unwinds out of your closure rather than end early, and the
/// task fails with the input's error.
pub struct Rows<T> {
    batch: vec::IntoIter<T>,
    input: Batches<T>,
    /// Starts small, since the reader may want only a few rows.
    max: usize,
    task: TaskContext,
}

impl<T: 'static> Rows<T> {
    pub(crate) fn new(input: Batches<T>, task: &TaskContext) -> Self {
        Self { batch: vec::IntoIter::default(), input, max: 16, task: task.clone() }
    }

    pub(crate) fn of_group(values: Group<T>, task: &TaskContext) -> Self {
        match values {
            Group::Loaded(values) => {
                Self { batch: values.into_iter(), ..Self::new(Batches::empty(), task) }
            }
            Group::Streamed(values) => Self::new(values, task),
        }
    }

    #[cold]
    #[inline(never)]
    fn refill(&mut self) -> bool {
        while self.batch.len() == 0 {
            match self.input.refill(&mut self.batch, self.max) {
                Ok(true) => self.max = BATCH_ROWS.min(self.max * 2),
                Ok(false) => return false,
                Err(error) => {
                    self.input = Batches::empty();
                    self.task.abort(error);
                    return false;
                }
            }
        }
        true
    }
}

impl<T: 'static> Iterator for Rows<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        if self.batch.len() == 0 {
            self.refill();
        }
        self.batch.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.batch.len(), None)
    }

    fn fold<B, F: FnMut(B, T) -> B>(mut self, mut folded: B, mut f: F) -> B {
        while self.refill() {
            let mut batch = std::mem::take(&mut self.batch);
            folded = batch.by_ref().fold(folded, &mut f);
            self.batch = batch;
        }
        folded
    }
}
