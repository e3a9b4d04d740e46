//! What a format is given to read, and what becomes of the records that it cannot read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rdd_api::Workspace;

use super::BadRecord;
use super::reader::Options;
use super::splits::Split;
use crate::{Compression, FileError, Position, UTF8_MARK};

const LARGEST_RECORD: usize = 1 << 30;
/// An error further into a file than this gives no line number, as counting would delay it.
const COUNT_LINES_UP_TO: u64 = 256 << 20;

pub struct Input {
    pub split: Split,
    pub options: Arc<Options>,
    pub workspace: Workspace,
}

/// A file's text as UTF-8, yet to be checked.
pub struct TextStream {
    pub bytes: Box<dyn Read>,
    /// The file under `bytes`, if it is neither compressed nor decoded. Seeking in it moves `bytes`.
    pub plain_file: Option<Arc<File>>,
    pub validator: Validator,
}

/// Finds the first byte that is not text.
#[derive(Clone, Copy)]
pub struct Validator {
    /// The decoder leaves U+FFFD for what it cannot decode.
    is_decoded: bool,
}

impl Validator {
    #[inline]
    pub fn check(self, bytes: &[u8]) -> Result<&str, usize> {
        let text = simdutf8::compat::from_utf8(bytes).map_err(|error| error.valid_up_to())?;
        if self.is_decoded { text.find('\u{fffd}').map_or(Ok(text), Err) } else { Ok(text) }
    }
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.split.file.path
    }

    pub fn failed(&self, error: io::Error) -> FileError {
        FileError::io(self.path())(error)
    }

    pub fn open_text(&self) -> Result<TextStream, FileError> {
        let file = Arc::new(self.split.file.open()?);
        let (compression, named) = (Compression::of(self.path()), self.options.encoding()?);
        let open = || {
            let (mut bytes, mut head) = (compression.reader(file.clone())?, Vec::new());
            bytes.by_ref().take(UTF8_MARK.len() as u64).read_to_end(&mut head)?;
            Ok((bytes, head))
        };
        let (bytes, head) = open().map_err(|error| self.failed(error))?;
        let encoding = Encoding::for_bom(&head).map(|(marked, _)| marked).or(named);
        let encoding = encoding.filter(|&found| found != UTF_8);
        let validator = Validator { is_decoded: encoding.is_some() };
        if encoding.is_none() && compression == Compression::None {
            (&*file).rewind().map_err(|error| self.failed(error))?;
            return Ok(TextStream { bytes, plain_file: Some(file), validator });
        }
        let mut bytes: Box<dyn Read> = Box::new(Cursor::new(head).chain(bytes));
        if encoding.is_some() {
            let mut decoder = DecodeReaderBytesBuilder::new();
            bytes = Box::new(decoder.encoding(encoding).strip_bom(true).build(bytes));
        }
        Ok(TextStream { bytes, plain_file: None, validator })
    }

    /// The most bytes in a line or a CSV record. Reading one takes a few copies of it.
    pub fn record_limit(&self) -> usize {
        LARGEST_RECORD.min(self.workspace.budget().total() / 4)
    }

    pub fn unreadable(&self, reason: impl ToString) -> FileError {
        FileError::Unreadable { path: self.path().into(), reason: reason.to_string() }
    }

    pub fn malformed(&self, position: Position, reason: String) -> FileError {
        let position = match position {
            Position::Byte(byte) => self.with_line(byte).unwrap_or(position),
            _ => position,
        };
        FileError::Malformed { path: self.path().into(), position, reason }
    }

    /// Fails, unless the user lets this record be skipped.
    #[cold]
    pub fn reject(&self, position: Position, reason: String) -> Result<(), FileError> {
        let Some(bad_records) = &self.options.bad_records else {
            return Err(self.malformed(position, reason));
        };
        let record = BadRecord { path: self.path().into(), position, reason };
        bad_records.note(record).map_err(|reason| self.malformed(position, reason))
    }

    /// Rejects a record that is not text at byte `at`, and mends it if the user asked for that.
    #[cold]
    pub fn mend<'a>(&self, record: &'a [u8], at: u64) -> Result<Option<Cow<'a, str>>, FileError> {
        let reason = format!(
            "the text is not valid {}; if it is in another encoding, such as windows-1252, set \
             `encoding` or save it as UTF-8",
            self.options.encoding()?.unwrap_or(UTF_8).name()
        );
        self.reject(Position::Byte(at), reason)?;
        let replaces = self.options.bad_records.as_ref().is_some_and(|bad| bad.replaces);
        Ok(replaces.then(|| String::from_utf8_lossy(record)))
    }

    fn with_line(&self, byte: u64) -> Option<Position> {
        if byte > COUNT_LINES_UP_TO {
            return None;
        }
        let (mut line, mut previous) = (1, 0);
        for current in BufReader::new(self.open_text().ok()?.bytes.take(byte)).bytes() {
            let current = current.ok()?;
            line += u64::from(current == b'\r' || (current == b'\n' && previous != b'\r'));
            previous = current;
        }
        Some(Position::Line { line, byte })
    }
}
