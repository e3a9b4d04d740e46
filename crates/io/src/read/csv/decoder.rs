//! Reads the header, and turns the records under it into rows.

use serde::de::DeserializeOwned;

use super::quoted::Parser;
use super::{Fields, header, simple};
use crate::read::input::Input;
use crate::read::window::Window;
use crate::row::{Layout, RowError, Wanted, no_such_column};
use crate::{FileError, Position, folders};

pub struct Decoder {
    layout: Layout,
    header: Option<Vec<String>>,
    /// The number of fields that `layout` is for.
    width: usize,
    /// Columns that a map has no key for, and that must therefore be empty.
    unnamed: Vec<usize>,
    first_record: u64,
    keep_empty_rows: bool,
}

impl Decoder {
    /// Consumes the header, if there is to be one. Gives nothing if the file ends before it.
    pub fn new<T: DeserializeOwned>(
        window: &mut Window,
        parser: &mut Parser,
    ) -> Result<Option<Self>, FileError> {
        let options = window.input.options.clone();
        let wanted = Wanted::of::<T>(options.select.as_deref());
        let (names, separator) = (wanted.names(), parser.separator);
        let has_header = options.header.unwrap_or(!matches!(wanted, Wanted::AllByPosition));
        if !has_header && options.select.is_some() {
            return Err(FileError::BadOption {
                name: "select",
                reason: "it needs a header".into(),
            });
        }
        if !window.advance()? {
            return Ok(None);
        }
        if options.separator.is_none() && (names.is_empty() || !has_header) {
            let top = header::top_lines(window.lines(TOP_BYTES));
            if let Some(advice) = header::likelier_separator(&top, separator) {
                return Err(window.input.unreadable(advice));
            }
        }
        let mut decoder = Self {
            layout: Layout::by_position(0),
            header: None,
            width: 0,
            unnamed: Vec::new(),
            first_record: window.position(),
            keep_empty_rows: options.keep_empty_rows,
        };
        if !has_header {
            return Ok(Some(decoder));
        }

        let top = window.lines(TOP_BYTES).to_vec();
        let advise = |found| {
            header::better_options(&header::top_lines(&top), &names, found, separator, &options)
        };
        let header = match read_header(window, parser) {
            Ok(Some(header)) => header,
            Ok(None) => return Ok(None),
            Err(error) => return Err(advise(0).map_or(error, |it| window.input.unreadable(it))),
        };
        let input = &window.input;
        let layout = Layout::new(&wanted, &header, &folders::values(input.path()));
        decoder.layout = layout.map_err(|reason| input.unreadable(reason))?;
        let found = decoder.layout.found();
        if let Some(advice) = (found < names.len()).then(|| advise(found)).flatten() {
            return Err(input.unreadable(advice));
        }
        if matches!(wanted, Wanted::AllByName) {
            decoder.unnamed.extend((0..header.len()).filter(|&cell| header[cell].is_empty()));
            // pandas and R leave the name of their index empty.
            if decoder.unnamed == [0] {
                decoder.unnamed.clear();
            }
        }
        (decoder.width, decoder.header) = (header.len(), Some(header));
        match decoder.layout.lacking(&wanted) {
            Some(name) => Err(decoder.lacks(name, input)),
            None => Ok(Some(decoder)),
        }
    }

    #[inline(always)]
    pub fn decode<T: DeserializeOwned>(
        &mut self,
        fields: Fields,
        at: u64,
        input: &Input,
        out: &mut Vec<T>,
    ) -> Result<(), FileError> {
        // A spreadsheet saves an empty row as separators alone. Quoted fields are never taken so.
        let is_empty = fields.starts[fields.len()] - fields.starts[0] == fields.len();
        if is_empty && fields.gap == 1 && !self.keep_empty_rows {
            return Ok(());
        }
        if fields.len() != self.width && !self.adapt(fields, at, input)? {
            return Ok(());
        }
        if let Some(&cell) = self.unnamed.iter().find(|&&cell| !fields.get(cell).is_empty()) {
            return Err(has_no_name(cell, at, input));
        }
        match self.layout.read(&fields) {
            Ok(row) => out.push(row),
            Err(error) => self.reject(&error, at, input)?,
        }
        Ok(())
    }

    /// Whether a record of another width than the last can be read.
    #[cold]
    fn adapt(&mut self, fields: Fields, at: u64, input: &Input) -> Result<bool, FileError> {
        let (has, needs) = (fields.len(), self.width);
        if self.header.is_none() {
            (self.layout, self.width) = (Layout::by_position(has), has);
            return Ok(true);
        }
        if has > needs && fields.iter().skip(needs).all(str::is_empty) {
            return Ok(true);
        }
        if !fields.iter().all(|field| field.trim().is_empty()) {
            let reason = format!(
                "the record has {has} fields and the header has {needs}; check `separator`, and \
                 `skip_rows` if there is a title above the header"
            );
            input.reject(Position::Byte(at), reason)?;
        }
        Ok(false)
    }

    #[cold]
    fn reject(&self, error: &RowError, at: u64, input: &Input) -> Result<(), FileError> {
        if let Some(name) = error.missing() {
            return Err(self.lacks(name, input));
        }
        let hint = if self.header.is_none() && at == self.first_record {
            "; if this row is a header or a title, set `header` or `skip_rows`"
        } else {
            ""
        };
        input.reject(Position::Byte(at), format!("{error}{hint}"))
    }

    fn lacks(&self, name: &str, input: &Input) -> FileError {
        let reason = no_such_column(name, self.header.as_deref().unwrap_or_default());
        input.unreadable(format!("{reason}; if that is not the header, see the options `header`, `skip_rows`, `separator` and `encoding`"))
    }
}

#[cold]
fn has_no_name(cell: usize, at: u64, input: &Input) -> FileError {
    let reason = format!(
        "column {} has a value but no name; if there is a title above the header, set `skip_rows`",
        cell + 1
    );
    input.malformed(Position::Byte(at), reason)
}

/// How much of a file is searched for a misplaced header.
const TOP_BYTES: usize = 8 << 10;

/// Consumes records up to the first that is not empty.
fn read_header(window: &mut Window, parser: &mut Parser) -> Result<Option<Vec<String>>, FileError> {
    let owned = |fields: Fields| fields.iter().map(str::to_owned).collect();
    while window.advance()? {
        let (text, mut names) = (window.valid_lines(window.lines(1)), Vec::<String>::new());
        if text.is_empty() || text.contains('"') {
            let position = Position::Byte(window.position());
            names = parser.next_record(window)?.map(owned).ok_or_else(|| {
                window
                    .input
                    .malformed(position, "the header is a bad record, and cannot be skipped".into())
            })?;
        } else {
            simple::split::<FileError>(text, parser.separator, true, &mut Vec::new(), |starts| {
                names = owned(Fields::in_place(text, starts, &window.input.options));
                Ok(())
            })?;
            window.consume(text.len());
        }
        if names.iter().any(|name| !name.trim().is_empty()) {
            return Ok(Some(names));
        }
    }
    Ok(None)
}
