use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// What can go wrong with a file. It is the `source` of the action's error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum FileError {
    /// The system refused to read or write, or compressed data is damaged.
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    /// A path or pattern names no file.
    #[error("no file matches {0}")]
    NoMatch(PathBuf),
    /// A file is not what it was when its splits were planned.
    #[error(
        "{0} has changed since the RDD was made, or a worker has a copy with another modification \
         time; make the RDD again once the file is complete"
    )]
    Changed(PathBuf),
    /// A task does not find a file or folder that the driver found.
    #[error(
        "a task cannot see {0}, which the driver could; it has been removed, or the worker does not \
         have the driver's files under the same path"
    )]
    NotVisible(PathBuf),
    /// A record cannot be read.
    #[error("{path}, {position}: {reason}")]
    Malformed { path: PathBuf, position: Position, reason: String },
    /// A file as a whole does not fit the row type or the options.
    #[error("{path}: {reason}")]
    Unreadable { path: PathBuf, reason: String },
    /// The rows do not fit the format, or could not be written.
    #[error("cannot write {path}: {reason}")]
    Unwritable { path: PathBuf, reason: String },
    /// The destination holds something already.
    #[error("{0} already exists; remove it, choose another destination, or set `overwrite`")]
    Exists(PathBuf),
    /// An option has a bad value.
    #[error("bad option `{name}`: {reason}")]
    BadOption { name: &'static str, reason: String },
}

impl FileError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    /// [`Self::io`], for a path that the driver has seen.
    pub(crate) fn in_task(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| match error.kind() {
            io::ErrorKind::NotFound => Self::NotVisible(path.to_owned()),
            _ => Self::io(path)(error),
        }
    }

    pub(crate) fn unwritable(path: &Path, reason: impl ToString) -> Self {
        Self::Unwritable { path: path.to_owned(), reason: reason.to_string() }
    }
}

/// Where a record is. Bytes count from 0, after any decompression and decoding to UTF-8. Lines and
/// rows count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say what the fields are")]
#[non_exhaustive]
pub enum Position {
    /// In a text file, where it would take too long to count the lines before it.
    Byte(u64),
    /// In a text file.
    Line { line: u64, byte: u64 },
    /// In a Parquet file.
    Row(u64),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte(byte) => write!(f, "byte {byte}"),
            Self::Line { line, byte } => write!(f, "line {line} (byte {byte})"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}
