//! A moving view of a file's whole lines. A line ends at LF, CRLF or CR, as in Spark.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use memchr::{memchr2, memrchr2};

use super::input::{Input, TextStream, Validator};
use crate::{FileError, Position, UTF8_MARK};

pub const READ_BYTES: usize = 64 << 10;

pub struct Window {
    pub input: Input,
    stream: TextStream,
    buffer: Vec<u8>,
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
        let buffer = Vec::new();
        let mut window =
            Self { input, stream, buffer, offset: 0, next: 0, whole: 0, end: u64::MAX };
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
        if !self.stream.can_seek {
            // A byte order mark may have shown only now that the first split must read it all.
            self.end = if bytes.start == 0 { u64::MAX } else { 0 };
            return Ok(());
        }
        self.end = bytes.end;
        if self.position() >= bytes.start {
            return Ok(());
        }
        // The line that holds the byte before the split belongs to an earlier split.
        self.buffer.clear();
        (self.offset, self.next, self.whole) = (bytes.start - 1, 0, 0);
        while self.whole == 0 && self.position() < self.end {
            self.next = self.buffer.len().saturating_sub(1);
            self.whole = self.next;
            self.read_block()?;
            if self.buffer.is_empty() {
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
            if self.buffer.len() - self.next > self.input.record_limit() {
                return Err(self.input.too_large(Position::Byte(self.position()), hint));
            }
            let more = self.read_block()?;
            if self.rest().len() > before || !more {
                return Ok(self.rest().len() > before);
            }
        }
    }

    /// Drops what was consumed and reads on. Returns whether the file had more.
    fn read_block(&mut self) -> Result<bool, FileError> {
        self.buffer.drain(..self.next);
        self.offset += self.next as u64;
        (self.next, self.whole) = (0, self.whole - self.next);
        let (held, mut wanted) = (self.buffer.len(), READ_BYTES);
        let mut read = || {
            if self.stream.can_seek {
                let at = self.stream.file.seek(SeekFrom::Start(self.offset + held as u64))?;
                wanted = self.input.split.file.len.saturating_sub(at).min(wanted as u64) as usize;
            }
            self.buffer.reserve(wanted);
            self.stream.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)
        };
        if read().map_err(|error| self.input.failed(error))? == 0 {
            self.whole = held;
            return Ok(false);
        }
        // A CR at the very end may be half of a CRLF.
        let certain = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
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

    /// The file, if positions in the text are positions in it.
    pub fn plain_file(&self) -> Option<&File> {
        self.stream.can_seek.then_some(&self.stream.file)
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
