//! Runs of several maps, merged into one file in the order of reading.
//!
//! The file holds frames, and then their index in sections. Only the sections' places stay in memory.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::file_writer::FileWriter;
use super::frame::FrameBuilder;
use super::reader::{Cursor, MergeReader};
use super::run::{Position, Run, RunId};
use super::scratch::ScratchFile;
use crate::{BlockReader, Codec, MemoryBudget, Reservation, Result};

const FRAME_BYTES: usize = 48 << 10;
/// A reader may turn to another file wherever the bucket or the map changes, so a frame ends there
/// if it has this much. Less would make the index large, and give lz4 nothing to work on.
const SHARED_FRAME_BYTES: usize = 8 << 10;
pub const FRAMES_PER_SECTION: usize = 32;

pub struct SpillFile {
    pub file: ScratchFile,
    pub runs: Vec<RunId>,
    pub sections: Vec<Entry>,
    _memory: Reservation,
}

/// Where a frame or a section of the index lies, and which blocks it is for.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub first_bucket: u32,
    /// A place in the file's list of runs.
    first_run: u32,
    pub last_bucket: u32,
    pub place: Range<u64>,
    checksum: u64,
}

impl Entry {
    pub fn is_intact(&self, stored: &[u8]) -> bool {
        XxHash3_64::oneshot(stored) == self.checksum
    }
}

impl SpillFile {
    pub fn write(
        runs: &[Arc<Run>],
        frame: FrameBuilder,
        mut file: FileWriter,
        budget: &MemoryBudget,
    ) -> Result<Self> {
        let mut ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
        ids.sort();
        let cursors = runs.iter().filter_map(|run| run.cursor(&(0..usize::MAX)));
        let blocks = MergeReader::new(cursors.map(Cursor::Memory).collect());

        let frames = write_frames(blocks, frame, &ids, &mut file)?;
        let (sections, index) = index_of(&frames, file.end_frames()?)?;
        let file = file.finish(&index)?;
        let _memory = budget.overdraw(size_of_val(&sections[..]) + size_of_val(&ids[..]));
        Ok(Self { file, runs: ids, sections, _memory })
    }

    /// The position of the first block that `entry` is for.
    pub fn start_of(&self, entry: &Entry) -> Position {
        (entry.first_bucket as usize, self.runs[entry.first_run as usize])
    }
}

fn write_frames(
    mut blocks: MergeReader,
    mut frame: FrameBuilder,
    runs: &[RunId],
    file: &mut FileWriter,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let place_of = |run: RunId| runs.partition_point(|id| *id < run);
    let mut more = blocks.advance()?;
    while more {
        let (first_bucket, first_run) = blocks.position();
        let mut last = (first_bucket, first_run.map);
        while more && frame.len() < FRAME_BYTES {
            let (bucket, run) = blocks.position();
            if (bucket, run.map) != last && frame.len() >= SHARED_FRAME_BYTES {
                break;
            }
            frame.push(bucket, place_of(run), blocks.block());
            last = (bucket, run.map);
            more = blocks.advance()?;
        }
        let start = file.len();
        let checksum =
            frame.finish(|stored| file.append(stored).map(|()| XxHash3_64::oneshot(stored)))?;
        entries.push(Entry {
            first_bucket: first_bucket as u32,
            first_run: place_of(first_run) as u32,
            last_bucket: last.0 as u32,
            place: start..file.len(),
            checksum,
        });
    }
    Ok(entries)
}

/// The sections of an index that starts at `offset`, and its bytes.
fn index_of(frames: &[Entry], offset: u64) -> Result<(Vec<Entry>, Vec<u8>)> {
    let mut sections = Vec::with_capacity(frames.len().div_ceil(FRAMES_PER_SECTION));
    let mut index = Vec::new();
    for section in frames.chunks(FRAMES_PER_SECTION) {
        let stored = Codec::Compact.encode_to_vec(&section)?;
        let start = offset + index.len() as u64;
        sections.push(Entry {
            last_bucket: section[section.len() - 1].last_bucket,
            place: start..start + stored.len() as u64,
            checksum: XxHash3_64::oneshot(&stored),
            ..section[0]
        });
        index.extend(stored);
    }
    Ok((sections, index))
}
