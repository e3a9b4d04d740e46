mod emitter;
mod paced;

use std::mem::take;
use std::vec;

pub use self::emitter::Emitter;
pub use self::paced::Paced;
use crate::BoxError;

/// The usual number of rows in a batch: enough to hide a dynamic call, few enough to stay in cache.
pub const BATCH_ROWS: usize = 1024;

const SHORT_ITERATOR: usize = 64;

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

    /// See [`Batches::skip`]. A source whose rows are encoded can leave them so.
    fn skip(&mut self, buffer: &mut Vec<T>, max: usize) -> Result<Option<usize>, BoxError> {
        Ok(self.lend(buffer, max)?.map(<[T]>::len))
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
        let mut unread = Some(rows.into_iter());
        Self::from_fn(move |out, max| {
            let before = out.len();
            unread = unread
                .take()
                .and_then(|rows| append_up_to(before + max, rows, &mut Emitter::new(out)));
            Ok(out.len() > before)
        })
    }

    /// The rows of an iterator, up to its first error.
    pub fn try_from_rows<E: Into<BoxError>>(
        rows: impl IntoIterator<Item = Result<T, E>, IntoIter: 'static>,
    ) -> Self {
        let mut rows = rows.into_iter().fuse();
        Self::from_fn(move |out, max| {
            let (before, mut out) = (out.len(), Emitter::new(out));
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

    /// For a reader that takes rows one at a time: replaces `batch` with the next if it is used up.
    /// Returns `false` once no rows are left. Otherwise `batch` may still be empty.
    pub fn refill(&mut self, batch: &mut vec::IntoIter<T>, max: usize) -> Result<bool, BoxError> {
        if batch.len() > 0 {
            return Ok(true);
        }
        // Collecting in place gives the old buffer back.
        let mut rows = take(batch).filter(|_| false).collect();
        let more = self.fill(&mut rows, max)?;
        *batch = if more { rows.into_iter() } else { vec::IntoIter::default() };
        Ok(more)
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

    /// [`lend`](Self::lend), for a reader that only counts. A batch that need not be made may have
    /// any number of rows.
    pub fn skip(&mut self, buffer: &mut Vec<T>, max: usize) -> Result<Option<usize>, BoxError> {
        let (Some(source), false) = (&mut self.source, self.ended) else { return Ok(None) };
        let count = source.skip(buffer, max)?;
        self.ended = count.is_none();
        Ok(count)
    }

    /// These rows, then those of `rest`.
    pub fn chain(self, rest: Self) -> Self {
        let mut parts = [self, rest].into_iter();
        Self::concat(move || Ok(parts.next()))
    }

    /// Turns each batch into rows of another stream.
    pub fn map_batches<U: 'static>(
        mut self,
        mut convert: impl FnMut(vec::Drain<'_, T>, &mut Vec<U>) -> Result<(), BoxError> + 'static,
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
            let mut out = Emitter::new(out);
            for row in rows {
                out.push(f(row)?);
            }
            Ok(())
        })
    }

    /// Keeps the rows that `keep` accepts.
    pub fn filter(self, mut keep: impl FnMut(&T) -> bool + 'static) -> Self {
        self.try_filter(move |row| Ok(keep(row)))
    }

    /// Keeps the rows that `keep` accepts, up to its first error.
    pub fn try_filter(self, mut keep: impl FnMut(&T) -> Result<bool, BoxError> + 'static) -> Self {
        self.map_batches(move |rows, out| {
            let mut out = Emitter::new(out);
            for row in rows {
                let is_kept = keep(&row)?;
                out.push_if(row, is_kept);
            }
            Ok(())
        })
    }

    /// Has `emit` append any number of rows for each row.
    pub fn expand<U: 'static>(
        mut self,
        mut emit: impl FnMut(T, &mut Emitter<'_, U>) -> Result<(), BoxError> + 'static,
    ) -> Batches<U> {
        let mut batch = vec::IntoIter::default();
        Batches::from_fn(move |out, max| {
            let more = self.refill(&mut batch, max)?;
            let (end, mut out, mut rows) = (out.len() + max, Emitter::new(out), take(&mut batch));
            while out.len() < end
                && let Some(row) = rows.next()
            {
                emit(row, &mut out)?;
            }
            batch = rows;
            Ok(more)
        })
    }

    /// The rows of each iterator that `f` gives. One may be of any length.
    pub fn flat_map<I: IntoIterator<Item: 'static, IntoIter: 'static>>(
        mut self,
        mut f: impl FnMut(T) -> Result<I, BoxError> + 'static,
    ) -> Batches<I::Item> {
        let (mut batch, mut unfinished) = (vec::IntoIter::default(), None::<I::IntoIter>);
        Batches::from_fn(move |out, max| {
            if unfinished.is_none() && !self.refill(&mut batch, max)? {
                return Ok(false);
            }
            let (end, mut out, mut rows) = (out.len() + max, Emitter::new(out), take(&mut batch));
            unfinished = unfinished.take().and_then(|made| append_up_to(end, made, &mut out));
            while out.len() < end
                && let Some(row) = rows.next()
            {
                let made = f(row)?.into_iter();
                // Whole iterators append fastest, so those known to be short may pass `max`.
                if made.size_hint().1.is_some_and(|most| most <= SHORT_ITERATOR) {
                    out.extend(made);
                } else {
                    unfinished = append_up_to(end, made, &mut out);
                }
            }
            batch = rows;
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

/// Gives `rows` back if they fill the batch up to `end`. Owning them keeps their state in registers.
#[inline(always)]
fn append_up_to<I: Iterator>(end: usize, mut rows: I, out: &mut Emitter<'_, I::Item>) -> Option<I> {
    while out.len() < end {
        out.push(rows.next()?);
    }
    Some(rows)
}
