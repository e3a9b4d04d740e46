//! Formats with a record to a file.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use rdd_api::Batches;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::paths::InputFile;
use super::reader::Options;
use super::source::Format;
use crate::{FileError, Position, UTF8_MARK};

#[derive(Serialize, Deserialize)]
pub struct Text;

#[derive(Serialize, Deserialize)]
pub struct Binary;

impl Format for Text {
    type Row = (PathBuf, String);

    fn can_split(_: &InputFile, _: &Options) -> bool {
        false
    }

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<Self::Row>, FileError> {
        let stream = input.open_text()?;
        let bytes = read_all(&input, stream.bytes)?;
        let text = match stream.validator.check(&bytes) {
            Ok(text) => Some(text.into()),
            Err(bad) => input.mend(&bytes, bad as u64)?,
        };
        let text = text.map(|text| text.strip_prefix(UTF8_MARK).unwrap_or(&text).to_owned());
        Ok(Batches::from_rows(text.map(|text| (input.split.file.path, text))))
    }
}

impl Format for Binary {
    type Row = (PathBuf, Vec<u8>);

    fn can_split(_: &InputFile, _: &Options) -> bool {
        false
    }

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<Self::Row>, FileError> {
        let bytes = read_all(&input, input.split.file.open()?)?;
        Ok(Batches::from_rows([(input.split.file.path, bytes)]))
    }
}

fn read_all(input: &Input, source: impl Read) -> Result<Vec<u8>, FileError> {
    let limit = input.record_limit() as u64;
    let mut bytes = Vec::with_capacity(input.split.file.len.min(limit + 1) as usize);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| input.failed(error))?;
    if bytes.len() as u64 > limit {
        return Err(input.too_large(Position::Byte(0), ""));
    }
    Ok(bytes)
}
