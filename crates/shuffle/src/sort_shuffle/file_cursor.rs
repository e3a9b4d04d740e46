//! Reads the blocks of one spill file. While it waits for its turn, it holds next to nothing.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::frame::{Frame, Record};
use super::page_cache::Fetched;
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
    fetched: Fetched,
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
        let section_start = file.start_of(file.sections.get(section)?);
        let mut cursor = (section_start.0 < end).then(|| Self {
            file: file.clone(),
            reading: reading.clone(),
            unwanted: (0..file.runs.len()).filter(|&at| !is_wanted(&file.runs[at])).collect(),
            position: None,
            frame_number: section * FRAMES_PER_SECTION,
            offset: 0,
            loaded: None,
            fetched: Fetched::default(),
        })?;
        let first_run = cursor.wanted_runs().next()?;
        cursor.position = Some(section_start.max((start, first_run)));
        Some(cursor)
    }

    pub fn is_cold(&self) -> bool {
        self.file.file.is_cold()
    }

    /// Before the first step, has the system fetch the first frames of a cold file.
    pub fn fetch_ahead(&mut self) -> Result<()> {
        let section = self.load_section(&mut None)?;
        self.loaded = Some(Box::new(Loaded { section, ..Loaded::default() }));
        self.pause();
        Ok(())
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
        loaded.record = (loaded.frame.records_from(self.offset))
            .find(|record| record.bucket >= self.reading.buckets.start && self.wants(record.run));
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

    /// Lets other cursors have their turn. It keeps what it will need again only if there is room.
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
        let mut opened = None;
        if section.is_empty() {
            *section = self.load_section(&mut opened)?;
        }
        let unread = &section[self.frame_number % FRAMES_PER_SECTION..];
        let holding = match window.take().filter(|it| it.get(&unread[0].place).is_some()) {
            Some(holding) => holding,
            None => self.read(&mut opened, self.window_for(unread))?,
        };
        let stored = self.checked(window.insert(holding), &unread[0])?;
        frame.load(stored).map_err(|_| self.lost("cannot be decompressed"))
    }

    /// Reads the section that the cursor is in, and passes over its frames of earlier buckets.
    fn load_section(&mut self, opened: &mut Option<OpenFile>) -> Result<Vec<Entry>> {
        let (number, buckets) = (self.frame_number / FRAMES_PER_SECTION, &self.reading.buckets);
        let section = self.read_section(opened, number)?;
        let before = section.partition_point(|it| (it.last_bucket as usize) < buckets.start);
        self.frame_number = self.frame_number.max(number * FRAMES_PER_SECTION + before);
        if self.is_cold() {
            let is_wanted = |entry: &&Entry| (entry.first_bucket as usize) < buckets.end;
            let end_in =
                |section: &[Entry]| section.iter().rfind(is_wanted).map_or(0, |it| it.place.end);
            let end = match self.file.sections[number + 1..].iter().take_while(is_wanted).count() {
                0 => end_in(&section),
                further => end_in(&self.read_section(opened, number + further)?),
            };
            let start = section[self.frame_number % FRAMES_PER_SECTION].place.start;
            self.fetched.move_to(self.file.file.path(), start..end);
        }
        Ok(section)
    }

    fn read_section(&self, opened: &mut Option<OpenFile>, number: usize) -> Result<Vec<Entry>> {
        let entry = &self.file.sections[number];
        let stored = self.read(opened, entry.place.clone())?;
        Codec::Compact.decode(self.checked(&stored, entry)?)
    }

    /// `opened` spares a second read in the same turn the opening.
    fn read(&self, opened: &mut Option<OpenFile>, place: Range<u64>) -> Result<Window> {
        let file = &self.file.file;
        file.count_read(place.end - place.start);
        let open = match opened {
            Some(open) => open,
            None => opened.insert(OpenFile::new(file, |what| self.lost(what))?),
        };
        open.window(place).map_err(|error| file.failed(error))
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

    /// `run` is a place in the file's list.
    fn wants(&self, run: usize) -> bool {
        self.unwanted.binary_search(&run).is_err()
    }

    fn wanted_runs(&self) -> impl Iterator<Item = RunId> {
        (0..self.file.runs.len()).filter(|&at| self.wants(at)).map(|at| self.file.runs[at])
    }

    fn lost(&self, what: &str) -> Error {
        let mut maps: Vec<_> = self.wanted_runs().map(|run| run.map).collect();
        maps.dedup();
        let cause = format!("the spill file {} {what}", self.file.file.path().display());
        Error::Lost { shuffle: self.reading.shuffle, maps, cause }
    }
}

impl Drop for FileCursor {
    fn drop(&mut self) {
        self.fetched.give_up(self.file.file.path());
    }
}
