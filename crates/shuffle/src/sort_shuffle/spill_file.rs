//! Runs of several maps, merged into one file in the order of reading. The index stays in memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};
use twox_hash::XxHash3_64;

use super::frame::{Frame, FrameBuilder, Record};
use super::reader::{Cursor, MergeReader};
use super::run::{Position, Run, RunId};
use super::scratch::{Scratch, ScratchFile};
use crate::{BlockReader, Error, MemoryBudget, Reservation, Result};

const FRAME_BYTES: usize = 48 << 10;
/// A frame ends with its bucket if it has this much. Smaller buckets share frames, which keeps the
/// index small and gives lz4 something to work on.
const SHARED_FRAME_BYTES: usize = 8 << 10;
const WRITE_BYTES: usize = 256 << 10;
/// The most that a cursor maps at once. Unmapping is what releases the pages that it has read.
const LARGEST_WINDOW: u64 = 256 << 10;

pub struct SpillFile {
    file: ScratchFile,
    runs: Vec<RunId>,
    frames: Vec<FrameEntry>,
    _index_memory: Reservation,
}

struct FrameEntry {
    first: Position,
    last_bucket: usize,
    bytes: Range<u64>,
    raw_len: usize,
    checksum: u64,
}

impl SpillFile {
    pub fn write(runs: &[Arc<Run>], scratch: &Arc<Scratch>, budget: &MemoryBudget) -> Result<Self> {
        let mut ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
        ids.sort();
        let cursors = runs.iter().filter_map(|run| run.cursor(&(0..usize::MAX)));
        let mut blocks = MergeReader::new(cursors.map(Cursor::Memory).collect(), usize::MAX);

        let (mut file, handle) = scratch.create_file()?;
        let (mut frames, mut frame, mut unwritten) =
            (Vec::new(), FrameBuilder::default(), Vec::new());
        let mut more = blocks.advance()?;
        while more {
            let first = blocks.position();
            let mut last_bucket = first.0;
            while more && frame.len() < FRAME_BYTES {
                let (bucket, run) = blocks.position();
                if bucket != last_bucket && frame.len() >= SHARED_FRAME_BYTES {
                    break;
                }
                frame.push(bucket, ids.partition_point(|id| *id < run), blocks.block());
                last_bucket = bucket;
                more = blocks.advance()?;
            }
            let (raw_len, start) = (frame.len(), file.len() + unwritten.len() as u64);
            let packed = frame.finish();
            let (bytes, checksum) =
                (start..start + packed.len() as u64, XxHash3_64::oneshot(packed));
            frames.push(FrameEntry { first, last_bucket, bytes, raw_len, checksum });
            unwritten.extend_from_slice(packed);
            if unwritten.len() >= WRITE_BYTES || !more {
                file.append(&handle, &unwritten)?;
                unwritten.clear();
            }
        }
        frames.shrink_to_fit();
        let _index_memory = budget.overdraw(size_of_val(&frames[..]) + size_of_val(&ids[..]));
        Ok(Self { file, runs: ids, frames, _index_memory })
    }

    pub fn runs(&self) -> &[RunId] {
        &self.runs
    }

    /// A cursor before the first block of `buckets`, if a frame may hold one. It passes over the
    /// runs that are not `wanted`. `shuffle` goes into its errors. Between frames, it keeps at most
    /// `window_bytes` mapped.
    pub fn cursor(
        self: &Arc<Self>,
        buckets: &Range<usize>,
        wanted: impl Fn(&RunId) -> bool,
        shuffle: Option<u64>,
        window_bytes: u64,
    ) -> Option<FileCursor> {
        let start = self.frames.partition_point(|frame| frame.last_bucket < buckets.start);
        let end = self.frames.partition_point(|frame| frame.first.0 < buckets.end);
        let wanted: Vec<bool> = self.runs.iter().map(wanted).collect();
        (start < end && wanted.contains(&true)).then(|| FileCursor {
            file: self.clone(),
            shuffle,
            wanted,
            first_bucket: buckets.start,
            unread: start..end,
            window: None,
            window_bytes: window_bytes.min(LARGEST_WINDOW),
            frame: Frame::default(),
            record: None,
        })
    }
}

/// Reads a file's blocks in order. It maps and decompresses nothing until its turn has come, so a
/// reader of many files holds few frames.
pub struct FileCursor {
    file: Arc<SpillFile>,
    shuffle: Option<u64>,
    wanted: Vec<bool>,
    first_bucket: usize,
    unread: Range<usize>,
    /// A mapped part of the file that holds the next frame, and where it starts.
    window: Option<(u64, Mmap)>,
    window_bytes: u64,
    frame: Frame,
    record: Option<Record>,
}

impl FileCursor {
    /// The current block's position or, between frames, the least that the next can have.
    pub fn position(&self) -> Option<Position> {
        match &self.record {
            Some(record) => Some((record.bucket, self.file.runs[record.run])),
            None => self.file.frames[self.unread.clone()].first().map(|frame| frame.first),
        }
    }

    pub fn block(&self) -> Option<&[u8]> {
        self.record.as_ref().map(|record| self.frame.block(record))
    }

    /// Moves to the frame's next block. Between frames, it loads the next first.
    pub fn step(&mut self) -> Result<()> {
        if self.record.is_none() {
            self.load_frame()?;
        }
        self.record = std::iter::from_fn(|| self.frame.next_record())
            .find(|record| record.bucket >= self.first_bucket && self.wanted[record.run]);
        Ok(())
    }

    fn load_frame(&mut self) -> Result<()> {
        let file = self.file.clone();
        let frames = &file.frames[self.unread.clone()];
        let FrameEntry { bytes, raw_len, checksum, .. } = &frames[0];
        let (start, map) = match self.window.take() {
            Some(window) => window,
            None => {
                let end = frames[frames.len() - 1].bytes.end.min(bytes.start + self.window_bytes);
                (bytes.start, self.map(bytes.start..end.max(bytes.end))?)
            }
        };
        let packed = &map[(bytes.start - start) as usize..(bytes.end - start) as usize];
        if XxHash3_64::oneshot(packed) != *checksum || self.frame.load(packed, *raw_len).is_err() {
            return Err(self.lost("fails its checksum"));
        }
        let holds_next =
            frames.get(1).is_some_and(|next| next.bytes.end <= start + map.len() as u64);
        self.window = holds_next.then_some((start, map));
        self.unread.start += 1;
        Ok(())
    }

    /// The file is opened anew for each window, so no descriptor stays open and damage shows here.
    #[allow(unsafe_code)]
    fn map(&self, bytes: Range<u64>) -> Result<Mmap> {
        let scratch = &self.file.file;
        let file = File::open(scratch.path()).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.lost("is gone"),
            _ => scratch.failed(error),
        })?;
        if file.metadata().map_err(|error| scratch.failed(error))?.len() != scratch.len() {
            return Err(self.lost("has changed size"));
        }
        let mut options = MmapOptions::new();
        options.offset(bytes.start).len((bytes.end - bytes.start) as usize).populate();
        // SAFETY: the file is finished, lies in a folder that only this user can enter, and is never
        // written again. Its length was checked just now, so the whole window is backed.
        unsafe { options.map(&file) }.map_err(|error| scratch.failed(error))
    }

    fn lost(&self, what: &str) -> Error {
        let runs = self.file.runs.iter().zip(&self.wanted).filter(|(_, wanted)| **wanted);
        let mut maps: Vec<usize> = runs.map(|(run, _)| run.map).collect();
        maps.dedup();
        let cause = format!("the spill file {} {what}", self.file.file.path().display());
        Error::Lost { shuffle: self.shuffle, maps, cause }
    }
}
