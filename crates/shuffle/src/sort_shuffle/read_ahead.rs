//! Fetches the windows of a file from the disk, before its cursor comes to them.

use std::collections::VecDeque;
use std::rc::Rc;

use super::fetch::Fetch;
use super::file_part::FilePart;
use super::reading::Reading;
use super::run::Position;
use super::spill_file::{Entry, FRAMES_PER_SECTION};
use super::window::Window;
use crate::Result;

/// This much is fetched even if the reader may turn to another file sooner.
const SMALL_FETCH: u64 = 64 << 10;

pub struct ReadAhead {
    /// The number and position of the first frame that is still to be fetched.
    next: Option<(usize, Position)>,
    fetches: VecDeque<(Fetch, Counted)>,
}

/// Bytes that count as fetched ahead, until this is dropped.
struct Counted(u64, Rc<Reading>);

impl ReadAhead {
    pub fn new(frame: usize, position: Position) -> Self {
        Self { next: Some((frame, position)), fetches: VecDeque::new() }
    }

    /// The position of the next window to fetch.
    pub fn position(&self) -> Option<Position> {
        self.next.map(|(_, position)| position)
    }

    pub fn fetch_next(&mut self, part: &FilePart) -> Result<()> {
        let Some((from, _)) = self.next.take() else { return Ok(()) };
        let (section, first) = part.read_section(&mut None, from)?;
        if part.position_of(&section, first).is_some() {
            let (place, count) =
                part.window_for(&section[first % FRAMES_PER_SECTION..], SMALL_FETCH);
            let counted = Counted::new(place.end - place.start, &part.reading);
            self.fetches.push_back((part.file.file.fetch(place), counted));
            self.next = part.position_of(&section, first + count).map(|at| (first + count, at));
        }
        Ok(())
    }

    /// Waits for the window that holds `frame`, if one was fetched and has not been taken.
    pub fn take(&mut self, frame: &Entry) -> Option<Window> {
        loop {
            let (fetch, _) =
                self.fetches.pop_front_if(|it| it.0.place.start <= frame.place.start)?;
            if fetch.place.end >= frame.place.end {
                return fetch.wait();
            }
        }
    }
}

impl Counted {
    fn new(bytes: u64, reading: &Rc<Reading>) -> Self {
        reading.fetched_ahead.update(|ahead| ahead + bytes);
        Self(bytes, reading.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.fetched_ahead.update(|ahead| ahead - self.0);
    }
}
