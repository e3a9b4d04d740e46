//! A key and an amount, from whatever type the file has them in.

use std::fmt;

use compact_str::{CompactString, ToCompactString};
use rust_decimal::Decimal;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

/// Text, a number or a truth value, as text.
#[derive(Default)]
pub struct Label(pub CompactString);

/// A float counts as the shortest decimal that stands for it.
pub struct Amount(pub Decimal);

/// An amount that is read from its text, so that no digit is lost.
pub struct Written<const DECIMAL_COMMA: bool>(pub Amount);

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! as_text {
    ($($method:ident $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Self, E> {
            Ok(Self(value.to_compact_string()))
        }
    )*};
}

impl Visitor<'_> for Label {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text or a number")
    }

    as_text!(visit_str &str, visit_bool bool, visit_i64 i64, visit_u64 u64);
    as_text!(visit_f32 f32, visit_f64 f64);
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Label(text) = Label::deserialize(deserializer)?;
        parse(&text, &text)
    }
}

impl<'de, const DECIMAL_COMMA: bool> Deserialize<'de> for Written<DECIMAL_COMMA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = CompactString::deserialize(deserializer)?;
        // Beside a decimal comma, a point marks thousands.
        let with_point = DECIMAL_COMMA.then(|| text.replace('.', "'").replace(',', "."));
        parse(with_point.as_deref().unwrap_or(&text), &text).map(Self)
    }
}

fn parse<E: Error>(number: &str, shown: &str) -> Result<Amount, E> {
    let number = number.trim();
    let parsed = number.parse().or_else(|_| Decimal::from_scientific(number));
    parsed.map(Amount).map_err(|_| {
        let hint = if number.contains(',') {
            "if the comma is a decimal mark, set `decimal_comma`; remove any thousands marks"
        } else {
            "save numbers without units or thousands marks, and with at most 28 digits"
        };
        E::custom(format_args!("{shown:?} is not a plain number; {hint}"))
    })
}
