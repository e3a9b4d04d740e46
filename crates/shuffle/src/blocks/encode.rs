use std::marker::PhantomData;
use std::ops::Range;

use super::narrow::narrow;
use super::{BLOCK_BYTES, NARROWED, split_block};
use crate::usage::Gauge;
use crate::{Batches, Block, BoxError, Codec, Data, Error, Paced, Result, Workspace, prefetch};

/// The most that is gathered before the backend gets it: more would leave the processor's cache.
const RUN_BYTES: usize = 4 << 20;
/// The processor cannot follow hundreds of buckets by itself.
const WRITE_AHEAD_BYTES: usize = 128;
/// Spares a bucket that gets only a few rows the steps from 8 bytes up.
const FIRST_BUCKET_BYTES: usize = 128;

/// Sorts rows by bucket as it encodes them, with no comparisons.
pub struct BlockEncoder<T> {
    buckets: Vec<Bucket>,
    /// The bucket and place of each finished block.
    sealed: Vec<(usize, Range<usize>)>,
    narrowed: Vec<u8>,
    /// The bytes in all buckets.
    held: usize,
    gauge: Gauge,
    codec: Codec,
    largest_row: usize,
    type_is_checked: bool,
    row: PhantomData<fn(&T)>,
}

#[derive(Clone, Default)]
struct Bucket {
    bytes: Vec<u8>,
    open_rows: u32,
    open_start: usize,
}

impl Bucket {
    fn seal(&mut self) -> Range<usize> {
        self.bytes.extend_from_slice(&std::mem::take(&mut self.open_rows).to_le_bytes());
        std::mem::replace(&mut self.open_start, self.bytes.len())..self.bytes.len()
    }
}

impl<T: Data> BlockEncoder<T> {
    pub fn new(buckets: usize, workspace: &Workspace) -> Self {
        Self {
            buckets: vec![Bucket::default(); buckets],
            sealed: Vec::new(),
            narrowed: Vec::new(),
            held: 0,
            gauge: Gauge::default(),
            codec: workspace.codec(),
            largest_row: workspace.budget().total().min(u32::MAX as usize - 2 * BLOCK_BYTES),
            type_is_checked: false,
            row: PhantomData,
        }
    }

    /// The encoded bytes that wait for [`flush`](Self::flush).
    pub fn held(&self) -> usize {
        self.held
    }

    /// Refuses rows that the codec would not bring back as they are.
    pub fn check(&mut self, rows: &[T]) -> Result<()> {
        self.codec.check(rows)?;
        if let (false, Some(first)) = (self.type_is_checked, rows.first()) {
            self.codec.check_round_trip(first)?;
            self.type_is_checked = true;
        }
        Ok(())
    }

    pub fn push(&mut self, rows: &[T], buckets: impl Iterator<Item = usize>) -> Result<()> {
        self.check(rows)?;
        // One loop for each codec keeps the choice out of the loop.
        match self.codec {
            Codec::Compact => self.scatter(Codec::Compact, rows, buckets),
            other => self.scatter(other, rows, buckets),
        }
    }

    #[inline(always)]
    fn scatter(
        &mut self,
        codec: Codec,
        rows: &[T],
        buckets: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let mut added = 0;
        let all = &mut self.buckets[..];
        for (row, number) in rows.iter().zip(buckets) {
            let bucket = &mut all[number];
            // In cached rows, the next batch follows this one.
            prefetch::beyond(row, size_of_val(rows));
            prefetch::beyond(bucket.bytes.as_ptr_range().end, WRITE_AHEAD_BYTES);
            let before = bucket.bytes.len();
            if before == 0 {
                bucket.bytes.reserve(FIRST_BUCKET_BYTES);
            }
            codec.encode_checked(row, &mut bucket.bytes)?;
            let bytes = bucket.bytes.len() - before;
            // Rows that take no bytes must still fill a run, or their count would overflow.
            added += bytes.max(1);
            bucket.open_rows += 1;
            if bucket.bytes.len() - bucket.open_start >= BLOCK_BYTES {
                if bytes > self.largest_row {
                    return Err(Error::RowTooLarge { bytes, limit: self.largest_row });
                }
                self.sealed.push((number, bucket.seal()));
            }
        }
        self.held = self.gauge.set(self.held + added);
        Ok(())
    }

    /// Shows `take` all blocks in bucket order, and starts afresh.
    pub fn flush<R>(&mut self, take: impl FnOnce(&[Block<'_>]) -> R) -> R {
        let taken = take(&seal_all(&mut self.buckets, &mut self.sealed, &mut self.narrowed));
        // Buffers are reused, but must not each keep the room that they once needed.
        let room = 4 * self.held / self.buckets.len().max(1);
        for bucket in &mut self.buckets {
            bucket.bytes.clear();
            // Shrinking in place would leave a hole just too small for the next large row.
            if bucket.bytes.capacity() > room {
                bucket.bytes = Vec::new();
            }
            bucket.open_start = 0;
        }
        self.held = 0;
        taken
    }
}

/// Finishes every block, and lists them in bucket order.
fn seal_all<'a>(
    buckets: &'a mut [Bucket],
    sealed: &mut Vec<(usize, Range<usize>)>,
    narrowed: &'a mut Vec<u8>,
) -> Vec<Block<'a>> {
    let open = buckets.iter_mut().enumerate().filter(|(_, bucket)| bucket.open_rows > 0);
    sealed.extend(open.map(|(number, bucket)| (number, bucket.seal())));
    sealed.sort_by_key(|(number, _)| *number);
    let buckets = &*buckets;
    let mut blocks: Vec<_> = sealed
        .drain(..)
        .map(|(bucket, at)| Block { bucket, bytes: &buckets[bucket].bytes[at] })
        .collect();

    narrowed.clear();
    let mut replaced = Vec::new();
    for (number, block) in blocks.iter().enumerate() {
        let ((body, rows), start) = (split_block(block.bytes), narrowed.len());
        if narrow(body, rows as usize, narrowed) {
            narrowed.extend_from_slice(&(rows | NARROWED).to_le_bytes());
            replaced.push((number, start..narrowed.len()));
        }
    }
    let narrowed = &*narrowed;
    replaced.into_iter().for_each(|(number, at)| blocks[number].bytes = &narrowed[at]);
    blocks
}

/// Encodes `rows` into the buckets that `route` appends for them, and hands `write` a run at a time.
pub fn write_rows<T: Data>(
    rows: Batches<T>,
    buckets: usize,
    mut route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()>,
    workspace: &Workspace,
    write: &mut dyn FnMut(&[Block<'_>]) -> Result<()>,
) -> Result<(), BoxError> {
    // A run needs up to twice its size in growing buffers, and then its copy in the backend.
    let run_bytes = RUN_BYTES.min(workspace.memory() / 3);
    let mut encoder = BlockEncoder::new(buckets, workspace);
    let (mut rows, mut buffer, mut routes) = (Paced::new(rows), Vec::new(), Vec::new());
    while let Some(batch) = rows.lend(&mut buffer)? {
        workspace.cancellation().check()?;
        routes.clear();
        route(batch, &mut routes)?;
        assert_eq!(routes.len(), batch.len(), "a route gives one bucket for each row");
        encoder.push(batch, routes.iter().copied())?;
        if encoder.held() >= run_bytes {
            encoder.flush(&mut *write)?;
        }
    }
    Ok(write(&seal_all(&mut encoder.buckets, &mut encoder.sealed, &mut encoder.narrowed))?)
}
