//! Turns rows into bytes and back.

mod compact;
mod inspect;
mod self_describing;

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;
use std::mem::needs_drop;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};
use inspect::Inspection;

/// How rows are encoded wherever they leave a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Codec {
    /// Fields in order, without names or tags. The fastest, but it cannot carry types whose shape
    /// depends on their value: `skip_serializing_if`, `untagged`, `flatten`, `serde_json::Value`.
    #[default]
    Compact,
    /// MessagePack with field names. It carries those types, and is several times slower. It
    /// refuses `Some(None)` and `Some(())`, which it could not tell from `None`.
    SelfDescribing,
}

/// The estimated memory that these rows take, with what they own on the heap.
pub fn weigh<T: Serialize>(rows: &[T]) -> usize {
    weigh_each(rows.iter())
}

pub(crate) fn weigh_each<'a, T: Serialize + 'a>(
    rows: impl ExactSizeIterator<Item = &'a T>,
) -> usize {
    let inline = size_of::<T>().max(1);
    if !needs_drop::<T>() {
        return rows.len() * inline;
    }
    // A box is invisible to serde, but the numbers inside it are not.
    rows.map(Inspection::of).map(|row| row.heap + row.scalars.max(inline)).sum()
}

impl Codec {
    /// Encodes one value.
    pub fn encode_to_vec<T: Serialize>(self, value: &T) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.check(std::slice::from_ref(value))?;
        self.encode_checked(value, &mut bytes).map(|()| bytes)
    }

    /// Decodes a value that takes up all of `bytes`.
    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        self.decode_seed(PhantomData::<T>, bytes)
    }

    /// Decodes a value that takes up all of `bytes`, through a seed.
    pub fn decode_seed<T, S>(self, seed: S, bytes: &[u8]) -> Result<T>
    where
        S: for<'de> DeserializeSeed<'de, Value = T>,
    {
        let decoded = match self {
            Self::Compact => compact::decode(seed, bytes),
            Self::SelfDescribing => self_describing::decode(seed, bytes),
        };
        let (value, used) = decoded.map_err(|cause| self.unfit::<T>(cause))?;
        self.expect_end::<T>(&bytes[used..])?;
        Ok(value)
    }

    /// Refuses rows that would be encoded without complaint but come back changed. For most types
    /// this compiles to nothing.
    pub(crate) fn check<T: Serialize>(self, rows: &[T]) -> Result<()> {
        let cause = match self {
            Self::Compact if rows.iter().any(|row| Inspection::of(row).skips_a_field) => {
                "a field is left out for some values"
            }
            Self::SelfDescribing if rows.iter().any(|row| Inspection::of(row).has_some_nothing) => {
                "`Some(None)` or `Some(())` would come back as `None`; use an enum of your own"
            }
            _ => return Ok(()),
        };
        Err(self.unfit::<T>(cause))
    }

    /// Finds types that write and read different fields, before many rows are written.
    pub(crate) fn check_round_trip<T: Serialize + DeserializeOwned>(self, row: &T) -> Result<()> {
        let bytes = self.encode_to_vec(row)?;
        self.expect_end::<T>(&bytes[self.decode_rows::<T>(&bytes, 1, &mut Vec::new())?..])
    }

    /// Appends a value that has passed [`check`](Self::check).
    #[inline(always)]
    pub(crate) fn encode_checked<T: Serialize>(self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Compact => {
                compact::encode(value, out).map_err(|fault| match fault.custom_message() {
                    Some(cause) => Error::Codec { row_type: type_name::<T>(), cause },
                    None => self.unfit::<T>(fault),
                })
            }
            Self::SelfDescribing => {
                self_describing::encode(value, out).map_err(|cause| self.unfit::<T>(cause))
            }
        }
    }

    /// Decodes `count` rows from the front of `bytes`, and returns the bytes that they took.
    pub(crate) fn decode_rows<T: DeserializeOwned>(
        self,
        bytes: &[u8],
        count: usize,
        out: &mut Vec<T>,
    ) -> Result<usize> {
        out.reserve(count);
        let used = match self {
            Self::Compact => compact::decode_rows(bytes, count, out),
            Self::SelfDescribing => (0..count).try_fold(0, |at, _| {
                let (row, used) = self_describing::decode(PhantomData, &bytes[at..])?;
                out.push(row);
                Ok(at + used)
            }),
        };
        used.map_err(|cause| self.unfit::<T>(cause))
    }

    pub(crate) fn expect_end<T>(self, rest: &[u8]) -> Result<()> {
        if rest.is_empty() { Ok(()) } else { Err(self.unfit::<T>("it reads less than it writes")) }
    }

    #[cold]
    fn unfit<T>(self, cause: impl Display) -> Error {
        let remedy = match self {
            Self::Compact => {
                "; if its shape depends on its value (skip_serializing_if, untagged, flatten, \
                 serde_json::Value), set RDD_CODEC=self-describing"
            }
            Self::SelfDescribing => "",
        };
        Error::Codec { row_type: type_name::<T>(), cause: format!("{cause}{remedy}") }
    }
}
