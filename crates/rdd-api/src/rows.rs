use std::mem::take;
use std::vec;

use rdd_shuffle::Group;

use crate::{BATCH_ROWS, Batches, TaskContext};

/// An owned iterator over the rows of a partition or the values of a group.
///
/// If the input fails, the iterator unwinds out of your closure rather than end early, and the
/// task fails with the input's error.
pub struct Rows<T> {
    batch: vec::IntoIter<T>,
    /// Boxed, so that no call sees the address of `batch`, which can then stay in registers.
    later: Option<Box<Later<T>>>,
}

/// The rows after the current batch.
struct Later<T> {
    input: Batches<T>,
    /// Starts small, since the reader may want only a few rows.
    max: usize,
    task: TaskContext,
}

impl<T: 'static> Rows<T> {
    pub(crate) fn new(input: Batches<T>, task: &TaskContext) -> Self {
        let later = Later { input, max: 16, task: task.clone() };
        Self { batch: vec::IntoIter::default(), later: Some(Box::new(later)) }
    }

    pub(crate) fn of_group(values: Group<T>, task: &TaskContext) -> Self {
        match values {
            Group::Loaded(values) => Self { batch: values.into_iter(), later: None },
            Group::Streamed(values) => Self::new(values, task),
        }
    }

    /// Returns whether any rows are left.
    #[inline(always)]
    fn refill(&mut self) -> bool {
        if self.batch.len() == 0
            && let Some(later) = &mut self.later
        {
            self.batch = later.next_batch(take(&mut self.batch));
        }
        self.batch.len() > 0
    }
}

impl<T: 'static> Later<T> {
    /// The next rows, in the buffer of the used-up `batch`. None, if the input has ended.
    #[cold]
    #[inline(never)]
    fn next_batch(&mut self, mut batch: vec::IntoIter<T>) -> vec::IntoIter<T> {
        while batch.len() == 0 {
            match self.input.refill(&mut batch, self.max) {
                Ok(true) => self.max = BATCH_ROWS.min(self.max * 2),
                Ok(false) => break,
                Err(error) => {
                    self.input = Batches::empty();
                    self.task.abort(error);
                }
            }
        }
        batch
    }
}

impl<T: 'static> Iterator for Rows<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.refill();
        self.batch.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.batch.len(), self.later.is_none().then_some(self.batch.len()))
    }

    fn fold<B, F: FnMut(B, T) -> B>(mut self, mut folded: B, mut f: F) -> B {
        while self.refill() {
            folded = self.batch.by_ref().fold(folded, &mut f);
        }
        folded
    }
}
