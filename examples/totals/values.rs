//! A key and an amount, from whatever type the file has them in.

use std::fmt;

use compact_str::{CompactString, ToCompactString};
use rust_decimal::Decimal;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

/// Text, a number or a truth value, as text.
#[derive(Default)]
pub struct Label(pub CompactString);

pub struct Amount(pub Decimal);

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
    /// A float counts as the shortest decimal that stands for it.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Label(text) = Label::deserialize(deserializer)?;
        let number = text.trim();
        let parsed = number.parse().or_else(|_| Decimal::from_scientific(number));
        parsed.map(Self).map_err(|_| {
            let hint = if text.contains(',') {
                "if the comma is a decimal mark, set `decimal_comma`; remove any thousands marks"
            } else {
                "save numbers without units or thousands marks, and with at most 28 digits"
            };
            D::Error::custom(format_args!("{text:?} is not a plain number; {hint}"))
        })
    }
}
