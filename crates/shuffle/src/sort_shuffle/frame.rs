//! The unit of compression in a spill file: some neighbouring blocks, with a header for each.

use lz4_flex::block::{self, CompressTable};

/// One block in a frame.
pub struct Record {
    pub bucket: usize,
    /// The block's run, as a place in its file's list of runs.
    pub run: usize,
    /// Where its header starts.
    pub start: usize,
    len: usize,
}

impl Record {
    pub fn end(&self) -> usize {
        self.start + HEADER_BYTES + self.len
    }
}

const HEADER_BYTES: usize = 3 * size_of::<u32>();

/// A frame ends with its size before compression, or with 0 if it is stored as it is.
type Trailer = [u8; size_of::<u64>()];
/// While lz4 fails to save an eighth, it is tried ever less often, down to once in this many frames.
/// Finding that out takes longer than writing the bytes.
const LONGEST_TRIAL_GAP: usize = 16;

/// Makes one frame after another.
#[derive(Default)]
pub struct FrameBuilder {
    bytes: Vec<u8>,
    packed: Vec<u8>,
    table: CompressTable,
    /// The frames since the last that was compressed.
    plain_frames: usize,
    is_all_plain: bool,
}

impl FrameBuilder {
    /// A builder that never compresses.
    pub fn plain() -> Self {
        Self { is_all_plain: true, ..Self::default() }
    }

    /// The size of the open frame.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, bucket: usize, run: usize, bytes: &[u8]) {
        for field in [bucket, run, bytes.len()] {
            self.bytes.extend_from_slice(&(field as u32).to_le_bytes());
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// Shows `take` the open frame as it is to be stored, and starts the next.
    pub fn finish<R>(&mut self, take: impl FnOnce(&[u8]) -> R) -> R {
        let raw_len = self.len() as u64;
        let taken = match self.compress() {
            Some(len) => {
                let end = len + size_of::<Trailer>();
                self.packed[len..end].copy_from_slice(&raw_len.to_le_bytes());
                take(&self.packed[..end])
            }
            None => {
                self.bytes.extend_from_slice(&Trailer::default());
                take(&self.bytes)
            }
        };
        self.bytes.clear();
        taken
    }

    /// Compresses the open frame where that pays, and returns its size in `packed`.
    fn compress(&mut self) -> Option<usize> {
        self.plain_frames += 1;
        let is_due = self.plain_frames.is_multiple_of(LONGEST_TRIAL_GAP)
            || self.plain_frames.is_power_of_two();
        if self.is_all_plain || !is_due {
            return None;
        }
        let raw = &self.bytes;
        let room = block::get_maximum_output_size(raw.len()) + size_of::<Trailer>();
        self.packed.resize(room.max(self.packed.len()), 0);
        let len = block::compress_into_with_table(raw, &mut self.packed, &mut self.table)
            .expect("the output has room for the worst case");
        if len > raw.len() / 8 * 7 {
            return None;
        }
        self.plain_frames = 0;
        Some(len)
    }
}

/// A decompressed frame.
#[derive(Default)]
pub struct Frame {
    raw: Vec<u8>,
}

impl Frame {
    /// `stored` must have passed its checksum.
    pub fn load(&mut self, stored: &[u8]) -> Result<(), block::DecompressError> {
        let (body, trailer): (_, &Trailer) = stored.split_last_chunk().expect("a whole frame");
        let raw_len = u64::from_le_bytes(*trailer) as usize;
        // A waiting cursor keeps its frame only if there is room, so it must take no more than it needs.
        self.raw.reserve_exact(raw_len.max(body.len()).saturating_sub(self.raw.len()));
        match raw_len {
            0 => body.clone_into(&mut self.raw),
            _ => {
                self.raw.resize(raw_len, 0);
                block::decompress_into(body, &mut self.raw)?;
            }
        }
        Ok(())
    }

    /// The records from the one that starts at `start`.
    pub fn records_from(&self, mut start: usize) -> impl Iterator<Item = Record> {
        std::iter::from_fn(move || {
            let (header, _) = self.raw[start..].first_chunk::<HEADER_BYTES>()?.as_chunks();
            let [bucket, run, len] = [0, 1, 2].map(|at| u32::from_le_bytes(header[at]) as usize);
            let record = Record { bucket, run, start, len };
            start = record.end();
            Some(record)
        })
    }

    pub fn block(&self, record: &Record) -> &[u8] {
        &self.raw[record.start + HEADER_BYTES..record.end()]
    }

    pub fn footprint(&self) -> usize {
        self.raw.capacity()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_stored_as_it_is_and_compression_resumes_after_it() {
        let (mut rng, mut builder) = (fastrand::Rng::with_seed(1), FrameBuilder::default());
        let mut frame = Frame::default();
        let sizes: Vec<usize> = (0..60)
            .map(|number| {
                let is_noise = number == 2 || (5..25).contains(&number);
                let block = Vec::from_iter((0..4000).map(|_| rng.u8(..) * u8::from(is_noise)));
                builder.push(number, 7, &block);
                let stored = builder.finish(<[u8]>::to_vec);
                frame.load(&stored).unwrap();
                let record = frame.records_from(0).next().unwrap();
                assert_eq!((record.bucket, record.run, frame.block(&record)), (number, 7, &*block));
                assert!(frame.records_from(record.end()).next().is_none());
                stored.len()
            })
            .collect();
        let plain = (0..sizes.len()).filter(|&number| sizes[number] == 4020);
        assert!(plain.eq([2].into_iter().chain(5..36)) && sizes[36] < 100, "{sizes:?}");
    }
}
