//! The options of a source.

use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use rdd_api::{Context, Error, Operator, Origin, Rdd};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::source::{Files, Format};
use super::{BadRecords, csv, json, lines, paths, splits, whole};
use crate::{FileError, separator};

/// Files to read, and how. Set any options, then name the format. A format ignores the options that
/// are not for it.
///
/// ```
/// # use rdd_io::ReadFiles;
/// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("sales.csv");
/// std::fs::write(&path, "Sales in May\nCity;Day;Amount\nKöln;3;2,5\n")?;
/// let file = ctx.read(&path).skip_rows(1).separator(';').decimal_comma();
/// let sales = file.select(["city", "amount"]).csv::<(String, f64)>();
/// assert_eq!(sales.collect()?, [("Köln".into(), 2.5)]);
/// # Ok::<(), rdd_api::BoxError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is read until a format is named"]
pub struct FileReader {
    context: Context,
    paths: Vec<PathBuf>,
    partitions: usize,
    options: Options,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    encoding: Option<String>,
    pub skip_rows: usize,
    pub select: Option<Vec<String>>,
    pub bad_records: Option<BadRecords>,
    pub separator: Option<char>,
    pub header: Option<bool>,
    pub decimal_comma: bool,
    pub keep_empty_rows: bool,
    pub literal_quotes: bool,
    pub backslash_escapes: bool,
}

impl Options {
    /// The encoding that the user named, unless that is UTF-8.
    pub fn encoding(&self) -> Result<Option<&'static Encoding>, FileError> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let unknown = || FileError::BadOption {
            name: "encoding",
            reason: format!("{label:?} is unknown; use a name such as windows-1252 or utf-16le"),
        };
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)?;
        Ok((encoding != UTF_8).then_some(encoding))
    }
}

impl FileReader {
    pub(super) fn new(context: &Context, paths: Vec<PathBuf>) -> Self {
        let (partitions, options) = (context.default_parallelism(), Options::default());
        Self { context: context.clone(), paths, partitions, options }
    }

    fn set(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Makes at least this many partitions, if the files can be split.
    pub fn partitions(self, partitions: usize) -> Self {
        Self { partitions, ..self }
    }

    /// Decodes text from the encoding with this WHATWG label, such as `windows-1252`. A byte order
    /// mark overrides it. The default is UTF-8.
    pub fn encoding(self, label: &str) -> Self {
        self.set(|options| options.encoding = Some(label.into()))
    }

    /// Skips this many lines at the top of each text, CSV or JSON Lines file, empty ones included.
    pub fn skip_rows(self, lines: usize) -> Self {
        self.set(|options| options.skip_rows = lines)
    }

    /// Reads only these columns, in this order, so that a tuple can take them.
    pub fn select(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.set(|options| options.select = Some(columns.into_iter().map(Into::into).collect()))
    }

    /// Hands records that cannot be read to `bad_records`, rather than fail at the first.
    pub fn bad_records(self, bad_records: &BadRecords) -> Self {
        self.set(|options| options.bad_records = Some(bad_records.clone()))
    }

    /// CSV: what stands between fields. The default is a tab in `.tsv` files, else a comma.
    pub fn separator(self, separator: char) -> Self {
        self.set(|options| options.separator = Some(separator))
    }

    /// CSV: whether the first row names the columns. By default it does for a struct, a map or
    /// [`select`](Self::select), and does not for a tuple or a `Vec`.
    pub fn header(self, header: bool) -> Self {
        self.set(|options| options.header = Some(header))
    }

    /// CSV: reads `2,5` as two and a half, and refuses `2.5` as a number.
    pub fn decimal_comma(self) -> Self {
        self.set(|options| options.decimal_comma = true)
    }

    /// CSV: reads a row of nothing but separators as a record, rather than skip it.
    pub fn keep_empty_rows(self) -> Self {
        self.set(|options| options.keep_empty_rows = true)
    }

    /// CSV: takes `"` as a character like any other, as many TSV files do.
    pub fn literal_quotes(self) -> Self {
        self.set(|options| options.literal_quotes = true)
    }

    /// CSV: reads `\"` and `\\` inside quotes as `"` and `\`, as Spark writes them by default.
    pub fn backslash_escapes(self) -> Self {
        self.set(|options| options.backslash_escapes = true)
    }

    /// A row for each line. A line ends at LF, CRLF or CR.
    #[track_caller]
    pub fn text(self) -> Rdd<String> {
        self.source("text", "TextFileRDD", lines::Text)
    }

    /// A row for each file: its path and text.
    #[track_caller]
    pub fn whole_text(self) -> Rdd<(PathBuf, String)> {
        self.source("whole_text", "WholeTextFileRDD", whole::Text)
    }

    /// A row for each file: its path and bytes, as they are stored.
    #[track_caller]
    pub fn binary(self) -> Rdd<(PathBuf, Vec<u8>)> {
        self.source("binary", "BinaryFileRDD", whole::Binary)
    }

    /// A row for each record. A struct or map takes its fields by the header's names, and a tuple
    /// or `Vec` by position. An empty field is `None`.
    #[track_caller]
    pub fn csv<T: DeserializeOwned + 'static>(self) -> Rdd<T> {
        self.source("csv", "CsvFileRDD", csv::Csv::new())
    }

    /// A row for the JSON value on each line that is not blank.
    #[track_caller]
    pub fn json_lines<T: DeserializeOwned + 'static>(self) -> Rdd<T> {
        self.source("json_lines", "JsonLinesFileRDD", json::JsonLines(Default::default()))
    }

    /// A row for each row. For a struct, only the columns that it names are read.
    #[cfg(feature = "parquet")]
    #[track_caller]
    pub fn parquet<T: DeserializeOwned + 'static>(self) -> Rdd<T> {
        self.source("parquet", "ParquetFileRDD", super::parquet::Parquet::new())
    }

    #[track_caller]
    fn source<F: Format>(self, name: &'static str, kind: &'static str, format: F) -> Rdd<F::Row> {
        let _operator = Operator::enter(name);
        let Self { context, paths, partitions, options } = self;
        let checked = options.encoding().and(separator::check(options.separator));
        match checked.and_then(|_| paths::list(&paths)) {
            Ok(files) => {
                let splits = splits::plan(files, partitions, |file| F::can_split(file, &options));
                context
                    .rdd(kind, Files { splits, options: Arc::new(options), format: format.into() })
            }
            Err(error) => context.failed(Error::of(&Origin::here(name), None, error)),
        }
    }
}
