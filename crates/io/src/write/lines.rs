//! Formats with a record to a line.

use std::any::Any;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};

use rdd_api::BoxError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::sink::{Encoder, Format};
use super::staging::{Kind, Part};
use crate::Compression;
use crate::compression::Compressor;

const WRITE_BYTES: usize = 256 << 10;

/// Each file gets a clone, which may keep state.
pub trait LineFormat<T>: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// As in Spark, only text has empty parts. Other programs take an empty CSV file for an error.
    const WRITES_EMPTY_PARTS: bool = false;

    fn extension(&self) -> &'static str;

    /// What stands above the file's first row.
    fn header(&mut self, _first: &T) -> Result<Vec<u8>, BoxError> {
        Ok(Vec::new())
    }

    /// Appends the row, without a line break.
    fn append(&mut self, row: &T, out: &mut Vec<u8>) -> Result<(), BoxError>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Text;

impl<T: Display + 'static> LineFormat<T> for Text {
    const WRITES_EMPTY_PARTS: bool = true;

    fn extension(&self) -> &'static str {
        ""
    }

    #[inline]
    fn append(&mut self, row: &T, out: &mut Vec<u8>) -> Result<(), BoxError> {
        // The formatting machinery costs more than copying a short line.
        match (row as &dyn Any).downcast_ref::<String>() {
            Some(line) => out.extend_from_slice(line.as_bytes()),
            None => write!(out, "{row}")?,
        }
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JsonLines;

impl<T: Serialize> LineFormat<T> for JsonLines {
    fn extension(&self) -> &'static str {
        ".jsonl"
    }

    #[inline]
    fn append(&mut self, row: &T, out: &mut Vec<u8>) -> Result<(), BoxError> {
        Ok(serde_json::to_writer(out, row)?)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lines<L> {
    pub format: L,
    pub compression: Compression,
}

impl<T, L: LineFormat<T>> Format<T> for Lines<L> {
    type Encoder = LineEncoder<L>;

    fn extension(&self) -> String {
        [self.format.extension(), self.compression.suffix()].concat()
    }

    fn writes_empty_part(&self, _: usize) -> bool {
        L::WRITES_EMPTY_PARTS
    }

    fn start(&self, file: File, kind: Kind, memory: usize) -> Result<LineEncoder<L>, BoxError> {
        let (format, out) = (self.format.clone(), self.compression.writer(file)?);
        let limit = WRITE_BYTES.min(memory);
        Ok(LineEncoder { format, out, kind, header: None, buffer: Vec::new(), limit })
    }

    /// gzip members and Zstandard frames may follow each other, so nothing is compressed again.
    fn join(&self, parts: &[Part], file: File) -> Result<(), BoxError> {
        let mut headers = parts.iter().map(|part| &part.header).filter(|it| !it.is_empty());
        let header = headers.next().map_or(&[][..], Vec::as_slice);
        if headers.any(|other| other != header) {
            return Err("the partitions have different columns".into());
        }
        let mut top = self.compression.writer(file)?;
        top.write_all(header)?;
        let mut file = top.finish()?;
        for part in parts {
            io::copy(&mut File::open(&part.path)?, &mut file)?;
            fs::remove_file(&part.path)?;
        }
        Ok(())
    }
}

pub struct LineEncoder<L> {
    format: L,
    out: Compressor<File>,
    kind: Kind,
    /// What was left out of the file, known from the first row on.
    header: Option<Vec<u8>>,
    buffer: Vec<u8>,
    limit: usize,
}

impl<T, L: LineFormat<T>> Encoder<T> for LineEncoder<L> {
    #[inline]
    fn push(&mut self, row: &T) -> Result<(), BoxError> {
        if self.header.is_none() {
            let header = self.header.insert(self.format.header(row)?);
            if self.kind == Kind::Folder {
                self.buffer.append(header);
            }
        }
        self.format.append(row, &mut self.buffer)?;
        self.buffer.push(b'\n');
        if self.buffer.len() >= self.limit {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, BoxError> {
        self.out.write_all(&self.buffer)?;
        self.out.finish()?;
        Ok(self.header.unwrap_or_default())
    }
}
