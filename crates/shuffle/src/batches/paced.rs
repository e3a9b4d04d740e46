use std::mem::needs_drop;

use super::{BATCH_ROWS, Batches};
use crate::usage::Gauge;
use crate::{BoxError, Data, weigh};

/// What a batch of large rows is held to.
const BATCH_BYTES: usize = 128 << 10;

/// Pulls a stream in batches that shrink where rows are large, and weighs what it pulls.
pub struct Paced<T> {
    input: Batches<T>,
    pace: Pace,
    gauge: Gauge,
}

struct Pace {
    max: usize,
    pulled_bytes: u64,
}

impl<T: Data> Paced<T> {
    /// Paces `input`.
    pub fn new(input: Batches<T>) -> Self {
        // Rows that own memory may be of any size, so the first batch is small.
        let max = if needs_drop::<T>() { 16 } else { rows_per_batch(size_of::<T>()) };
        Self { input, pace: Pace { max, pulled_bytes: 0 }, gauge: Gauge::default() }
    }

    /// Appends a batch, and returns its estimated size in memory.
    pub fn fill(&mut self, out: &mut Vec<T>) -> Result<Option<usize>, BoxError> {
        let before = out.len();
        let more = self.input.fill(out, self.pace.max)?;
        Ok(more.then(|| self.pace.follow(&out[before..])))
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
        let rows = self.input.lend(buffer, self.pace.max)?;
        self.pace.follow(rows.unwrap_or_default());
        Ok(rows)
    }

    /// The stream again, with the rows that were taken from it put back in front.
    pub fn put_back(self, taken: Vec<T>) -> Batches<T> {
        Batches::from_rows(taken).chain(self.input)
    }

    /// The estimated size in memory of all rows that were pulled.
    pub fn pulled_bytes(&self) -> u64 {
        self.pace.pulled_bytes
    }
}

impl Pace {
    /// Returns the estimated size of `batch`, and fits the next batch to rows like these.
    fn follow<T: Data>(&mut self, batch: &[T]) -> usize {
        let bytes = weigh(batch);
        if needs_drop::<T>() && !batch.is_empty() {
            self.max = rows_per_batch(bytes / batch.len()).min(self.max * 4);
        }
        self.pulled_bytes += bytes as u64;
        bytes
    }
}

fn rows_per_batch(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}
