//! Shows a record to serde as a map, a sequence or its only value.

use std::marker::PhantomData;
use std::slice;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::layout::{Column, Source};
use super::{Cells, Layout, RowError, TextCell};

pub struct Row<'a, C> {
    layout: &'a Layout,
    unread: slice::Iter<'a, Column>,
    cells: &'a C,
}

impl<'a, 'de, C: Cells<'de>> Row<'a, C> {
    #[inline]
    pub fn new(layout: &'a Layout, cells: &'a C) -> Self {
        Self { layout, unread: layout.columns.iter(), cells }
    }

    #[inline(always)]
    fn next<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, RowError> {
        let Some(Column { name, source }) = self.unread.next() else {
            return Err(self.wrong_width("more"));
        };
        match source {
            Source::Cell(cell) => self.cells.read(*cell, seed),
            Source::Folder(value) => outside_file(value, seed),
            Source::Absent => outside_file("", seed),
        }
        .map_err(|error| error.in_column(name))
    }

    #[inline(always)]
    fn in_order<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, RowError> {
        let row = visitor.visit_seq(InOrder(&mut self))?;
        self.end(row)
    }

    /// The list or map in the only cell.
    fn collection<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, RowError> {
        struct Any<V>(V);
        impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Any<V> {
            type Value = V::Value;
            fn deserialize<D: Deserializer<'de>>(self, cell: D) -> Result<V::Value, D::Error> {
                cell.deserialize_any(self.0)
            }
        }
        self.next(Any(visitor))
    }

    #[inline]
    fn end<R>(&self, row: R) -> Result<R, RowError> {
        if self.unread.len() == 0 { Ok(row) } else { Err(self.wrong_width("fewer")) }
    }

    #[cold]
    fn wrong_width(&self, needed: &str) -> RowError {
        let width = self.layout.columns.len();
        RowError::new(format_args!(
            "the record has {width} fields, and the row type takes {needed}"
        ))
    }
}

#[inline(never)]
fn outside_file<'de, S: DeserializeSeed<'de>>(text: &str, seed: S) -> Result<S::Value, RowError> {
    seed.deserialize(TextCell { text, decimal_comma: false })
}

impl<'de, C: Cells<'de>> MapAccess<'de> for Row<'_, C> {
    type Error = RowError;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, RowError> {
        let column = self.unread.as_slice().first();
        column.map(|column| seed.deserialize(StrDeserializer::new(&column.name))).transpose()
    }

    // Serde's own version of this stays a call, for each field of each row.
    #[inline(always)]
    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V, RowError> {
        self.next(PhantomData)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, RowError> {
        self.next(seed)
    }
}

/// Unlike serde's access through a plain reference, this is inlined.
struct InOrder<'r, 'a, C>(&'r mut Row<'a, C>);

impl<'de, C: Cells<'de>> SeqAccess<'de> for InOrder<'_, '_, C> {
    type Error = RowError;

    #[inline(always)]
    fn next_element<V: Deserialize<'de>>(&mut self) -> Result<Option<V>, RowError> {
        self.next_element_seed(PhantomData)
    }

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, RowError> {
        if self.0.unread.len() == 0 { Ok(None) } else { self.0.next(seed).map(Some) }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.unread.len())
    }
}

/// Methods that pass the call on to the record's only cell.
macro_rules! only_cell {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(mut self, $($name: $type,)* visitor: V) -> Result<V::Value, RowError> {
            struct Call<V> { $($name: $type,)* visitor: V }
            impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Call<V> {
                type Value = V::Value;
                fn deserialize<D: Deserializer<'de>>(self, cell: D) -> Result<V::Value, D::Error> {
                    cell.$method($(self.$name,)* self.visitor)
                }
            }
            let row = self.next(Call { $($name,)* visitor })?;
            self.end(row)
        }
    )*};
}

impl<'de, C: Cells<'de>> Deserializer<'de> for Row<'_, C> {
    type Error = RowError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.layout.has_names { visitor.visit_map(self) } else { self.in_order(visitor) }
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.layout.is_bare_value { self.collection(visitor) } else { self.in_order(visitor) }
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        if self.layout.is_bare_value {
            self.collection(visitor)
        } else {
            self.deserialize_any(visitor)
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        self.in_order(visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        self.in_order(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        visitor.visit_newtype_struct(self)
    }

    only_cell! {
        deserialize_bool() deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_i128() deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_u128() deserialize_f32() deserialize_f64() deserialize_char() deserialize_str()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_option()
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    forward_to_deserialize_any! { struct unit unit_struct identifier ignored_any }
}
