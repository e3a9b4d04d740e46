//! Compressed streams, and what a file's name says about its content.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

/// How a file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    None,
    /// gzip, in a file whose name ends in `.gz`.
    Gzip,
    /// Zstandard, in a file whose name ends in `.zst`.
    Zstd,
}

/// A stream that must be ended, or its last bytes are lost.
pub(crate) enum Compressor<W: Write> {
    None(W),
    Gzip(Box<GzEncoder<W>>),
    Zstd(zstd::Encoder<'static, W>),
}

impl Compression {
    /// What the last extension of `path` says, in any letter case.
    pub fn of(path: &Path) -> Self {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "gz" || extension == "gzip" => Self::Gzip,
            Some(extension) if extension == "zst" || extension == "zstd" => Self::Zstd,
            _ => Self::None,
        }
    }

    /// The extension that names the format, in lower case: `csv` for `SALES.CSV.GZ`.
    pub fn inner_extension(path: &Path) -> Option<String> {
        let name = if Self::of(path) == Self::None { path } else { path.file_stem()?.as_ref() };
        Some(name.extension()?.to_str()?.to_ascii_lowercase())
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    pub(crate) fn reader(self, bytes: impl Read + 'static) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::None => Box::new(bytes),
            Self::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Self::Zstd => Box::new(zstd::Decoder::new(bytes)?),
        })
    }

    pub(crate) fn writer<W: Write>(self, out: W) -> io::Result<Compressor<W>> {
        Ok(match self {
            Self::None => Compressor::None(out),
            Self::Gzip => Compressor::Gzip(Box::new(GzEncoder::new(out, Default::default()))),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Compressor::Zstd(encoder)
            }
        })
    }
}

impl<W: Write> Compressor<W> {
    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::None(out) => out.write_all(bytes),
            Self::Gzip(out) => out.write_all(bytes),
            Self::Zstd(out) => out.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::None(out) => Ok(out),
            Self::Gzip(out) => out.finish(),
            Self::Zstd(out) => out.finish(),
        }
    }
}
