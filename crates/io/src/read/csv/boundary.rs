//! Whether a line starts inside quotes, found by reading backwards.
//!
//! A run of quotes of even length changes nothing. An odd run after a separator or a line break
//! opens a field or closes one. Any other odd run closes a field or is plain text, so what follows
//! it is outside quotes either way. The search ends at such a run, or at a place already known.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use memchr::memrchr;
use parking_lot::Mutex;

use crate::FileError;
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
        let may_be_inside = position > first_record && !input.options.literal_quotes;
        let Some(file) = window.plain_file().filter(|_| may_be_inside) else { return Ok(false) };
        let place = |offset| (input.path().to_owned(), offset);
        let (known, inside_there) = (self.0.lock().range(place(first_record)..=place(position)))
            .next_back()
            .map_or((first_record, false), |((_, offset), inside)| (*offset, *inside));
        let inside = search(file, known..position, inside_there, separator);
        let inside = inside.map_err(|error| input.failed(error))?;
        self.0.lock().insert(place(position), inside);
        Ok(inside)
    }
}

fn search(
    mut file: &File,
    lines: Range<u64>,
    inside_at_start: bool,
    separator: u8,
) -> io::Result<bool> {
    let mut buffer = vec![0; READ_BYTES];
    let (mut end, mut run, mut flipped) = (lines.end, 0u64, false);
    while end > lines.start {
        let start = end.saturating_sub(READ_BYTES as u64).max(lines.start);
        let block = &mut buffer[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(block)?;
        let mut unseen = block.len();
        while let Some(at) =
            if run == 0 { memrchr(b'"', &block[..unseen]) } else { unseen.checked_sub(1) }
        {
            unseen = at;
            match block[at] {
                b'"' => run += 1,
                _ if run % 2 == 0 => run = 0,
                byte if [separator, b'\r', b'\n'].contains(&byte) => (run, flipped) = (0, !flipped),
                _ => return Ok(flipped),
            }
        }
        end = start;
    }
    Ok(inside_at_start ^ flipped ^ (run % 2 == 1))
}
