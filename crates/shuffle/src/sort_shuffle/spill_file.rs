//! Runs of several maps, merged into one file in the order of reading. The index stays in memory.

use std::ops::Range;
use std::sync::Arc;

use twox_hash::XxHash3_64;

use super::frame::{Frame, FrameBuilder, Record};
use super::reader::{Cursor, MergeReader};
use super::run::{Position, Run, RunId};
use super::scratch::{Scratch, ScratchFile};
use super::window::{Window, WindowFault};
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

/// Small, since the index grows with the data. A frame starts where the one before it ends.
struct FrameEntry {
    first_bucket: u32,
    first_run: u32,
    last_bucket: u32,
    end: u64,
    checksum: u64,
}

impl SpillFile {
    pub fn write(runs: &[Arc<Run>], scratch: &Arc<Scratch>, budget: &MemoryBudget) -> Result<Self> {
        let mut ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
        ids.sort();
        let cursors = runs.iter().filter_map(|run| run.cursor(&(0..usize::MAX)));
        let mut blocks = MergeReader::new(cursors.map(Cursor::Memory).collect(), usize::MAX);

        let (mut file, handle) = scratch.create_file()?;
        let (mut frames, mut frame) = (Vec::new(), FrameBuilder::default());
        let place_of = |run: RunId| ids.partition_point(|id| *id < run);
        let mut more = blocks.advance()?;
        while more {
            let (first_bucket, first_run) = blocks.position();
            let mut last_bucket = first_bucket;
            while more && frame.len() < FRAME_BYTES {
                let (bucket, run) = blocks.position();
                if bucket != last_bucket && frame.len() >= SHARED_FRAME_BYTES {
                    break;
                }
                frame.push(bucket, place_of(run), blocks.block());
                last_bucket = bucket;
                more = blocks.advance()?;
            }
            let checksum = XxHash3_64::oneshot(frame.finish());
            frames.push(FrameEntry {
                first_bucket: first_bucket as u32,
                first_run: place_of(first_run) as u32,
                last_bucket: last_bucket as u32,
                end: file.len() + frame.finished().len() as u64,
                checksum,
            });
            if frame.finished().len() >= WRITE_BYTES || !more {
                file.append(&handle, frame.finished())?;
                frame.clear();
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
        let start = self.frames.partition_point(|it| (it.last_bucket as usize) < buckets.start);
        let end = self.frames.partition_point(|it| (it.first_bucket as usize) < buckets.end);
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
    /// A part of the file that holds the next frame.
    window: Option<Window>,
    window_bytes: u64,
    frame: Frame,
    record: Option<Record>,
}

impl FileCursor {
    /// The current block's position or, between frames, the least that the next can have.
    pub fn position(&self) -> Option<Position> {
        match &self.record {
            Some(record) => Some((record.bucket, self.file.runs[record.run])),
            None => self.file.frames[self.unread.clone()].first().map(|frame| {
                (frame.first_bucket as usize, self.file.runs[frame.first_run as usize])
            }),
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
        let (before, frames) = file.frames[..self.unread.end].split_at(self.unread.start);
        let bytes = before.last().map_or(0, |frame| frame.end)..frames[0].end;
        let window = match self.window.take() {
            Some(window) => window,
            None => {
                let end = frames[frames.len() - 1].end.min(bytes.start + self.window_bytes);
                let opened = Window::open(&file.file, bytes.start..end.max(bytes.end));
                opened.map_err(|fault| match fault {
                    WindowFault::Lost(what) => self.lost(what),
                    WindowFault::System(error) => file.file.failed(error),
                })?
            }
        };
        let stored = window.get(bytes).expect("the window holds this frame");
        if XxHash3_64::oneshot(stored) != frames[0].checksum || self.frame.load(stored).is_err() {
            return Err(self.lost("fails its checksum"));
        }
        let holds = |next: &FrameEntry| window.get(frames[0].end..next.end).is_some();
        self.window = frames.get(1).is_some_and(holds).then_some(window);
        self.unread.start += 1;
        Ok(())
    }

    fn lost(&self, what: &str) -> Error {
        let runs = self.file.runs.iter().zip(&self.wanted).filter(|(_, wanted)| **wanted);
        let mut maps: Vec<usize> = runs.map(|(run, _)| run.map).collect();
        maps.dedup();
        let cause = format!("the spill file {} {what}", self.file.file.path().display());
        Error::Lost { shuffle: self.shuffle, maps, cause }
    }
}
