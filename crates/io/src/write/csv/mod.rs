//! CSV and TSV. `csv-core` says what needs quotes, and escapes it.

mod record;

use csv_core::{Writer, WriterBuilder};
use rdd_api::BoxError;
use serde::{Deserialize, Serialize};

use self::record::{Names, Record};
use super::lines::LineFormat;
use crate::UTF8_MARK;

#[derive(Clone, Serialize, Deserialize)]
pub struct Csv {
    separator: u8,
    header: bool,
    for_spreadsheets: bool,
    #[serde(skip)]
    quoting: Writer,
    #[serde(skip)]
    names: Names,
}

impl Csv {
    pub fn new(separator: u8, header: bool, for_spreadsheets: bool) -> Self {
        Self {
            separator,
            header,
            for_spreadsheets,
            quoting: Writer::new(),
            names: Names::default(),
        }
    }

    #[inline]
    fn push_text(&self, text: &str, out: &mut Vec<u8>) {
        if self.for_spreadsheets && would_be_evaluated(text) {
            return self.push_field(format!("'{text}").as_bytes(), out);
        }
        self.push_field(text.as_bytes(), out);
    }

    #[inline]
    fn push_field(&self, field: &[u8], out: &mut Vec<u8>) {
        // Unquoted at the top of a file, U+FEFF would be taken for a byte order mark.
        if self.quoting.should_quote(field) || field.starts_with(UTF8_MARK.as_bytes()) {
            return Self::push_quoted(field, out);
        }
        out.extend_from_slice(field);
    }

    #[inline(never)]
    fn push_quoted(field: &[u8], out: &mut Vec<u8>) {
        out.push(b'"');
        let start = out.len();
        out.resize(start + 2 * field.len(), 0);
        let (_, _, written) = csv_core::quote(field, &mut out[start..], b'"', b'\\', true);
        out.truncate(start + written);
        out.push(b'"');
    }
}

/// Whether a spreadsheet might take `text` for a formula, number, date, price or truth value.
fn would_be_evaluated(text: &str) -> bool {
    let bare = text.trim();
    let has_digit = bare.contains(|letter: char| letter.is_ascii_digit());
    text.starts_with(['\t', '\r'])
        || bare.starts_with(['=', '+', '-', '@'])
        || (has_digit && !bare.starts_with(char::is_alphabetic))
        || (has_digit && is_month(bare.split(|letter: char| !letter.is_alphabetic()).next()))
        || ["true", "false"].iter().any(|truth| bare.eq_ignore_ascii_case(truth))
}

/// `Mar 5` and the gene `SEPT2` become dates.
fn is_month(word: Option<&str>) -> bool {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    let word = word.unwrap_or_default().to_ascii_lowercase();
    word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word))
}

impl<T: Serialize> LineFormat<T> for Csv {
    fn extension(&self) -> &'static str {
        if self.separator == b'\t' { ".tsv" } else { ".csv" }
    }

    fn header(&mut self, first: &T) -> Result<Vec<u8>, BoxError> {
        self.quoting = WriterBuilder::new().delimiter(self.separator).build();
        Record::write(self, first, &mut Vec::new())?;
        self.names.are_known = true;
        let mut header = if self.for_spreadsheets { UTF8_MARK.into() } else { Vec::new() };
        if self.header && !self.names.all.is_empty() {
            let names = self.names.all.clone();
            Record::write(self, &names, &mut header)?;
            header.push(b'\n');
        }
        Ok(header)
    }

    #[inline]
    fn append(&mut self, row: &T, out: &mut Vec<u8>) -> Result<(), BoxError> {
        Ok(Record::write(self, row, out)?)
    }
}
