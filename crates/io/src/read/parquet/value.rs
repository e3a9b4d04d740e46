//! Shows one value of a column to serde.

use arrow_array::Array;
use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::column::{Column, Values};
use crate::row::{RowError, TextCell, same_name};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub column: &'a Column,
    pub row: usize,
}

impl<'a> Value<'a> {
    /// The values, unless this one is null.
    #[inline(always)]
    fn present(self) -> Result<&'a Values, RowError> {
        if self.column.is_null(self.row) {
            return Err(RowError::new("the value is null; make the field an `Option`"));
        }
        Ok(&self.column.values)
    }

    fn items(self, offsets: &[i32], column: &'a Column) -> impl Iterator<Item = Self> {
        (offsets[self.row]..offsets[self.row + 1])
            .map(move |row| Self { column, row: row as usize })
    }

    #[inline(never)]
    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        let row = self.row;
        match self.present()? {
            Values::Null => visitor.visit_unit(),
            Values::Bool(array) => visitor.visit_bool(array.value(row)),
            Values::Signed(array) => visitor.visit_i64(array.value(row)),
            Values::Unsigned(array) => visitor.visit_u64(array.value(row)),
            Values::Single(array) => visitor.visit_f32(array.value(row)),
            Values::Double(array) => visitor.visit_f64(array.value(row)),
            Values::Text(array) => visitor.visit_str(array.value(row)),
            Values::Bytes(array) => visitor.visit_bytes(array.value(row)),
            Values::FixedBytes(array) => visitor.visit_bytes(array.value(row)),
            Values::Decimal(array) => visitor.visit_string(array.value_as_string(row)),
            Values::Temporal(_, spell) => {
                let text = spell(row).ok_or_else(|| RowError::new("the date is out of range"))?;
                visitor.visit_str(&text).map_err(|error: RowError| {
                    RowError::new(format_args!("{text} does not fit the field: {error}"))
                })
            }
            Values::List(list, items) => {
                SeqDeserializer::new(self.items(list.offsets(), items)).deserialize_any(visitor)
            }
            Values::Map(map, entries) => {
                let [keys, values] =
                    entries.each_ref().map(|column| self.items(map.offsets(), column));
                MapDeserializer::new(keys.zip(values)).deserialize_any(visitor)
            }
            Values::Struct(fields) => {
                let members =
                    fields.iter().map(|(name, column)| (name.as_str(), Self { column, row }));
                MapDeserializer::new(members).deserialize_any(visitor)
            }
            Values::Unsupported(kind) => {
                Err(RowError::new(format_args!("{kind} is not supported")))
            }
        }
    }
}

/// Only the usual kind of column is read inline, so that a whole row can be.
macro_rules! numbers {
    ($usual:ident $visit:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
            #[inline(never)]
            fn other<'de, V: Visitor<'de>>(value: Value, visitor: V) -> Result<V::Value, RowError> {
                match value.present()? {
                    Values::Temporal(array, _) if array.is_valid(value.row) => visitor.visit_i64(array.value(value.row)),
                    Values::Decimal(array) => {
                        TextCell { text: &array.value_as_string(value.row), decimal_comma: false }.$method(visitor)
                    }
                    _ => value.visit(visitor),
                }
            }
            match &self.column.values {
                Values::$usual(array) if !self.column.is_null(self.row) => visitor.$visit(array.value(self.row)),
                _ => other(self, visitor),
            }
        }
    )*};
}

macro_rules! not_null {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, RowError> {
            self.visit(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = RowError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.column.is_null(self.row) { visitor.visit_unit() } else { self.visit(visitor) }
    }

    numbers! {
        Signed visit_i64:
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }
    numbers!(Double visit_f64: deserialize_f32 deserialize_f64);

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        match &self.column.values {
            Values::Text(array) if !self.column.is_null(self.row) => {
                visitor.visit_str(array.value(self.row))
            }
            _ => self.visit(visitor),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.column.is_null(self.row) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        let row = self.row;
        let bytes = match self.present()? {
            Values::Bytes(array) => array.value(row),
            Values::FixedBytes(array) => array.value(row),
            Values::Struct(fields) => {
                let members = fields.iter().map(|(_, column)| Self { column, row });
                return SeqDeserializer::new(members).deserialize_any(visitor);
            }
            _ => return self.visit(visitor),
        };
        SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        self.deserialize_seq(visitor)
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
        match self.present()? {
            Values::Text(array) => visitor.visit_enum(StrDeserializer::new(array.value(self.row))),
            _ => self.visit(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        wanted: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, RowError> {
        let Values::Struct(fields) = self.present()? else { return self.visit(visitor) };
        let lacks = |field: &&str| fields.iter().all(|(name, _)| name != field);
        let members = fields.iter().map(|(name, column)| {
            let near = || wanted.iter().copied().filter(lacks).find(|field| same_name(field, name));
            let name = if wanted.contains(&name.as_str()) { name } else { near().unwrap_or(name) };
            (name, Self { column, row: self.row })
        });
        MapDeserializer::new(members).deserialize_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        visitor.visit_unit()
    }

    not_null! {
        deserialize_bool() deserialize_char() deserialize_bytes() deserialize_byte_buf()
        deserialize_map()
    }

    forward_to_deserialize_any! { unit unit_struct identifier }
}

impl IntoDeserializer<'_, RowError> for Value<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
