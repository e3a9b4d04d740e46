//! Rows to files. Tasks fill files in a staging folder, and the driver gives them their names.

mod csv;
mod lines;
#[cfg(feature = "parquet")]
pub mod parquet;
mod sink;
mod staging;
mod writer;

use std::fmt::Display;
use std::path::Path;

use rdd_api::{Operator, Rdd, Result};
use serde::Serialize;

pub use writer::FileWriter;

/// File sinks, as methods of [`Rdd`].
///
/// Each writes the partitions as part files, and then `_SUCCESS`, into `folder`. That must be new or
/// empty, and gets either the whole output or none of it.
pub trait SaveFiles<T: 'static> {
    /// A writer that takes options. The other methods are short for this one without any.
    fn write(&self, destination: impl AsRef<Path>) -> FileWriter<T>;

    /// Writes a line for each row.
    #[track_caller]
    fn save_as_text_file(&self, folder: impl AsRef<Path>) -> Result<()>
    where
        T: Display,
    {
        let _operator = Operator::enter("save_as_text_file");
        self.write(folder).text()
    }

    /// Writes a CSV record for each row. See [`FileWriter::csv`].
    #[track_caller]
    fn save_as_csv(&self, folder: impl AsRef<Path>) -> Result<()>
    where
        T: Serialize,
    {
        let _operator = Operator::enter("save_as_csv");
        self.write(folder).csv()
    }

    /// Writes a line of JSON for each row.
    #[track_caller]
    fn save_as_json_lines(&self, folder: impl AsRef<Path>) -> Result<()>
    where
        T: Serialize,
    {
        let _operator = Operator::enter("save_as_json_lines");
        self.write(folder).json_lines()
    }

    /// Writes the rows as Parquet. See [`FileWriter::parquet`].
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn save_as_parquet(&self, folder: impl AsRef<Path>) -> Result<()>
    where
        T: Serialize + serde::de::DeserializeOwned,
    {
        let _operator = Operator::enter("save_as_parquet");
        self.write(folder).parquet()
    }
}

impl<T: 'static> SaveFiles<T> for Rdd<T> {
    fn write(&self, destination: impl AsRef<Path>) -> FileWriter<T> {
        FileWriter::new(self, destination.as_ref())
    }
}
