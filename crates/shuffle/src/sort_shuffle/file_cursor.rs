//! Reads the blocks of one spill file. While it waits for its turn, it holds next to nothing.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::fetch::Fetch;
use super::frame::{Frame, Record};
use super::run::{Position, RunId};
use super::scratch::ScratchFile;
use super::spill_file::{Entry, FRAMES_PER_SECTION, SpillFile};
use super::window::{OpenFile, Window};
use crate::{Codec, Error, Result, StoreSpec};

/// The most that a cursor maps at once. Unmapping is what releases the pages that it has read.
const LARGEST_WINDOW: u64 = 256 << 10;
/// This much is read even if the reader may turn to another file sooner. Opening costs as much.
const SMALL_WINDOW: u64 = 32 << 10;
/// The same for a window that is fetched from the disk.
const SMALL_FETCH: u64 = 64 << 10;
/// A reader that needs less of a file leaves it to the system, whose reading ahead then serves the
/// readers of the next buckets too.
const LEAST_WORTH_FETCHING: u64 = 32 << 10;
const MOST_FETCHED_AHEAD: u64 = 2 << 20;

/// What the cursors of one reader share.
pub struct Reading {
    /// Goes into errors.
    shuffle: Option<u64>,
    buckets: Range<usize>,
    all_buckets: usize,
    window_bytes: u64,
    /// What is left of the memory in which cursors keep their frames while others have their turn.
    room: Cell<usize>,
    /// The bytes that were asked of the disk and are not yet being read, and the point to stop at.
    ahead: Cell<u64>,
    most_ahead: u64,
}

impl Reading {
    pub fn new(spec: &StoreSpec, buckets: Range<usize>, task_share: usize) -> Rc<Self> {
        let window_bytes = LARGEST_WINDOW.min(task_share as u64 / 16);
        // A sort reads many such runs at once.
        let is_run = spec.shuffle.is_none() && !spec.on_disk && spec.buckets == 1;
        Rc::new(Self {
            shuffle: spec.shuffle,
            buckets,
            all_buckets: spec.buckets,
            window_bytes,
            room: Cell::new(task_share / 8),
            ahead: Cell::new(0),
            most_ahead: if is_run { 1 } else { MOST_FETCHED_AHEAD.min(task_share as u64 / 16) },
        })
    }

    fn should_fetch(&self, file: &ScratchFile) -> bool {
        let likely_bytes = file.len() * self.buckets.len() as u64 / self.all_buckets as u64;
        file.is_direct() && likely_bytes >= LEAST_WORTH_FETCHING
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
    fetches: VecDeque<Fetch>,
    /// The number and position of the first frame that is still to be fetched.
    unfetched: Option<(usize, Position)>,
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
            fetches: VecDeque::new(),
            unfetched: None,
        })?;
        let first_run = cursor.wanted_runs().next()?;
        let position = section_start.max((start, first_run));
        cursor.position = Some(position);
        cursor.unfetched =
            reading.should_fetch(&file.file).then_some((cursor.frame_number, position));
        Some(cursor)
    }

    /// The position of the next window to fetch.
    pub fn unfetched(&self) -> Option<Position> {
        self.unfetched.map(|(_, position)| position)
    }

    /// Starts to fetch the next window. Returns `false` if the reader has fetched enough for now.
    pub fn fetch_ahead(&mut self) -> Result<bool> {
        if self.reading.ahead.get() >= self.reading.most_ahead {
            return Ok(false);
        }
        let Some((from, _)) = self.unfetched.take() else { return Ok(true) };
        let (section, first) = self.read_section(&mut None, from)?;
        let frames = &section[first % FRAMES_PER_SECTION..];
        if self.position_of(&section, first).is_some() {
            let (place, count) = self.window_for(frames, SMALL_FETCH);
            self.reading.ahead.update(|ahead| ahead + (place.end - place.start));
            self.fetches.push_back(self.file.file.fetch(place));
            self.unfetched =
                self.position_of(&section, first + count).map(|at| (first + count, at));
        }
        Ok(true)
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
            let is_wanted = record.bucket < self.reading.buckets.end;
            self.position = is_wanted.then(|| (record.bucket, self.file.runs[record.run]));
        } else {
            (self.frame_number, self.offset) = (self.frame_number + 1, 0);
            self.position = self.position_of(&loaded.section, self.frame_number);
            if self.frame_number.is_multiple_of(FRAMES_PER_SECTION) {
                loaded.section.clear();
            }
        }
        self.loaded = Some(loaded);
        Ok(())
    }

    /// Lets other cursors have their turn. It keeps what it will need again only if there is room.
    pub fn pause(&mut self) {
        let Some(loaded) = &mut self.loaded else { return };
        loaded.window.take_if(|window| window.fetched_bytes().is_none());
        if loaded.record.is_none() {
            loaded.frame = Frame::default();
        }
        loaded.room_taken = size_of::<Loaded>()
            + size_of_val(&loaded.section[..])
            + loaded.frame.footprint()
            + loaded.window.as_ref().and_then(Window::fetched_bytes).unwrap_or(0);
        match self.reading.room.get().checked_sub(loaded.room_taken) {
            Some(left) => self.reading.room.set(left),
            None => self.loaded = None,
        }
    }

    fn load_frame(&mut self, loaded: &mut Loaded) -> Result<()> {
        let Loaded { section, window, frame, .. } = loaded;
        let mut opened = None;
        if section.is_empty() {
            (*section, self.frame_number) = self.read_section(&mut opened, self.frame_number)?;
        }
        let unread = &section[self.frame_number % FRAMES_PER_SECTION..];
        let holding = match window.take().or_else(|| self.take_fetched(&unread[0])) {
            Some(holding) => holding,
            None => self.read(&mut opened, self.window_for(unread, SMALL_WINDOW).0)?,
        };
        let stored = self.checked(&holding, &unread[0])?;
        frame.load(stored).map_err(|_| self.lost("cannot be decompressed"))?;
        *window =
            unread.get(1).and_then(|next| holding.get(&next.place)).is_some().then_some(holding);
        Ok(())
    }

    /// The window that was fetched for `frame`, if there is one.
    fn take_fetched(&mut self, frame: &Entry) -> Option<Window> {
        while let Some(fetch) = self.fetches.pop_front_if(|it| it.place.start <= frame.place.start)
        {
            self.reading.ahead.update(|ahead| ahead - (fetch.place.end - fetch.place.start));
            if fetch.place.end >= frame.place.end {
                return fetch.wait();
            }
        }
        None
    }

    /// The section of the index with frame `from`, and the first frame from there on that is not
    /// wholly for earlier buckets.
    fn read_section(
        &self,
        opened: &mut Option<OpenFile>,
        from: usize,
    ) -> Result<(Vec<Entry>, usize)> {
        let number = from / FRAMES_PER_SECTION;
        let entry = &self.file.sections[number];
        let stored = self.read(opened, entry.place.clone())?;
        let section: Vec<Entry> = Codec::Compact.decode(self.checked(&stored, entry)?)?;
        let before =
            section.partition_point(|it| (it.last_bucket as usize) < self.reading.buckets.start);
        Ok((section, from.max(number * FRAMES_PER_SECTION + before)))
    }

    /// Where a frame starts, unless that is past what is read. It lies in `section`, or starts one.
    fn position_of(&self, section: &[Entry], frame: usize) -> Option<Position> {
        let entry = match frame % FRAMES_PER_SECTION {
            0 => self.file.sections.get(frame / FRAMES_PER_SECTION),
            at => section.get(at),
        };
        Some(self.file.start_of(entry?)).filter(|start| start.0 < self.reading.buckets.end)
    }

    /// `opened` spares a second read in the same turn the opening.
    fn read(&self, opened: &mut Option<OpenFile>, place: Range<u64>) -> Result<Window> {
        let file = &self.file.file;
        let open = match opened {
            Some(open) => open,
            None => opened.insert(OpenFile::new(file, |what| self.lost(what))?),
        };
        open.window(place).map_err(|error| file.failed(error))
    }

    /// The place and count of the first of `frames`, and of those after it that lie within
    /// `small_bytes` or are likely to be read in the same turn.
    fn window_for(&self, frames: &[Entry], small_bytes: u64) -> (Range<u64>, usize) {
        let (first, Reading { buckets, window_bytes, .. }) = (&frames[0], &*self.reading);
        let bucket_and_map = |entry: &Entry| {
            let (bucket, run) = self.file.start_of(entry);
            (bucket, run.map)
        };
        let follows = |entry: &&Entry| {
            let bytes = entry.place.end - first.place.start;
            (entry.first_bucket as usize) < buckets.end
                && bytes <= *window_bytes
                && (bytes <= small_bytes || bucket_and_map(entry) == bucket_and_map(first))
        };
        let count = frames.iter().take_while(follows).count().max(1);
        (first.place.start..frames[count - 1].place.end, count)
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
        let unused: u64 = self.fetches.iter().map(|it| it.place.end - it.place.start).sum();
        self.reading.ahead.update(|ahead| ahead - unused);
    }
}
