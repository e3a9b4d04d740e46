//! A moving view of a file's whole lines. A line ends at LF, CRLF or CR, as in Spark.

use std::io::{Read, Seek, SeekFrom};

use memchr::{memchr2, memrchr2};

use super::input::{Input, TextStream, Validator};
use crate::{FileError, Position, UTF8_MARK};

pub const READ_BYTES: usize = 64 << 10;

pub struct Window {
    pub input: Input,
    stream: TextStream,
    buffer: Vec<u8>,
    /// How much of `buffer` holds text.
    filled: usize,
    /// Where `buffer` starts in the text.
    offset: u64,
    /// Where the next line starts in `buffer`.
    next: usize,
    /// Where the last whole line in `buffer` ends, with its line break.
    whole: usize,
    /// Records that start here or later belong to other splits.
    end: u64,
}

impl Window {
    /// A window at the top of the file, past any byte order mark and the rows to skip.
    pub fn open(input: Input) -> Result<Self, FileError> {
        let stream = input.open_text()?;
        // A small file gets a small buffer, as there may be many of them.
        let buffer = vec![0; (input.split.file.len + 1).min(READ_BYTES as u64) as usize];
        let mut window =
            Self { input, stream, buffer, filled: 0, offset: 0, next: 0, whole: 0, end: u64::MAX };
        if window.advance()? && window.rest().starts_with(UTF8_MARK.as_bytes()) {
            window.consume(UTF8_MARK.len());
        }
        for _ in 0..window.input.options.skip_rows {
            if !window.advance()? {
                break;
            }
            window.consume(window.lines(1).len());
        }
        Ok(window)
    }

    /// Moves on to the first line that starts in the split, and ends the window with the split.
    pub fn enter_split(&mut self) -> Result<(), FileError> {
        let bytes = self.input.split.bytes.clone();
        let Some(mut file) = self.stream.plain_file.as_deref() else {
            // A byte order mark may have shown only now that the first split must read it all.
            self.end = if bytes.start == 0 { u64::MAX } else { 0 };
            return Ok(());
        };
        self.end = bytes.end;
        if self.position() >= bytes.start {
            return Ok(());
        }
        // The line that holds the byte before the split belongs to an earlier split.
        (self.offset, self.next, self.whole, self.filled) = (bytes.start - 1, 0, 0, 0);
        file.seek(SeekFrom::Start(self.offset)).map_err(|error| self.input.failed(error))?;
        while self.whole == 0 && self.position() < self.end {
            self.next = self.filled.saturating_sub(1);
            self.whole = self.next;
            self.read_block()?;
            if self.filled == 0 {
                break;
            }
        }
        self.next = line_end(self.rest(), 0);
        Ok(())
    }

    /// Whether another line starts in the split. If so, it is in the window.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, FileError> {
        Ok(self.position() < self.end && (self.next < self.whole || self.extend("")?))
    }

    /// Adds at least one line to the window, unless the file has ended. `hint` is for the error
    /// if the window has outgrown the largest record.
    pub fn extend(&mut self, hint: &str) -> Result<bool, FileError> {
        let before = self.rest().len();
        loop {
            if self.filled - self.next > self.input.record_limit() {
                return Err(self.too_large(hint));
            }
            let more = self.read_block()?;
            if self.rest().len() > before || !more {
                return Ok(self.rest().len() > before);
            }
        }
    }

    fn too_large(&self, hint: &str) -> FileError {
        let reason = format!(
            "a record is larger than the limit of {} bytes, which is a quarter of the memory budget \
             and at most 1 GiB{hint}",
            self.input.record_limit()
        );
        self.input.malformed(Position::Byte(self.position()), reason)
    }

    /// Drops what was consumed and reads on. Returns whether the file had more.
    fn read_block(&mut self) -> Result<bool, FileError> {
        let held = self.filled - self.next;
        if self.next > 0 {
            self.buffer.copy_within(self.next..self.filled, 0);
        }
        self.offset += self.next as u64;
        (self.next, self.whole) = (0, self.whole - self.next);
        let is_stored_as_is = self.stream.plain_file.is_some();
        if held == self.buffer.len() || (!is_stored_as_is && self.buffer.len() < READ_BYTES) {
            self.buffer.resize(held + READ_BYTES, 0);
        }
        let read = self.stream.bytes.read(&mut self.buffer[held..]);
        self.filled = held + read.map_err(|error| self.input.failed(error))?;
        if self.filled == held {
            self.whole = held;
            return Ok(false);
        }
        // A CR at the very end may be half of a CRLF.
        let text = &self.buffer[..self.filled];
        let certain = text.strip_suffix(b"\r").unwrap_or(text);
        let searched = held.saturating_sub(1);
        if let Some(at) = memrchr2(b'\n', b'\r', &certain[searched..]) {
            self.whole = searched + at + 1;
        }
        Ok(true)
    }

    /// Where the next line starts in the text.
    pub fn position(&self) -> u64 {
        self.offset + self.next as u64
    }

    /// The whole lines in the window, whichever split they belong to.
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.next..self.whole]
    }

    /// The lines that start in the next `bytes` and in the split. Call [`Self::advance`] first.
    pub fn lines(&self, bytes: usize) -> &[u8] {
        let rest = self.rest();
        let bytes = (bytes.clamp(1, rest.len()) as u64).min(self.end - self.position());
        &rest[..line_end(rest, bytes as usize - 1)]
    }

    /// The first of `lines`, up to one that is not valid text.
    pub fn valid_lines<'a>(&self, lines: &'a [u8]) -> &'a str {
        let validator = self.validator();
        let before = |bad| validator.check(lines_before(lines, bad));
        validator.check(lines).or_else(before).unwrap_or_default()
    }

    pub fn consume(&mut self, bytes: usize) {
        self.next += bytes;
    }

    pub fn validator(&self) -> Validator {
        self.stream.validator
    }
}

/// The lines that end before `at`.
pub fn lines_before(lines: &[u8], at: usize) -> &[u8] {
    &lines[..memrchr2(b'\n', b'\r', &lines[..at]).map_or(0, |found| found + 1)]
}

/// The end of the line that holds `at`, with its line break.
fn line_end(lines: &[u8], at: usize) -> usize {
    let rest = &lines[at..];
    let break_len = |found: usize| if rest[found..].starts_with(b"\r\n") { 2 } else { 1 };
    at + memchr2(b'\n', b'\r', rest).map_or(rest.len(), |found| found + break_len(found))
}
