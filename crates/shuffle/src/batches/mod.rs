use std::collections::VecDeque;
use std::mem::needs_drop;

use crate::usage::Gauge;
use crate::{BoxError, Data, weigh};

/// The usual number of rows in a batch: enough to hide a dynamic call, few enough to stay in cache.
pub const BATCH_ROWS: usize = 1024;

/// What a batch of large rows is held to.
const BATCH_BYTES: usize = 128 << 10;

const SHORT_ITERATOR: usize = 64;
const SMALL_ROW_BYTES: usize = 32;

/// Produces rows a batch at a time. Closures go through [`Batches::from_fn`] instead.
pub trait BatchSource<T> {
    /// See [`Batches::fill`]. It is not called again after it has returned `false`.
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError>;

    /// See [`Batches::lend`]. A source whose rows already lie in memory can save the copy.
    fn lend<'a>(
        &'a mut self,
        buffer: &'a mut Vec<T>,
        max: usize,
    ) -> Result<Option<&'a [T]>, BoxError> {
        buffer.clear();
        Ok(self.fill(buffer, max)?.then_some(buffer))
    }
}

/// A stream of rows that is pulled a batch at a time, into the reader's own buffer.
pub struct Batches<T> {
    source: Option<Box<dyn BatchSource<T>>>,
    ended: bool,
}

struct FromFn<F>(F);

impl<T, F: FnMut(&mut Vec<T>, usize) -> Result<bool, BoxError>> BatchSource<T> for FromFn<F> {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        (self.0)(out, max)
    }
}

impl<T: 'static> Batches<T> {
    /// The rows of `source`.
    pub fn new(source: impl BatchSource<T> + 'static) -> Self {
        Self { source: Some(Box::new(source)), ended: false }
    }

    /// No rows.
    pub fn empty() -> Self {
        Self { source: None, ended: true }
    }

    /// A stream whose [`fill`](Self::fill) is this closure.
    pub fn from_fn(
        fill: impl FnMut(&mut Vec<T>, usize) -> Result<bool, BoxError> + 'static,
    ) -> Self {
        Self::new(FromFn(fill))
    }

    /// The rows of an iterator.
    pub fn from_rows(rows: impl IntoIterator<Item = T, IntoIter: 'static>) -> Self {
        let mut rows = rows.into_iter().fuse();
        Self::from_fn(move |out, max| {
            let before = out.len();
            out.extend(rows.by_ref().take(max));
            Ok(out.len() > before)
        })
    }

    /// The rows of an iterator, up to its first error.
    pub fn try_from_rows<E: Into<BoxError>>(
        rows: impl IntoIterator<Item = Result<T, E>, IntoIter: 'static>,
    ) -> Self {
        let mut rows = rows.into_iter().fuse();
        Self::from_fn(move |out, max| {
            let before = out.len();
            for row in rows.by_ref().take(max) {
                out.push(row.map_err(Into::into)?);
            }
            Ok(out.len() > before)
        })
    }

    /// The rows of each stream that `next` gives, which is called only when the last has ended.
    pub fn concat(mut next: impl FnMut() -> Result<Option<Self>, BoxError> + 'static) -> Self {
        let mut current = Self::empty();
        Self::from_fn(move |out, max| {
            while !current.fill(out, max)? {
                let Some(following) = next()? else { return Ok(false) };
                current = following;
            }
            Ok(true)
        })
    }

    /// Appends about `max` rows to `out`: perhaps none, and more only where one input row made
    /// them. Returns `false`, having appended nothing, once the stream has ended.
    pub fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        if let (Some(source), false) = (&mut self.source, self.ended)
            && source.fill(out, max)?
        {
            return Ok(true);
        }
        self.source = None;
        Ok(false)
    }

    /// [`fill`](Self::fill), for a reader that takes rows from the front one at a time.
    pub fn fill_queue(&mut self, queue: &mut VecDeque<T>, max: usize) -> Result<bool, BoxError> {
        let mut rows = Vec::from(std::mem::take(queue));
        let more = self.fill(&mut rows, max);
        *queue = rows.into();
        more
    }

    /// Shows the next batch to a reader that need not own it. `buffer` is overwritten at will.
    pub fn lend<'a>(
        &'a mut self,
        buffer: &'a mut Vec<T>,
        max: usize,
    ) -> Result<Option<&'a [T]>, BoxError> {
        let (Some(source), false) = (&mut self.source, self.ended) else { return Ok(None) };
        let rows = source.lend(buffer, max)?;
        self.ended = rows.is_none();
        Ok(rows)
    }

    /// These rows, then those of `rest`.
    pub fn chain(self, rest: Self) -> Self {
        let mut parts = [self, rest].into_iter();
        Self::concat(move || Ok(parts.next()))
    }

    /// Turns each batch into rows of another stream.
    pub fn map_batches<U: 'static>(
        mut self,
        mut convert: impl FnMut(std::vec::Drain<'_, T>, &mut Vec<U>) -> Result<(), BoxError> + 'static,
    ) -> Batches<U> {
        let mut batch = Vec::new();
        Batches::from_fn(move |out, max| {
            let more = self.fill(&mut batch, max)?;
            convert(batch.drain(..), out)?;
            Ok(more)
        })
    }

    /// Applies `f` to each row.
    pub fn map<U: 'static>(self, mut f: impl FnMut(T) -> U + 'static) -> Batches<U> {
        self.map_batches(move |rows, out| {
            out.extend(rows.map(&mut f));
            Ok(())
        })
    }

    /// Applies `f` to each row, up to its first error.
    pub fn try_map<U: 'static>(
        self,
        mut f: impl FnMut(T) -> Result<U, BoxError> + 'static,
    ) -> Batches<U> {
        self.map_batches(move |rows, out| {
            for row in rows {
                out.push(f(row)?);
            }
            Ok(())
        })
    }

    /// Keeps the rows that `keep` accepts.
    pub fn filter(mut self, mut keep: impl FnMut(&T) -> bool + 'static) -> Self {
        Self::from_fn(move |out, max| {
            let before = out.len();
            let more = self.fill(out, max)?;
            let (rows, mut kept) = (&mut out[before..], 0);
            for at in 0..rows.len() {
                let is_kept = keep(&rows[at]);
                // Moving a small row is cheaper than a branch that may be mispredicted.
                if size_of::<T>() <= SMALL_ROW_BYTES || is_kept {
                    rows.swap(kept, at);
                }
                kept += usize::from(is_kept);
            }
            out.truncate(before + kept);
            Ok(more)
        })
    }

    /// Has `emit` append any number of rows for each row.
    pub fn expand<U: 'static>(
        mut self,
        mut emit: impl FnMut(T, &mut Vec<U>) -> Result<(), BoxError> + 'static,
    ) -> Batches<U> {
        let mut batch = VecDeque::new();
        Batches::from_fn(move |out, max| {
            if batch.is_empty() && !self.fill_queue(&mut batch, max)? {
                return Ok(false);
            }
            let end = out.len() + max;
            while out.len() < end
                && let Some(row) = batch.pop_front()
            {
                emit(row, out)?;
            }
            Ok(true)
        })
    }

    /// The rows of each iterator that `f` gives. One may be of any length.
    pub fn flat_map<I: IntoIterator<Item: 'static, IntoIter: 'static>>(
        mut self,
        mut f: impl FnMut(T) -> Result<I, BoxError> + 'static,
    ) -> Batches<I::Item> {
        let (mut batch, mut unfinished) = (VecDeque::new(), None::<I::IntoIter>);
        Batches::from_fn(move |out, max| {
            if unfinished.is_none() && batch.is_empty() && !self.fill_queue(&mut batch, max)? {
                return Ok(false);
            }
            let end = out.len() + max;
            // Gives the iterator back if it fills the batch.
            let append = |mut rows: I::IntoIter, out: &mut Vec<I::Item>| {
                out.extend(rows.by_ref().take(end - out.len()));
                (out.len() >= end).then_some(rows)
            };
            unfinished = unfinished.take().and_then(|rows| append(rows, out));
            while out.len() < end
                && let Some(row) = batch.pop_front()
            {
                let rows = f(row)?.into_iter();
                // Whole iterators append fastest, so those known to be short may pass `max`.
                if rows.size_hint().1.is_some_and(|most| most <= SHORT_ITERATOR) {
                    out.extend(rows);
                } else {
                    unfinished = append(rows, out);
                }
            }
            Ok(true)
        })
    }

    /// Reads the whole stream.
    pub fn into_vec(mut self) -> Result<Vec<T>, BoxError> {
        let mut rows = Vec::new();
        while self.fill(&mut rows, BATCH_ROWS)? {}
        Ok(rows)
    }
}

/// Pulls a stream in batches that shrink where rows are large, and weighs what it pulls.
pub struct Paced<T> {
    input: Batches<T>,
    max: usize,
    gauge: Gauge,
}

impl<T: Data> Paced<T> {
    /// Paces `input`.
    pub fn new(input: Batches<T>) -> Self {
        // Rows that own memory may be of any size, so the first batch is small.
        let max = if needs_drop::<T>() { 16 } else { rows_per_batch(size_of::<T>()) };
        Self { input, max, gauge: Gauge::default() }
    }

    /// Appends a batch, and returns its estimated size in memory.
    pub fn fill(&mut self, out: &mut Vec<T>) -> Result<Option<usize>, BoxError> {
        let before = out.len();
        let more = self.input.fill(out, self.max)?;
        Ok(more.then(|| Self::pace(&mut self.max, &out[before..])))
    }

    /// Appends batches until they outweigh `limit`. Returns whether the stream ended first.
    pub fn fill_up_to(&mut self, out: &mut Vec<T>, limit: usize) -> Result<bool, BoxError> {
        let mut held = 0;
        while let Some(bytes) = self.fill(out)? {
            held = self.gauge.set(held + bytes);
            if held > limit {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// See [`Batches::lend`].
    pub fn lend<'a>(&'a mut self, buffer: &'a mut Vec<T>) -> Result<Option<&'a [T]>, BoxError> {
        let rows = self.input.lend(buffer, self.max)?;
        Self::pace(&mut self.max, rows.unwrap_or_default());
        Ok(rows)
    }

    /// The stream again, with the rows that were taken from it put back in front.
    pub fn put_back(self, taken: Vec<T>) -> Batches<T> {
        Batches::from_rows(taken).chain(self.input)
    }

    fn pace(max: &mut usize, batch: &[T]) -> usize {
        let bytes = weigh(batch);
        if needs_drop::<T>() && !batch.is_empty() {
            *max = rows_per_batch(bytes / batch.len()).min(*max * 4);
        }
        bytes
    }
}

fn rows_per_batch(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}
