//! The byte between the fields of a CSV record.

use std::path::Path;

use crate::{Compression, FileError};

/// The separator of a file for which the user gave none.
pub fn by_extension(path: &Path) -> u8 {
    match Compression::inner_extension(path).as_deref() {
        Some("tsv" | "tab") => b'\t',
        _ => b',',
    }
}

pub fn check(separator: Option<char>) -> Result<Option<u8>, FileError> {
    match separator {
        Some(bad) if !bad.is_ascii() || "\"\r\n\0".contains(bad) => {
            let reason = format!("{bad:?} is a quote, a line break, NUL or not ASCII");
            Err(FileError::BadOption { name: "separator", reason })
        }
        _ => Ok(separator.map(|separator| separator as u8)),
    }
}
