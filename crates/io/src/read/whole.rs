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
use crate::{FileError, UTF8_MARK};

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
        let mut text = match stream.validator.check(&bytes) {
            Ok(_) => String::from_utf8(bytes).ok(),
            Err(bad) => input.mend(&bytes, bad as u64)?.map(String::from),
        };
        if let Some(marked) = text.as_mut().filter(|text| text.starts_with(UTF8_MARK)) {
            marked.remove(0);
        }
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
    let limit = input.workspace.budget().total() as u64;
    let mut bytes = Vec::with_capacity(input.split.file.len.min(limit + 1) as usize);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| input.failed(error))?;
    if bytes.len() as u64 > limit {
        let reason = format!("read whole, it is larger than the memory budget of {limit} bytes");
        return Err(input.unreadable(reason));
    }
    Ok(bytes)
}
