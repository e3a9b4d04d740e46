//! One value in a line. Plain strings and whole numbers are read here, and all else by `serde_json`.

use serde::Deserializer;
use serde::de::{IgnoredAny, Visitor};
use serde_json::{Error, Result};
use wide::u8x16;

/// Where a valid value lies in its line.
#[derive(Clone, Copy)]
pub struct Value {
    start: usize,
    pub end: usize,
    /// Whether it is a string without escapes.
    is_plain: bool,
}

/// The value that begins just at `start`, if it is valid.
#[inline(always)]
pub fn take_value(line: &[u8], start: usize) -> Option<Value> {
    let rest = &line[start..];
    let (len, is_plain) = match rest {
        [b'"', text @ ..] => match leading(text, ends_plain_text) {
            len if text.get(len) == Some(&b'"') => (len + 2, true),
            _ => (parsed_len(rest)?, false),
        },
        [b'-' | b'0'..=b'9', ..] => (decimal_len(rest).or_else(|| parsed_len(rest))?, false),
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => (4, false),
        [b'f', b'a', b'l', b's', b'e', ..] => (5, false),
        [b'[' | b'{', ..] => (parsed_len(rest)?, false),
        _ => return None,
    };
    Some(Value { start, end: start + len, is_plain })
}

#[inline(never)]
fn parsed_len(text: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// The length of a valid number that has no exponent.
#[inline(always)]
fn decimal_len(text: &[u8]) -> Option<usize> {
    let sign = usize::from(text[0] == b'-');
    let whole = digits_end(text, sign).filter(|&end| text[sign] != b'0' || end == sign + 1)?;
    let end = if text.get(whole) == Some(&b'.') { digits_end(text, whole + 1)? } else { whole };
    (!matches!(text.get(end), Some(b'e' | b'E'))).then_some(end)
}

/// Where the digits from `start` on end, if there are any.
#[inline(always)]
fn digits_end(text: &[u8], start: usize) -> Option<usize> {
    Some(start + leading(&text[start..], ends_digits)).filter(|&end| end > start)
}

#[inline(always)]
fn ends_plain_text(bytes: u8x16) -> u8x16 {
    let is_control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
    bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | is_control
}

#[inline(always)]
fn ends_digits(bytes: u8x16) -> u8x16 {
    let digits = bytes - u8x16::splat(b'0');
    digits.max(u8x16::splat(10)).simd_eq(digits)
}

/// The number of bytes before the first that `ends` marks. It must mark a zero.
#[inline(always)]
fn leading(text: &[u8], ends: impl Fn(u8x16) -> u8x16) -> usize {
    let mut at = 0;
    loop {
        let lanes = text[at..].first_chunk().copied().unwrap_or_else(|| padded(text, at));
        match ends(u8x16::from_array(lanes)).to_bitmask() {
            0 => at += lanes.len(),
            marks => return at + marks.trailing_zeros() as usize,
        }
    }
}

/// The few bytes from `at` on, and then zeros.
#[inline(always)]
fn padded(text: &[u8], at: usize) -> [u8; 16] {
    let shifted = |last: &[u8; 16]| {
        u128::from_le_bytes(*last).unbounded_shr(8 * (at + last.len() - text.len()) as u32)
    };
    let gathered = || text[at..].iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
    text.last_chunk().map_or_else(gathered, shifted).to_le_bytes()
}

impl Value {
    #[inline(always)]
    pub fn in_line(self, line: &str) -> Cell<'_> {
        Cell { text: &line[self.start..self.end], is_plain: self.is_plain }
    }
}

/// Shows a value to serde just as `serde_json` would.
pub struct Cell<'de> {
    text: &'de str,
    is_plain: bool,
}

impl<'de> Cell<'de> {
    #[inline(never)]
    fn parsed<R>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'de>>) -> Result<R>,
    ) -> Result<R> {
        let mut parser = serde_json::Deserializer::from_str(self.text);
        read(&mut parser).and_then(|value| parser.end().map(|()| value))
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.text.parse() {
                Ok(number) => visitor.visit_u64(number),
                Err(_) => self.parsed(|parser| parser.$method(visitor)),
            }
        }
    )*};
}

macro_rules! parsed {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            self.parsed(|parser| parser.$method($($name,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Error;

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_plain {
            return visitor.visit_borrowed_str(&self.text[1..self.text.len() - 1]);
        }
        self.parsed(|parser| parser.deserialize_str(visitor))
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.text == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    parsed! {
        deserialize_any() deserialize_bool() deserialize_i128() deserialize_u128() deserialize_f32()
        deserialize_f64() deserialize_char() deserialize_bytes() deserialize_byte_buf()
        deserialize_unit() deserialize_seq() deserialize_map() deserialize_identifier()
        deserialize_ignored_any() deserialize_tuple(len: usize)
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}
