#![doc = include_str!("../README.md")]

mod compression;
mod error;
mod folders;
mod read;
mod row;
mod separator;
mod write;

pub use compression::Compression;
pub use error::{FileError, Position};
pub use read::{BadRecord, BadRecords, FileReader, Paths, ReadFiles};
pub use write::{FileWriter, SaveFiles};

/// The byte order mark.
const UTF8_MARK: &str = "\u{feff}";
/// The empty file that marks a folder as a job's whole output.
const SUCCESS: &str = "_SUCCESS";
