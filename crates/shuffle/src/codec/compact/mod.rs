//! The compact codec. bincode writes it, and is no longer maintained, so no other module may name
//! it. Its own reader is slow on strings, for each of which it first asks for zeroed memory.

mod reader;

use std::fmt;
use std::mem::needs_drop;

use bincode::config::{Configuration, Fixint, LittleEndian};
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use bincode::serde::encode_into_writer;
use serde::Serialize;
use serde::de::{DeserializeOwned, DeserializeSeed};

use self::reader::Reader;
use crate::{Emitter, prefetch};

/// Fixed-width integers take no branches to write or read.
const CONFIG: Configuration<LittleEndian, Fixint> = bincode::config::legacy();

/// Between rows that allocate, the processor does not read far enough ahead by itself.
const READ_AHEAD_BYTES: usize = 1 << 10;

struct Append<'a>(&'a mut Vec<u8>);

impl Writer for Append<'_> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

#[inline(always)]
pub fn encode<T: Serialize>(value: &T, out: &mut Vec<u8>) -> Result<(), EncodeFault> {
    encode_into_writer(value, Append(out), CONFIG).map_err(EncodeFault)
}

pub struct EncodeFault(EncodeError);

impl EncodeFault {
    /// The message of a `Serialize` impl that refused by itself, which no other codec would mend.
    pub fn custom_message(&self) -> Option<String> {
        if let EncodeError::OtherString(message) = &self.0 { Some(message.clone()) } else { None }
    }
}

impl fmt::Display for EncodeFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Decodes one value, and gives the bytes that it took.
pub fn decode<'de, S: DeserializeSeed<'de>>(
    seed: S,
    bytes: &'de [u8],
) -> Result<(S::Value, usize), String> {
    let mut reader = Reader { unread: bytes };
    let value = seed.deserialize(&mut reader).map_err(|fault| fault.to_string())?;
    Ok((value, bytes.len() - reader.unread.len()))
}

/// As the only caller of a row's `deserialize`, this gets it inlined.
#[inline(never)]
pub fn decode_rows<T: DeserializeOwned>(
    bytes: &[u8],
    count: usize,
    out: &mut Vec<T>,
) -> Result<usize, String> {
    let (mut reader, mut out) = (Reader { unread: bytes }, Emitter::new(out));
    for _ in 0..count {
        if needs_drop::<T>() {
            prefetch::beyond(reader.unread.as_ptr(), READ_AHEAD_BYTES);
        }
        out.push(T::deserialize(&mut reader).map_err(|fault| fault.to_string())?);
    }
    Ok(bytes.len() - reader.unread.len())
}
