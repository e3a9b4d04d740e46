//! The compact codec. bincode is no longer maintained, so no other module may name it.

use std::fmt;

use bincode::config::{Configuration, Fixint, LittleEndian};
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use bincode::serde::{encode_into_writer, seed_decode_from_slice};
use serde::de::{DeserializeOwned, DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};

/// Fixed-width integers take no branches to write or read.
const CONFIG: Configuration<LittleEndian, Fixint> = bincode::config::legacy();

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

/// Decodes one value, refusing a misread length instead of trying to allocate it.
pub fn decode_bounded<'de, S: DeserializeSeed<'de>>(
    seed: S,
    bytes: &'de [u8],
) -> Result<(S::Value, usize), String> {
    let bounded = CONFIG.with_limit::<{ u32::MAX as usize }>();
    seed_decode_from_slice(seed, bytes, bounded).map_err(|error| error.to_string())
}

pub fn decode_rows<T: DeserializeOwned>(
    bytes: &[u8],
    count: usize,
    out: &mut Vec<T>,
) -> Result<usize, String> {
    match seed_decode_from_slice(Rows { count, out }, bytes, CONFIG) {
        Ok(((), used)) => Ok(used),
        Err(error) => Err(error.to_string()),
    }
}

/// Reads rows that lie back to back, as the fields of a tuple do.
struct Rows<'a, T> {
    count: usize,
    out: &'a mut Vec<T>,
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Rows<'_, T> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_tuple(self.count, self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Rows<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows", self.count)
    }

    #[inline(always)]
    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element()? {
            self.out.push(row);
        }
        Ok(())
    }
}
