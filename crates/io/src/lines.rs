//! Reads the lines that start in one split. A line ends at LF, CRLF or CR, as in Spark.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use memchr::{memchr2, memchr2_iter, memrchr2};
use rdd_api::{BatchSource, BoxError};

use crate::FileError;
use crate::splits::Split;

const READ_BYTES: u64 = 64 << 10;
const LONGEST_LINE: usize = 1 << 30;
const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Lines {
    split: Split,
    file: File,
    buffer: Vec<u8>,
    /// Where `buffer` starts in the file.
    offset: u64,
    /// Where the next line starts in `buffer`.
    next: usize,
    /// Where the last whole line in `buffer` ends, with its line break.
    whole: usize,
    /// The usual bytes of a line so far, which says how much to check for the next batch.
    line_bytes: usize,
}

impl Lines {
    pub fn open(split: Split) -> Result<Self, FileError> {
        let mut file = split.file.open()?;
        // The line that holds the byte before the split belongs to an earlier split.
        let offset = split.bytes.start.saturating_sub(1);
        file.seek(SeekFrom::Start(offset)).map_err(FileError::io(&split.file.path))?;
        let mut lines =
            Self { split, file, buffer: Vec::new(), offset, next: 0, whole: 0, line_bytes: 1 };
        lines.read_lines()?;
        if lines.split.bytes.start > 0 {
            lines.next = lines.line_end(0);
        } else if lines.buffer.starts_with(UTF8_MARK) {
            // The first line starts at the mark, so it is this split's however short that is.
            lines.next = UTF8_MARK.len();
            lines.split.bytes.end = lines.split.bytes.end.max(UTF8_MARK.len() as u64 + 1);
        }
        Ok(lines)
    }

    /// Drops the lines that were given out, and reads until there is a whole one or the file ends.
    fn read_lines(&mut self) -> Result<(), FileError> {
        self.buffer.drain(..self.next);
        self.offset += self.next as u64;
        (self.next, self.whole) = (0, 0);
        while self.whole == 0 {
            if self.buffer.len() > LONGEST_LINE {
                return Err(self.malformed(0, "a line is longer than the limit of 1 GiB"));
            }
            let searched = self.buffer.len().saturating_sub(1);
            let wanted = READ_BYTES
                .min(self.split.file.len.saturating_sub(self.offset + self.buffer.len() as u64));
            self.buffer.reserve(wanted as usize);
            let read = (&self.file).take(wanted).read_to_end(&mut self.buffer);
            if read.map_err(FileError::io(&self.split.file.path))? == 0 {
                self.whole = self.buffer.len();
                break;
            }
            // A CR at the very end may be half of a CRLF.
            let certain = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
            self.whole =
                memrchr2(b'\n', b'\r', &certain[searched..]).map_or(0, |at| searched + at + 1);
        }
        Ok(())
    }

    /// The end of the line that holds `at`, with its line break.
    fn line_end(&self, at: usize) -> usize {
        let rest = &self.buffer[at..self.whole];
        let break_len = |found: usize| if rest[found..].starts_with(b"\r\n") { 2 } else { 1 };
        at + memchr2(b'\n', b'\r', rest).map_or(rest.len(), |found| found + break_len(found))
    }

    fn malformed(&self, at: usize, reason: &str) -> FileError {
        let (path, offset) = (self.split.file.path.clone(), self.offset + at as u64);
        FileError::Malformed { path, offset, reason: reason.into() }
    }

    fn not_utf8(&self, at: usize) -> FileError {
        let reason = match self.buffer[..] {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] if self.offset == 0 => {
                "the file is UTF-16; save it as UTF-8"
            }
            _ => "the text is not UTF-8; if it is in another encoding, save it as UTF-8",
        };
        self.malformed(at, reason)
    }
}

impl BatchSource<String> for Lines {
    fn fill(&mut self, out: &mut Vec<String>, max: usize) -> Result<bool, BoxError> {
        let left_in_split = self.split.bytes.end.saturating_sub(self.offset + self.next as u64);
        if self.next == self.whole && left_in_split > 0 {
            self.read_lines()?;
        }
        if self.next == self.whole || left_in_split == 0 {
            self.split.file.check_unchanged(&self.file)?;
            return Ok(false);
        }
        let wanted =
            (max * self.line_bytes).min(self.whole - self.next).min(left_in_split as usize);
        let end = self.line_end(self.next + wanted - 1);
        let text = simdutf8::compat::from_utf8(&self.buffer[self.next..end])
            .map_err(|error| self.not_utf8(self.next + error.valid_up_to()))?;

        let (before, mut start) = (out.len(), 0);
        for found in memchr2_iter(b'\n', b'\r', text.as_bytes()) {
            let ends_crlf = found > 0 && text.as_bytes()[found - 1..=found] == *b"\r\n";
            if !ends_crlf {
                out.push(text[start..found].to_owned());
            }
            start = found + 1;
        }
        if start < text.len() {
            out.push(text[start..].to_owned());
        }
        self.line_bytes = text.len() / (out.len() - before);
        self.next = end;
        Ok(true)
    }
}
