//! Whether a line starts inside quotes, found by reading backwards.
//!
//! A run of quotes of even length changes nothing. An odd run after a separator or a line break
//! opens a field or closes one. Any other odd run closes a field or is plain text, so what follows
//! it is outside quotes either way. The search ends at such a run, or at a place already known.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use memchr::memrchr;
use parking_lot::Mutex;

use crate::FileError;
use crate::read::input::Input;
use crate::read::window::{READ_BYTES, Window};

/// The answers so far, so that the splits of a file without quotes do not each search all of it.
#[derive(Default)]
pub struct QuoteStates(Mutex<BTreeMap<(PathBuf, u64), bool>>);

impl QuoteStates {
    /// Whether the window's position, which is the start of a line, is inside quotes.
    pub fn is_inside(
        &self,
        window: &Window,
        first_record: u64,
        separator: u8,
    ) -> Result<bool, FileError> {
        let (input, position) = (&window.input, window.position());
        if position <= first_record || input.options.literal_quotes {
            return Ok(false);
        }
        let inside = self.search(input, first_record..=position, separator)?;
        self.0.lock().insert((input.path().into(), position), inside);
        Ok(inside)
    }

    /// Notes that a reader has moved on from one record to a later one, so that the search for the
    /// next split ends where it meets that reader.
    pub fn move_on(&self, path: &Path, from: u64, to: u64) {
        let mut known = self.0.lock();
        known.remove(&(path.into(), from));
        known.insert((path.into(), to), false);
    }

    /// The last place among `bytes` for which there is an answer.
    fn last_known(&self, path: &Path, bytes: RangeInclusive<u64>) -> Option<(u64, bool)> {
        let places = (path.into(), *bytes.start())..=(path.into(), *bytes.end());
        self.0.lock().range(places).next_back().map(|((_, offset), inside)| (*offset, *inside))
    }

    fn search(
        &self,
        input: &Input,
        bytes: RangeInclusive<u64>,
        separator: u8,
    ) -> Result<bool, FileError> {
        let (first_record, position) = bytes.into_inner();
        let (mut file, mut buffer) = (input.split.file.open()?, vec![0; READ_BYTES]);
        let (mut end, mut run, mut flipped) = (position, 0u64, false);
        // No quote lies between here and the position.
        let mut quote_free = position;
        loop {
            // Other tasks search at the same time, so an answer may turn up at a place passed.
            if let Some((_, inside)) = self.last_known(input.path(), quote_free..=position) {
                return Ok(inside);
            }
            let known = self.last_known(input.path(), first_record..=end);
            let (known, inside_there) = known.unwrap_or((first_record, false));
            if known == end {
                return Ok(inside_there ^ flipped ^ (run % 2 == 1));
            }
            let start = end.saturating_sub(READ_BYTES as u64).max(known);
            let block = &mut buffer[..(end - start) as usize];
            let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(block));
            read.map_err(|error| input.failed(error))?;
            let mut unseen = block.len();
            while let Some(at) =
                if run == 0 { memrchr(b'"', &block[..unseen]) } else { unseen.checked_sub(1) }
            {
                unseen = at;
                match block[at] {
                    b'"' => run += 1,
                    _ if run % 2 == 0 => run = 0,
                    byte if [separator, b'\r', b'\n'].contains(&byte) => {
                        (run, flipped) = (0, !flipped);
                    }
                    _ => return Ok(flipped),
                }
            }
            if quote_free == end && unseen == block.len() {
                quote_free = start;
            }
            end = start;
        }
    }
}
