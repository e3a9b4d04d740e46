//! Reads what the compact codec wrote: numbers at their full width with the low byte first, a `u64`
//! before each string, list and map, a `u32` for a variant, and a byte for an option.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::de::value::U32Deserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};

type Result<T> = std::result::Result<T, DecodeFault>;

/// One word in size, so that results stay in registers.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeFault(Box<Box<str>>);

impl de::Error for DecodeFault {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self(Box::new(message.to_string().into()))
    }
}

#[cold]
fn fault(message: &'static str) -> DecodeFault {
    de::Error::custom(message)
}

const TOO_SHORT: &str = "it reads more than it writes";
const OTHER_TYPE: &str = "it reads other values than it writes";

pub struct Reader<'de> {
    pub unread: &'de [u8],
}

impl<'de> Reader<'de> {
    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.unread.split_first_chunk().ok_or_else(|| fault(TOO_SHORT))?;
        self.unread = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn length(&mut self) -> Result<usize> {
        u64::from_le_bytes(self.array()?).try_into().map_err(|_| fault(TOO_SHORT))
    }

    #[inline(always)]
    fn bytes(&mut self, len: usize) -> Result<&'de [u8]> {
        self.unread.split_off(..len).ok_or_else(|| fault(TOO_SHORT))
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn text(&mut self, len: usize) -> Result<&'de str> {
        let bytes = self.bytes(len)?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. On short strings, the full check costs several times as much.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| fault(OTHER_TYPE))
    }

    #[inline(always)]
    fn flag(&mut self) -> Result<bool> {
        match self.array()? {
            [flag @ (0 | 1)] => Ok(flag == 1),
            _ => Err(fault(OTHER_TYPE)),
        }
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(<$type>::from_le_bytes(self.array()?))
        }
    )*};
}

/// Methods that are answered by another. Its arguments follow the arrow.
macro_rules! same_as {
    ($($method:ident($($name:tt: $type:ty),*) => $other:ident($($argument:expr),*);)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            self.$other($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = DecodeFault;

    numbers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
        deserialize_f32 visit_f32 f32, deserialize_f64 visit_f64 f64,
    }

    same_as! {
        deserialize_string() => deserialize_str();
        deserialize_byte_buf() => deserialize_bytes();
        deserialize_identifier() => deserialize_any();
        deserialize_ignored_any() => deserialize_any();
        deserialize_unit_struct(_: &str) => deserialize_unit();
        deserialize_tuple_struct(_: &str, len: usize) => deserialize_tuple(len);
        deserialize_struct(_: &str, fields: &[&str]) => deserialize_tuple(fields.len());
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(fault("it asks what kind of value comes next, which is not stored"))
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.flag()?)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let width = self.unread.first().map_or(1, |first| first.leading_ones().max(1));
        let character = self.text(width as usize)?.chars().next();
        visitor.visit_char(character.expect("the text is not empty"))
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let len = self.length()?;
        visitor.visit_borrowed_str(self.text(len)?)
    }

    #[inline(always)]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let len = self.length()?;
        visitor.visit_borrowed_bytes(self.bytes(len)?)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.flag()? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    #[inline(always)]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Items { left: self.length()?, reader: self })
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Items { left: len, reader: self })
    }

    #[inline(always)]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Items { left: self.length()?, reader: self })
    }

    #[inline(always)]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: usize,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = DecodeFault;

    // Serde's own version of this stays a call, for each field of each row.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(PhantomData)
    }

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    /// Bounded, so that a misread length is never allocated.
    #[inline(always)]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left.min(self.reader.unread.len()))
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = DecodeFault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.reader)
    }

    fn size_hint(&self) -> Option<usize> {
        SeqAccess::size_hint(self)
    }
}

impl<'de> EnumAccess<'de> for &mut Reader<'de> {
    type Error = DecodeFault;
    type Variant = Self;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let number = U32Deserializer::new(u32::from_le_bytes(self.array()?));
        Ok((seed.deserialize(number)?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de> {
    type Error = DecodeFault;

    same_as! {
        tuple_variant(len: usize) => deserialize_tuple(len);
        struct_variant(fields: &[&str]) => deserialize_tuple(fields.len());
    }

    #[inline(always)]
    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }
}
