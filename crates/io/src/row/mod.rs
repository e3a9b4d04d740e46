//! From the cells of a record, in any format, to the user's type.

mod access;
mod layout;
mod text;
mod wanted;

use std::fmt;

use serde::de::DeserializeSeed;
use serde::{de, ser};

pub use layout::{Layout, no_such_column, same_name};
pub use text::TextCell;
pub use wanted::Wanted;

/// One record of a file.
pub trait Cells<'de> {
    fn read<S: DeserializeSeed<'de>>(&self, cell: usize, seed: S) -> Result<S::Value, RowError>;
}

/// Why a record and a row type do not fit. It is boxed so that results stay in registers.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct RowError(Box<Mismatch>);

#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("missing field `{0}`")]
    Missing(&'static str),
    #[error("{0}")]
    Other(String),
}

impl RowError {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Mismatch::Other(message.to_string())))
    }

    #[cold]
    pub fn in_column(self, name: &str) -> Self {
        Self::new(format_args!("column `{name}`: {self}"))
    }

    /// The field that the row needs and that no column is there for.
    pub fn missing(&self) -> Option<&'static str> {
        match *self.0 {
            Mismatch::Missing(field) => Some(field),
            Mismatch::Other(_) => None,
        }
    }
}

impl de::Error for RowError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Box::new(Mismatch::Missing(field)))
    }
}

impl ser::Error for RowError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}
