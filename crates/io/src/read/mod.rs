//! Files to rows. `source` plans the splits, and each format reads one split at a time.

mod bad_records;
mod csv;
mod input;
mod json;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;
mod paths;
mod reader;
mod source;
mod splits;
mod whole;
mod window;

use std::path::PathBuf;

use rdd_api::{Context, Operator, Rdd};
use serde::de::DeserializeOwned;

pub use bad_records::{BadRecord, BadRecords};
pub use paths::Paths;
pub use reader::FileReader;

/// File sources, as methods of [`Context`]. A path that matches nothing is an error, from the first
/// action. Text in a `.gz` or `.zst` file is decompressed.
pub trait ReadFiles {
    /// A reader that takes options. The other methods are short for this one without any.
    fn read(&self, paths: impl Paths) -> FileReader;

    /// The lines of text files, without their line breaks or a byte order mark.
    #[track_caller]
    fn text_file(&self, paths: impl Paths) -> Rdd<String> {
        let _operator = Operator::enter("text_file");
        self.read(paths).text()
    }

    /// [`text_file`](Self::text_file) in at least `partitions`, if the files can be split.
    #[track_caller]
    fn text_file_in(&self, partitions: usize, paths: impl Paths) -> Rdd<String> {
        let _operator = Operator::enter("text_file_in");
        self.read(paths).partitions(partitions).text()
    }

    /// Each file's path and text.
    #[track_caller]
    fn whole_text_files(&self, paths: impl Paths) -> Rdd<(PathBuf, String)> {
        let _operator = Operator::enter("whole_text_files");
        self.read(paths).whole_text()
    }

    /// Each file's path and bytes, as they are stored.
    #[track_caller]
    fn binary_files(&self, paths: impl Paths) -> Rdd<(PathBuf, Vec<u8>)> {
        let _operator = Operator::enter("binary_files");
        self.read(paths).binary()
    }

    /// The records of CSV or TSV files. See [`FileReader::csv`].
    #[track_caller]
    fn csv_file<T: DeserializeOwned + 'static>(&self, paths: impl Paths) -> Rdd<T> {
        let _operator = Operator::enter("csv_file");
        self.read(paths).csv()
    }

    /// The values of JSON Lines files. See [`FileReader::json_lines`].
    #[track_caller]
    fn json_lines_file<T: DeserializeOwned + 'static>(&self, paths: impl Paths) -> Rdd<T> {
        let _operator = Operator::enter("json_lines_file");
        self.read(paths).json_lines()
    }

    /// The rows of Parquet files. See [`FileReader::parquet`].
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn parquet_file<T: DeserializeOwned + 'static>(&self, paths: impl Paths) -> Rdd<T> {
        let _operator = Operator::enter("parquet_file");
        self.read(paths).parquet()
    }
}

impl ReadFiles for Context {
    fn read(&self, paths: impl Paths) -> FileReader {
        FileReader::new(self, paths.to_paths())
    }
}
