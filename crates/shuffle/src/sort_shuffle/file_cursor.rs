//! Reads the blocks of one spill file, in memory that does not grow with the number of files.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::frame::{Frame, Record};
use super::run::{Position, RunId};
use super::spill_file::{Entry, FRAMES_PER_SECTION, SpillFile};
use super::window::{OpenFile, Window};
use crate::{Codec, Error, Result};

/// The most that a cursor maps at once. Unmapping is what releases the pages that it has read.
const LARGEST_WINDOW: u64 = 256 << 10;
/// This much is read even if the reader may turn to another file sooner. Opening costs as much.
const SMALL_WINDOW: u64 = 32 << 10;

/// What the cursors of one reader share.
pub struct Reading {
    /// Goes into errors.
    shuffle: Option<u64>,
    buckets: Range<usize>,
    window_bytes: u64,
    /// What is left of the memory in which cursors keep their frames while others have their turn.
    room: Cell<usize>,
}

impl Reading {
    pub fn new(shuffle: Option<u64>, buckets: Range<usize>, task_share: usize) -> Rc<Self> {
        let window_bytes = LARGEST_WINDOW.min(task_share as u64 / 16);
        Rc::new(Self { shuffle, buckets, window_bytes, room: Cell::new(task_share / 8) })
    }
}

/// Loads nothing until its turn has come.
pub struct FileCursor {
    file: Arc<SpillFile>,
    reading: Rc<Reading>,
    /// The places of the runs to pass over, ascending.
    unwanted: Vec<usize>,
    position: Option<Position>,
    frame_number: usize,
    /// Where in that frame the search for a block goes on.
    offset: usize,
    loaded: Option<Box<Loaded>>,
}

/// What a cursor can let go of, and load again.
#[derive(Default)]
struct Loaded {
    /// The section of the index that has the cursor's frame, or nothing.
    section: Vec<Entry>,
    window: Option<Window>,
    frame: Frame,
    record: Option<Record>,
    /// Taken from the reader's room, until the next step.
    room_taken: usize,
}

impl FileCursor {
    /// A cursor before the first block to be read, if the file may hold one.
    pub fn new(
        file: &Arc<SpillFile>,
        reading: &Rc<Reading>,
        is_wanted: impl Fn(&RunId) -> bool,
    ) -> Option<Self> {
        let Range { start, end } = reading.buckets;
        let section = file.sections.partition_point(|it| (it.last_bucket as usize) < start);
        let first_run = *file.runs.iter().find(|run| is_wanted(run))?;
        let position = file.start_of(file.sections.get(section)?).max((start, first_run));
        (position.0 < end).then(|| Self {
            file: file.clone(),
            reading: reading.clone(),
            unwanted: (0..file.runs.len()).filter(|&at| !is_wanted(&file.runs[at])).collect(),
            position: Some(position),
            frame_number: section * FRAMES_PER_SECTION,
            offset: 0,
            loaded: None,
        })
    }

    /// The current block's position or, if none is loaded, the least that the next can have.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    pub fn block(&self) -> Option<&[u8]> {
        let loaded = self.loaded.as_ref()?;
        loaded.record.as_ref().map(|record| loaded.frame.block(record))
    }

    /// Moves to the frame's next block. With no block loaded, it loads a frame first.
    pub fn step(&mut self) -> Result<()> {
        let mut loaded = self.loaded.take().unwrap_or_default();
        self.reading.room.update(|room| room + std::mem::take(&mut loaded.room_taken));
        match &loaded.record {
            Some(record) => self.offset = record.end(),
            None => self.load_frame(&mut loaded)?,
        }
        loaded.record = loaded.frame.records_from(self.offset).find(|record| {
            record.bucket >= self.reading.buckets.start
                && self.unwanted.binary_search(&record.run).is_err()
        });
        if let Some(record) = &loaded.record {
            self.offset = record.start;
            self.position = Some((record.bucket, self.file.runs[record.run]));
        } else {
            (self.frame_number, self.offset) = (self.frame_number + 1, 0);
            let next = match self.frame_number % FRAMES_PER_SECTION {
                0 => {
                    loaded.section.clear();
                    self.file.sections.get(self.frame_number / FRAMES_PER_SECTION)
                }
                at => loaded.section.get(at),
            };
            self.position = next.map(|entry| self.file.start_of(entry));
        }
        self.loaded = Some(loaded);
        Ok(())
    }

    /// After a step, lets other cursors have their turn. It keeps what it will need again only if there is room.
    pub fn pause(&mut self) {
        let Some(loaded) = &mut self.loaded else { return };
        loaded.window = None;
        if loaded.record.is_none() {
            loaded.frame = Frame::default();
        }
        loaded.room_taken =
            size_of::<Loaded>() + size_of_val(&loaded.section[..]) + loaded.frame.footprint();
        match self.reading.room.get().checked_sub(loaded.room_taken) {
            Some(left) => self.reading.room.set(left),
            None => self.loaded = None,
        }
    }

    fn load_frame(&mut self, loaded: &mut Loaded) -> Result<()> {
        let Loaded { section, window, frame, .. } = loaded;
        let (file, mut opened) = (self.file.clone(), None);
        let mut read = |cursor: &Self, place| {
            let open = match opened.take() {
                Some(open) => open,
                None => OpenFile::new(&file.file, |what| cursor.lost(what))?,
            };
            opened.insert(open).window(place).map_err(|error| file.file.failed(error))
        };
        if section.is_empty() {
            let number = self.frame_number / FRAMES_PER_SECTION;
            let entry = &file.sections[number];
            let stored = read(self, entry.place.clone())?;
            *section = Codec::Compact.decode(self.checked(&stored, entry)?)?;
            let start = self.reading.buckets.start;
            let before = section.partition_point(|it| (it.last_bucket as usize) < start);
            self.frame_number = self.frame_number.max(number * FRAMES_PER_SECTION + before);
        }
        let unread = &section[self.frame_number % FRAMES_PER_SECTION..];
        let holding = match window.take().filter(|it| it.get(&unread[0].place).is_some()) {
            Some(holding) => holding,
            None => read(self, self.window_for(unread))?,
        };
        let stored = self.checked(window.insert(holding), &unread[0])?;
        frame.load(stored).map_err(|_| self.lost("cannot be decompressed"))
    }

    /// The first of `frames`, and those after it that are likely to be read in the same turn.
    fn window_for(&self, frames: &[Entry]) -> Range<u64> {
        let (first, Reading { buckets, window_bytes, .. }) = (&frames[0], &*self.reading);
        let bucket_and_map = |entry: &Entry| {
            let (bucket, run) = self.file.start_of(entry);
            (bucket, run.map)
        };
        let follows = |entry: &&Entry| {
            let bytes = entry.place.end - first.place.start;
            (entry.first_bucket as usize) < buckets.end
                && bytes <= *window_bytes
                && (bytes <= SMALL_WINDOW || bucket_and_map(entry) == bucket_and_map(first))
        };
        first.place.start..frames.iter().take_while(follows).last().unwrap_or(first).place.end
    }

    fn checked<'a>(&self, window: &'a Window, entry: &Entry) -> Result<&'a [u8]> {
        let stored = window.get(&entry.place).expect("the window was opened for this");
        if entry.is_intact(stored) { Ok(stored) } else { Err(self.lost("fails its checksum")) }
    }

    fn lost(&self, what: &str) -> Error {
        let is_wanted = |at: &usize| self.unwanted.binary_search(at).is_err();
        let runs = &self.file.runs;
        let mut maps: Vec<_> = (0..runs.len()).filter(is_wanted).map(|at| runs[at].map).collect();
        maps.dedup();
        let cause = format!("the spill file {} {what}", self.file.file.path().display());
        Error::Lost { shuffle: self.reading.shuffle, maps, cause }
    }
}
