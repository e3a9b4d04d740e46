//! CSV and TSV. Simple records are cut where they lie, and `csv-core` parses the others.

mod boundary;
mod decoder;
mod header;
mod quoted;
mod simple;

use std::marker::PhantomData;
use std::sync::Arc;

use memchr::memchr;
use rdd_api::{BatchSource, Batches, BoxError};
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Serialize};

use self::boundary::QuoteStates;
use self::decoder::Decoder;
use self::quoted::Parser;
use super::input::Input;
use super::paths::InputFile;
use super::reader::Options;
use super::source::{Format, is_plain_text};
use super::window::{READ_BYTES, Window, lines_before};
use crate::row::{Cells, RowError, TextCell};
use crate::{FileError, separator};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Csv<T> {
    #[serde(skip)]
    quote_states: Arc<QuoteStates>,
    row: PhantomData<fn() -> T>,
}

impl<T> Csv<T> {
    pub fn new() -> Self {
        Self { quote_states: Arc::default(), row: PhantomData }
    }
}

impl<T: DeserializeOwned + 'static> Format for Csv<T> {
    type Row = T;

    fn can_split(file: &InputFile, options: &Options) -> bool {
        is_plain_text(file, options) && !options.backslash_escapes
    }

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<T>, FileError> {
        let separator = separator::check(input.options.separator)?
            .unwrap_or_else(|| separator::by_extension(input.path()));
        let mut parser = Parser::new(separator, &input.options);
        let mut window = Window::open(input)?;
        let Some(decoder) = Decoder::new::<T>(&mut window, &mut parser)? else {
            return Ok(Batches::empty());
        };
        let first_record = window.position();
        window.enter_split()?;
        if window.advance()? && self.quote_states.is_inside(&window, first_record, separator)? {
            parser.skip_rest_of_quoted_record(&mut window)?;
        }
        let (starts, record_bytes, reach) = (Vec::new(), 1, READ_BYTES);
        let split = &window.input.split;
        let progress = (split.bytes.end < split.file.len).then(|| self.quote_states.clone());
        Ok(Batches::new(Records { window, parser, decoder, starts, record_bytes, reach, progress }))
    }
}

/// The fields of one record.
#[derive(Clone, Copy)]
struct Fields<'a> {
    text: &'a str,
    /// Where each field starts, and where one more would.
    starts: &'a [usize],
    /// The bytes between two fields in `text`.
    gap: usize,
    /// Whether a quoted field still has its quotes.
    has_quotes: bool,
    decimal_comma: bool,
}

impl<'a> Fields<'a> {
    /// The fields of a record that [`simple::split`] has found in `text`.
    #[inline]
    fn in_place(text: &'a str, starts: &'a [usize], options: &Options) -> Self {
        let Options { literal_quotes, decimal_comma, .. } = *options;
        Self { text, starts, gap: 1, has_quotes: !literal_quotes, decimal_comma }
    }

    #[inline]
    fn len(self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    fn get(self, field: usize) -> &'a str {
        let (start, end) = (self.starts[field], self.starts[field + 1] - self.gap);
        let quote = usize::from(self.has_quotes && self.text.as_bytes().get(start) == Some(&b'"'));
        &self.text[start + quote..end - quote]
    }

    fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |field| self.get(field))
    }
}

impl<'de> Cells<'de> for Fields<'_> {
    #[inline(always)]
    fn read<S: DeserializeSeed<'de>>(&self, cell: usize, seed: S) -> Result<S::Value, RowError> {
        seed.deserialize(TextCell { text: self.get(cell), decimal_comma: self.decimal_comma })
    }
}

struct Records {
    window: Window,
    parser: Parser,
    decoder: Decoder,
    starts: Vec<usize>,
    /// The usual bytes of a record so far, which says how much to take for the next batch.
    record_bytes: usize,
    /// How many bytes are checked at once. It shrinks where records are not simple, as what lies
    /// behind such a record is checked again.
    reach: usize,
    /// Told how far this has read, if another split follows.
    progress: Option<Arc<QuoteStates>>,
}

impl<T: DeserializeOwned> BatchSource<T> for Records {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        let Self { window, parser, decoder, starts, record_bytes, reach, progress } = self;
        let (before, start) = (out.len(), window.position());
        let end = start + max.saturating_mul(*record_bytes).clamp(1, READ_BYTES) as u64;
        while window.position() < end && window.advance()? {
            let (position, input) = (window.position(), &window.input);
            let Options { literal_quotes, backslash_escapes, .. } = *input.options;
            let mut lines = window.lines((*reach).min((end - position) as usize));
            if backslash_escapes && let Some(backslash) = memchr(b'\\', lines) {
                lines = lines_before(lines, backslash);
            }
            let text = window.valid_lines(lines);
            let used = simple::split(text, parser.separator, literal_quotes, starts, |starts| {
                let fields = Fields::in_place(text, starts, &input.options);
                decoder.decode(fields, position + starts[0] as u64, input, out)
            })?;
            *reach = (2 * used).max(if used == text.len() { *reach } else { 0 });
            window.consume(used);
            if used == 0
                && let Some(fields) = parser.next_record(window)?
            {
                decoder.decode(fields, position, &window.input, out)?;
            }
        }
        let used = (window.position() - start) as usize;
        *record_bytes = used / (out.len() - before).max(1);
        if let Some(states) = progress.as_ref().filter(|_| used > 0) {
            states.move_on(window.input.path(), start, window.position());
        }
        Ok(used > 0)
    }
}
