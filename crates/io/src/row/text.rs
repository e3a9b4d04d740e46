//! A value that is written as text: a CSV field or a folder's value.

use std::any::type_name;
use std::str::FromStr;

use serde::de::Visitor;
use serde::de::value::StrDeserializer;
use serde::{Deserializer, forward_to_deserialize_any};

use super::RowError;

/// An error shows this much of a value.
const SHOWN_CHARACTERS: usize = 60;

#[derive(Clone, Copy)]
pub struct TextCell<'a> {
    pub text: &'a str,
    pub decimal_comma: bool,
}

impl TextCell<'_> {
    #[inline]
    fn integer<N: FromStr>(self) -> Result<N, RowError> {
        self.text.parse().or_else(|_| self.padded())
    }

    #[cold]
    fn padded<N: FromStr>(self) -> Result<N, RowError> {
        self.text.trim().parse().map_err(|_| self.is_not(type_name::<N>()))
    }

    #[inline]
    fn float<N: FromStr>(self) -> Result<N, RowError> {
        if !self.decimal_comma {
            return self.integer();
        }
        // Beside a decimal comma, a point marks thousands.
        let number = self.text.trim().replace('.', "'").replace(',', ".").parse();
        number.map_err(|_| self.is_not(type_name::<N>()))
    }

    #[cold]
    fn is_not(self, expected: &str) -> RowError {
        let hint = match self.text {
            "" => "; make the field an `Option` if it may be empty",
            text if text.contains(',') && !self.decimal_comma && expected.starts_with('f') => {
                "; if the comma is a decimal mark, set `decimal_comma`"
            }
            _ => "",
        };
        let shown: String = self.text.chars().take(SHOWN_CHARACTERS).collect();
        RowError::new(format_args!("{shown:?} is not a valid {expected}{hint}"))
    }

    /// Whether a guess of "number" loses nothing. Codes such as `007` and `+49` stay text.
    fn looks_numeric(self) -> bool {
        match self.text.strip_prefix('-').unwrap_or(self.text).as_bytes() {
            [b'0', b'0'..=b'9', ..] => false,
            digits => digits.first().is_some_and(u8::is_ascii_digit),
        }
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $parse:ident,)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for TextCell<'_> {
    type Error = RowError;

    /// Guesses, for types that do not say what they expect.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.looks_numeric() {
            if let Ok(number) = self.text.parse() {
                return visitor.visit_u64(number);
            } else if let Ok(number) = self.text.parse() {
                return visitor.visit_i64(number);
            } else if self.text.contains(['.', ','])
                && let Ok(number) = self.float()
            {
                return visitor.visit_f64(number);
            }
        }
        // As text, a type that parses it would take the thousands mark for a decimal point.
        if self.decimal_comma && self.text.contains('.') && self.text.trim().parse::<f64>().is_ok()
        {
            return Err(self.is_not("number beside `decimal_comma`"));
        }
        match self.text.parse() {
            Ok(truth) => visitor.visit_bool(truth),
            Err(_) => visitor.visit_str(self.text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        match self.text.trim() {
            text if text == "1" || text.eq_ignore_ascii_case("true") => visitor.visit_bool(true),
            text if text == "0" || text.eq_ignore_ascii_case("false") => visitor.visit_bool(false),
            _ => Err(self.is_not("bool")),
        }
    }

    numbers! {
        deserialize_i8 visit_i8 integer, deserialize_i16 visit_i16 integer,
        deserialize_i32 visit_i32 integer, deserialize_i64 visit_i64 integer,
        deserialize_u8 visit_u8 integer, deserialize_u16 visit_u16 integer,
        deserialize_u32 visit_u32 integer, deserialize_u64 visit_u64 integer,
        deserialize_i128 visit_i128 integer, deserialize_u128 visit_u128 integer,
        deserialize_f32 visit_f32 float, deserialize_f64 visit_f64 float,
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        visitor.visit_str(self.text).map_err(|error: RowError| {
            RowError::new(format_args!("{}: {error}", self.is_not("value")))
        })
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        visitor.visit_bytes(self.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.text.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, RowError> {
        visitor.visit_enum(StrDeserializer::new(self.text))
    }

    forward_to_deserialize_any! { unit_struct seq tuple tuple_struct map struct identifier ignored_any }
}
