//! The unit of compression in a spill file: some neighbouring blocks, with a header for each.

use std::ops::Range;

use lz4_flex::block::{self, CompressTable};

/// One block in a frame.
#[derive(Clone)]
pub struct Record {
    pub bucket: usize,
    /// The block's run, as a place in its file's list of runs.
    pub run: usize,
    pub bytes: Range<usize>,
}

const HEADER_BYTES: usize = 3 * size_of::<u32>();

#[derive(Default)]
pub struct FrameBuilder {
    raw: Vec<u8>,
    packed: Vec<u8>,
    table: CompressTable,
}

impl FrameBuilder {
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    pub fn push(&mut self, bucket: usize, run: usize, bytes: &[u8]) {
        for field in [bucket, run, bytes.len()] {
            self.raw.extend_from_slice(&(field as u32).to_le_bytes());
        }
        self.raw.extend_from_slice(bytes);
    }

    /// The compressed frame. The builder is empty afterwards.
    pub fn finish(&mut self) -> &[u8] {
        let room = block::get_maximum_output_size(self.raw.len());
        self.packed.resize(room.max(self.packed.len()), 0);
        let len = block::compress_into_with_table(&self.raw, &mut self.packed, &mut self.table)
            .expect("the output has room for the worst case");
        self.raw.clear();
        &self.packed[..len]
    }
}

/// A decompressed frame.
#[derive(Default)]
pub struct Frame {
    raw: Vec<u8>,
    next: usize,
}

impl Frame {
    pub fn load(&mut self, packed: &[u8], raw_len: usize) -> Result<(), block::DecompressError> {
        self.raw.resize(raw_len, 0);
        self.next = 0;
        block::decompress_into(packed, &mut self.raw).map(drop)
    }

    pub fn next_record(&mut self) -> Option<Record> {
        let (header, _) = self.raw[self.next..].first_chunk::<HEADER_BYTES>()?.as_chunks();
        let [bucket, run, len] = [0, 1, 2].map(|field| u32::from_le_bytes(header[field]) as usize);
        let start = self.next + HEADER_BYTES;
        self.next = start + len;
        Some(Record { bucket, run, bytes: start..self.next })
    }

    pub fn block(&self, record: &Record) -> &[u8] {
        &self.raw[record.bytes.clone()]
    }
}
