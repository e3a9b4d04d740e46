//! CSV and TSV. Lines without a quote are cut where they lie, and `csv-core` parses the others.

mod boundary;
mod decoder;
mod header;
mod plain;
mod quoted;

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
    quote_states: QuoteStates,
    row: PhantomData<fn() -> T>,
}

impl<T> Csv<T> {
    pub fn new() -> Self {
        Self { quote_states: QuoteStates::default(), row: PhantomData }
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
        Ok(Batches::new(Records { window, parser, decoder, starts: Vec::new(), record_bytes: 1 }))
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
    decimal_comma: bool,
}

impl<'a> Fields<'a> {
    #[inline]
    fn len(self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    fn get(self, field: usize) -> &'a str {
        &self.text[self.starts[field]..self.starts[field + 1] - self.gap]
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
}

impl<T: DeserializeOwned> BatchSource<T> for Records {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        let Self { window, parser, decoder, starts, record_bytes } = self;
        let (before, start) = (out.len(), window.position());
        let end = start + max.saturating_mul(*record_bytes).clamp(1, READ_BYTES) as u64;
        let Options { decimal_comma, literal_quotes, .. } = *window.input.options;
        while window.position() < end && window.advance()? {
            let position = window.position();
            let mut lines = window.lines((end - position) as usize);
            if !literal_quotes && let Some(quote) = memchr(b'"', lines) {
                lines = lines_before(lines, quote);
            }
            let text = window.valid_lines(lines);
            if text.is_empty() {
                if let Some(fields) = parser.next_record(window)? {
                    decoder.decode(fields, position, &window.input, out)?;
                }
                continue;
            }
            plain::split(text, parser.separator, starts, |starts| {
                let fields = Fields { text, starts, gap: 1, decimal_comma };
                decoder.decode(fields, position + starts[0] as u64, &window.input, out)
            })?;
            window.consume(text.len());
        }
        let used = (window.position() - start) as usize;
        *record_bytes = used / (out.len() - before).max(1);
        Ok(used > 0)
    }
}
