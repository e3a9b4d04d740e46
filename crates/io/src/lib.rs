#![doc = include_str!("../README.md")]

mod error;
mod lines;
mod output;
mod paths;
mod splits;
mod text;

pub use error::FileError;
pub use paths::Paths;
pub use text::{ReadFiles, SaveText};
