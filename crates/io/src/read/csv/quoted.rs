//! Parses one record at a time with `csv-core`, and refuses the bad quoting that it would let pass.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr2;

use super::Fields;
use crate::read::reader::Options;
use crate::read::window::Window;
use crate::{FileError, Position};

const UNCLOSED: &str =
    "a quote is never closed; if quotes are plain text here, set `literal_quotes`";
const STRAY: &str = "text follows a closing quote; if the file has another separator, set \
    `separator`; if it writes a quote as \\\", as Spark does, set `backslash_escapes`; if quotes \
    are plain text, set `literal_quotes`";

pub struct Parser {
    pub separator: u8,
    literal_quotes: bool,
    backslash_escapes: bool,
    /// Built on first use, as that takes longer than reading a small file.
    reader: Option<Reader>,
    /// The last record's fields, end to end.
    bytes: Vec<u8>,
    /// Zero, and then where each of them ends.
    bounds: Vec<usize>,
    fields: usize,
}

impl Parser {
    pub fn new(separator: u8, options: &Options) -> Self {
        let Options { literal_quotes, backslash_escapes, .. } = *options;
        let (bytes, bounds) = (vec![0; 64], vec![0; 8]);
        Self {
            separator,
            literal_quotes,
            backslash_escapes,
            reader: None,
            bytes,
            bounds,
            fields: 0,
        }
    }

    /// Consumes the record or empty line at the window's position. Gives nothing for an empty line,
    /// or a bad record that may be skipped.
    pub fn next_record(&mut self, window: &mut Window) -> Result<Option<Fields<'_>>, FileError> {
        let (length, text) = self.peek(window)?;
        let fields = text.then(|| self.fields(window)).transpose()?.flatten();
        window.consume(length);
        Ok(fields)
    }

    /// The length of the next record, and whether it has fields to read.
    fn peek(&mut self, window: &mut Window) -> Result<(usize, bool), FileError> {
        if let [b'\r' | b'\n', ..] = window.rest() {
            return Ok((1, false));
        }
        let position = Position::Byte(window.position());
        // Skipping this would drop the rest of the file as one record.
        let length = self.parse(window)?;
        let length = length.ok_or_else(|| window.input.malformed(position, UNCLOSED.into()))?;
        let record = &window.rest()[..length];
        let is_sound = self.is_well_quoted(record);
        if !is_sound {
            // A later quote has ended it, so the lines between may be good records.
            if memchr2(b'\r', b'\n', record.trim_ascii_end()).is_some() {
                return Err(window.input.malformed(position, format!("{UNCLOSED}; or {STRAY}")));
            }
            window.input.reject(position, STRAY.into())?;
        }
        Ok((length, is_sound))
    }

    /// Consumes the end of a record that an earlier split reads, from inside one of its quotes.
    pub fn skip_rest_of_quoted_record(&mut self, window: &mut Window) -> Result<(), FileError> {
        self.feed(b"\"", &mut 0);
        while window.advance()? {
            self.fields = 0;
            let ended = self.feed(window.rest(), &mut 0);
            window.consume(ended.unwrap_or(window.rest().len()));
            if ended.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The bytes up to the end of the record, or `None` if the file ends inside quotes.
    fn parse(&mut self, window: &mut Window) -> Result<Option<usize>, FileError> {
        let (mut length, mut written) = (0, 0);
        self.fields = 0;
        loop {
            if let Some(used) = self.feed(&window.rest()[length..], &mut written) {
                return Ok(Some(length + used));
            }
            length = window.rest().len();
            if !window.extend("; a quote may be missing")? {
                return Ok(self.feed(b"\n", &mut written).map(|_| length));
            }
        }
    }

    /// The bytes of `input` that it took to end the record, if it has ended.
    fn feed(&mut self, input: &[u8], written: &mut usize) -> Option<usize> {
        let reader = self.reader.get_or_insert_with(|| {
            let mut reader = ReaderBuilder::new()
                .delimiter(self.separator)
                .quoting(!self.literal_quotes)
                .escape(self.backslash_escapes.then_some(b'\\'))
                .build();
            // It would drop U+FEFF from the first bytes that it sees, wherever in the file they are.
            reader.read_record(b"\n", &mut [0], &mut [0]);
            reader
        });
        let mut used = 0;
        while used < input.len() {
            let (bytes, ends) = (&mut self.bytes[*written..], &mut self.bounds[self.fields + 1..]);
            let (result, read, wrote, ended) = reader.read_record(&input[used..], bytes, ends);
            (used, *written, self.fields) = (used + read, *written + wrote, self.fields + ended);
            match result {
                ReadRecordResult::Record => return Some(used),
                ReadRecordResult::OutputFull => self.bytes.resize(self.bytes.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.bounds.resize(self.bounds.len() * 2, 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
            }
        }
        None
    }

    /// Whether each field of `record` that starts with a quote ends at its closing quote.
    fn is_well_quoted(&self, mut record: &[u8]) -> bool {
        let mut is_inside = false;
        let mut starts_field = true;
        while let (false, [byte, rest @ ..]) = (self.literal_quotes, record) {
            record = match (is_inside, byte, rest) {
                (true, b'"', [b'"', rest @ ..]) => rest,
                (true, b'\\', [_, rest @ ..]) if self.backslash_escapes => rest,
                (true, b'"', [next, ..]) if ![self.separator, b'\r', b'\n'].contains(next) => {
                    return false;
                }
                (_, b'"', _) => {
                    is_inside = starts_field;
                    rest
                }
                _ => rest,
            };
            starts_field = !is_inside && *byte == self.separator;
        }
        true
    }

    fn fields(&mut self, window: &Window) -> Result<Option<Fields<'_>>, FileError> {
        let validator = window.validator();
        // Two halves of a character may have met where a separator stood.
        let is_text = validator.check(&self.bytes[..self.bounds[self.fields]]).is_ok_and(|text| {
            self.bounds[..self.fields].iter().all(|&start| text.is_char_boundary(start))
        });
        if !is_text {
            let bad = validator.check(window.rest()).err().unwrap_or(0);
            if window.input.mend(b"", window.position() + bad as u64)?.is_none() {
                return Ok(None);
            }
            self.replace_invalid_text();
        }
        let text = simdutf8::basic::from_utf8(&self.bytes[..self.bounds[self.fields]]).ok();
        let (starts, decimal_comma) =
            (&self.bounds[..=self.fields], window.input.options.decimal_comma);
        Ok(text.map(|text| Fields { text, starts, gap: 0, has_quotes: false, decimal_comma }))
    }

    fn replace_invalid_text(&mut self) {
        let (mut mended, mut start) = (String::new(), 0);
        for end in &mut self.bounds[1..=self.fields] {
            mended += &String::from_utf8_lossy(&self.bytes[start..*end]);
            start = std::mem::replace(end, mended.len());
        }
        self.bytes = mended.into_bytes();
    }
}
