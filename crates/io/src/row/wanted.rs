//! Asks a row type which columns it wants.

use std::iter::empty;

use serde::de::value::SeqDeserializer;
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::RowError;

pub enum Wanted {
    /// The fields of a struct, with their aliases. Some may be optional.
    Fields {
        names: &'static [&'static str],
        /// Whether the struct also takes one value for each of these names, in this order.
        takes_sequence: bool,
    },
    /// The columns that the user selected.
    Selected(Vec<String>),
    /// Every column by its name, as a map takes them.
    AllByName,
    /// Every column in order, as a tuple takes them.
    AllByPosition,
}

impl Wanted {
    pub fn of<T: DeserializeOwned>(selected: Option<&[String]>) -> Self {
        if let Some(names) = selected {
            return Self::Selected(names.to_vec());
        }
        let mut wanted = Self::AllByPosition;
        // The question is answered by the method that the type calls, which then fails.
        let _ = T::deserialize(&mut wanted);
        wanted
    }

    /// The names that are asked for, if not all.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Fields { names, .. } => names.to_vec(),
            Self::Selected(names) => names.iter().map(String::as_str).collect(),
            Self::AllByName | Self::AllByPosition => Vec::new(),
        }
    }

    fn answer<R>(&mut self, answer: Self) -> Result<R, RowError> {
        *self = answer;
        Err(RowError::new(""))
    }
}

macro_rules! by_position {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* _: V) -> Result<V::Value, RowError> {
            self.answer(Wanted::AllByPosition)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Wanted {
    type Error = RowError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, RowError> {
        self.answer(Wanted::AllByName)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, RowError> {
        // A derived struct refuses an empty sequence with its number of fields, aliases left out.
        let refusal = visitor.visit_seq(SeqDeserializer::<_, RowError>::new(empty::<()>())).err();
        let count = format!(" with {} element", names.len());
        let takes_sequence = refusal.is_some_and(|error| error.to_string().contains(&count));
        self.answer(Wanted::Fields { names, takes_sequence })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        visitor.visit_newtype_struct(self)
    }

    by_position! {
        deserialize_bool() deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_i128() deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_u128() deserialize_f32() deserialize_f64() deserialize_char() deserialize_str()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_option()
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize)
        deserialize_enum(&str, &[&str])
    }

    forward_to_deserialize_any! { map unit unit_struct identifier ignored_any }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_derived_struct_without_aliases_is_given_a_sequence() {
        #[derive(serde::Deserialize)]
        struct Plain {
            _a: u8,
        }
        #[derive(serde::Deserialize)]
        struct Aliased {
            #[serde(alias = "b")]
            _a: u8,
        }
        let takes = |wanted| matches!(wanted, Wanted::Fields { takes_sequence: true, .. });
        assert!(takes(Wanted::of::<Plain>(None)));
        assert!(!takes(Wanted::of::<Aliased>(None)));
        assert!(!takes(Wanted::of::<std::ops::Range<u8>>(None)));
    }
}
