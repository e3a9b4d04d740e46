//! The part of a spill file that one reader wants: where its frames lie, and checked reads of them.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::reading::Reading;
use super::run::{Position, RunId};
use super::spill_file::{Entry, FRAMES_PER_SECTION, SpillFile};
use super::window::{OpenFile, Window};
use crate::{Codec, Error, Result};

pub struct FilePart {
    pub file: Arc<SpillFile>,
    pub reading: Rc<Reading>,
    /// The places of the runs to pass over, ascending.
    unwanted: Vec<usize>,
}

impl FilePart {
    /// The part, unless it is known to be empty. With it come a frame number and a position that
    /// none of its blocks lies before.
    pub fn find(
        file: &Arc<SpillFile>,
        reading: &Rc<Reading>,
        is_wanted: impl Fn(&RunId) -> bool,
    ) -> Option<(Self, usize, Position)> {
        let Range { start, end } = reading.buckets;
        let section = file.sections.partition_point(|it| (it.last_bucket as usize) < start);
        let section_start = file.start_of(file.sections.get(section)?);
        let part = (section_start.0 < end).then(|| Self {
            file: file.clone(),
            reading: reading.clone(),
            unwanted: (0..file.runs.len()).filter(|&at| !is_wanted(&file.runs[at])).collect(),
        })?;
        let position = section_start.max((start, part.wanted_runs().next()?));
        Some((part, section * FRAMES_PER_SECTION, position))
    }

    /// The section of the index with frame `from`, and the first frame from there on that is not
    /// wholly for earlier buckets.
    pub fn read_section(
        &self,
        opened: &mut Option<OpenFile>,
        from: usize,
    ) -> Result<(Vec<Entry>, usize)> {
        let number = from / FRAMES_PER_SECTION;
        let entry = &self.file.sections[number];
        let stored = self.read(opened, entry.place.clone())?;
        let section: Vec<Entry> = Codec::Compact.decode(self.checked(&stored, entry)?)?;
        let first_bucket = self.reading.buckets.start;
        let before = section.partition_point(|it| (it.last_bucket as usize) < first_bucket);
        Ok((section, from.max(number * FRAMES_PER_SECTION + before)))
    }

    /// Where a frame starts, unless that is past the part. It lies in `section`, or starts one.
    pub fn position_of(&self, section: &[Entry], frame: usize) -> Option<Position> {
        let entry = match frame % FRAMES_PER_SECTION {
            0 => self.file.sections.get(frame / FRAMES_PER_SECTION),
            at => section.get(at),
        };
        Some(self.file.start_of(entry?)).filter(|start| start.0 < self.reading.buckets.end)
    }

    /// The place and count of the first of `frames`, and of those after it that lie within
    /// `small_bytes` or are likely to be read in the same turn.
    pub fn window_for(&self, frames: &[Entry], small_bytes: u64) -> (Range<u64>, usize) {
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

    /// `opened` spares a second read in the same turn the opening.
    pub fn read(&self, opened: &mut Option<OpenFile>, place: Range<u64>) -> Result<Window> {
        let file = &self.file.file;
        let open = match opened {
            Some(open) => open,
            None => opened.insert(OpenFile::new(file, |what| self.lost(what))?),
        };
        open.window(place).map_err(|error| file.failed(error))
    }

    pub fn checked<'a>(&self, window: &'a Window, entry: &Entry) -> Result<&'a [u8]> {
        let stored = window.get(&entry.place).expect("the window was opened for this");
        if entry.is_intact(stored) { Ok(stored) } else { Err(self.lost("fails its checksum")) }
    }

    /// `run` is a place in the file's list.
    pub fn wants(&self, run: usize) -> bool {
        self.unwanted.binary_search(&run).is_err()
    }

    pub fn lost(&self, what: &str) -> Error {
        let mut maps: Vec<_> = self.wanted_runs().map(|run| run.map).collect();
        maps.dedup();
        let cause = format!("the spill file {} {what}", self.file.file.path().display());
        Error::Lost { shuffle: self.reading.shuffle, maps, cause }
    }

    fn wanted_runs(&self) -> impl Iterator<Item = RunId> {
        (0..self.file.runs.len()).filter(|&at| self.wants(at)).map(|at| self.file.runs[at])
    }
}
