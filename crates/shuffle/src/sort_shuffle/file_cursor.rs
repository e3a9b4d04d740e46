//! Reads the blocks of one spill file. While it waits for its turn, it holds next to nothing.

use super::file_part::FilePart;
use super::frame::{Frame, Record};
use super::read_ahead::ReadAhead;
use super::run::Position;
use super::spill_file::{Entry, FRAMES_PER_SECTION};
use super::window::Window;
use crate::Result;

/// This much is read even if the reader may turn to another file sooner. Opening costs as much.
const SMALL_WINDOW: u64 = 32 << 10;

/// Loads nothing until its turn has come.
pub struct FileCursor {
    part: FilePart,
    position: Option<Position>,
    frame_number: usize,
    /// Where in that frame the search for a block goes on.
    offset: usize,
    loaded: Option<Box<Loaded>>,
    ahead: Option<Box<ReadAhead>>,
}

/// What a cursor can let go of, and load again.
#[derive(Default)]
struct Loaded {
    /// The section of the index that has the cursor's frame, or nothing.
    section: Vec<Entry>,
    /// It holds the next frame.
    window: Option<Window>,
    frame: Frame,
    record: Option<Record>,
    /// Taken from the reader's room, until the next step.
    room_taken: usize,
}

impl FileCursor {
    /// A cursor before the first block of what [`FilePart::find`] found.
    pub fn new((part, frame_number, position): (FilePart, usize, Position)) -> Self {
        let ahead = (part.reading.should_fetch(&part.file.file))
            .then(|| Box::new(ReadAhead::new(frame_number, position)));
        Self { part, position: Some(position), frame_number, offset: 0, loaded: None, ahead }
    }

    /// The current block's position or, if none is loaded, the least that the next can have.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// The position of the next window to fetch from the disk.
    pub fn unfetched(&self) -> Option<Position> {
        self.ahead.as_ref()?.position()
    }

    /// Starts to fetch that window. Returns `false` if the reader has fetched enough for now.
    pub fn fetch_ahead(&mut self) -> Result<bool> {
        match &mut self.ahead {
            Some(_) if self.part.reading.has_fetched_enough() => Ok(false),
            Some(ahead) => ahead.fetch_next(&self.part).map(|()| true),
            None => Ok(true),
        }
    }

    pub fn block(&self) -> Option<&[u8]> {
        let loaded = self.loaded.as_ref()?;
        loaded.record.as_ref().map(|record| loaded.frame.block(record))
    }

    /// Moves to the frame's next block. With no block loaded, it loads a frame first.
    pub fn step(&mut self) -> Result<()> {
        let mut loaded = self.loaded.take().unwrap_or_default();
        self.part.reading.room.update(|room| room + std::mem::take(&mut loaded.room_taken));
        match &loaded.record {
            Some(record) => self.offset = record.end(),
            None => self.load_frame(&mut loaded)?,
        }
        let (part, buckets) = (&self.part, &self.part.reading.buckets);
        loaded.record = (loaded.frame.records_from(self.offset))
            .find(|record| record.bucket >= buckets.start && part.wants(record.run));
        if let Some(record) = &loaded.record {
            self.offset = record.start;
            self.position =
                (record.bucket < buckets.end).then(|| (record.bucket, part.file.runs[record.run]));
        } else {
            (self.frame_number, self.offset) = (self.frame_number + 1, 0);
            self.position = part.position_of(&loaded.section, self.frame_number);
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
        let fetched_bytes = loaded.window.as_ref().and_then(Window::fetched_bytes);
        loaded.window.take_if(|_| fetched_bytes.is_none());
        if loaded.record.is_none() {
            loaded.frame = Frame::default();
        }
        loaded.room_taken = size_of::<Loaded>()
            + size_of_val(&loaded.section[..])
            + loaded.frame.footprint()
            + fetched_bytes.unwrap_or(0);
        let room = &self.part.reading.room;
        match room.get().checked_sub(loaded.room_taken) {
            Some(left) => room.set(left),
            None => self.loaded = None,
        }
    }

    fn load_frame(&mut self, loaded: &mut Loaded) -> Result<()> {
        let (Loaded { section, window, frame, .. }, part) = (loaded, &self.part);
        let mut opened = None;
        if section.is_empty() {
            (*section, self.frame_number) = part.read_section(&mut opened, self.frame_number)?;
        }
        let unread = &section[self.frame_number % FRAMES_PER_SECTION..];
        let holding = match window.take().or_else(|| self.ahead.as_mut()?.take(&unread[0])) {
            Some(holding) => holding,
            None => part.read(&mut opened, part.window_for(unread, SMALL_WINDOW).0)?,
        };
        let stored = part.checked(&holding, &unread[0])?;
        frame.load(stored).map_err(|_| part.lost("cannot be decompressed"))?;
        let holds_next = unread.get(1).is_some_and(|next| holding.get(&next.place).is_some());
        *window = holds_next.then_some(holding);
        Ok(())
    }
}
