//! The columns of a row type, found by deserializing a made-up row.
//!
//! Dates and times are strings to serde. They show themselves by which sample text they accept.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, TimeUnit::Microsecond};
use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, Error, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use crate::row::RowError;

/// A type that holds itself has no end.
const DEEPEST: usize = 32;

fn sample(number: usize) -> Option<(&'static str, DataType)> {
    let samples = [
        ("1", DataType::Utf8),
        ("2000-01-01", DataType::Date32),
        ("2000-01-01T00:00:00", DataType::Timestamp(Microsecond, None)),
        ("2000-01-01T00:00:00Z", DataType::Timestamp(Microsecond, Some("UTC".into()))),
        ("00:00:00", DataType::Time64(Microsecond)),
        ("00000000-0000-0000-0000-000000000000", DataType::Utf8),
        ("0.0.0.0", DataType::Utf8),
    ];
    samples.into_iter().nth(number)
}

/// The columns, and whether a row is the value of the only one.
pub fn of<T: DeserializeOwned>() -> Result<(Vec<FieldRef>, bool), String> {
    let samples = Samples { last: RefCell::new("row".into()), ..Samples::default() };
    loop {
        let (mut root, refusals) = (field("value"), samples.refusals.get());
        let probe = Probe { field: &mut root, path: "row".into(), depth: 0, samples: &samples };
        match (T::deserialize(probe), root.data_type()) {
            (Ok(_), DataType::Struct(fields)) if !root.is_nullable() => {
                return Ok((fields.to_vec(), false));
            }
            (Ok(_), _) => return Ok((vec![Arc::new(root)], true)),
            (Err(_), _) if samples.refusals.get() > refusals => {}
            (Err(error), _) => {
                let path = samples.last.borrow();
                return Err(format!(
                    "no column type is known for `{path}` of `{}`: {error}",
                    type_name::<T>()
                ));
            }
        }
    }
}

#[derive(Default)]
struct Samples {
    /// How many samples each field has refused.
    refused: RefCell<HashMap<String, usize>>,
    /// Names of fields that have proved to be other names of one before or after them.
    aliases: RefCell<HashSet<(String, String)>>,
    /// How often either of those has grown, which makes another try worthwhile.
    refusals: Cell<usize>,
    /// The field that was probed last.
    last: RefCell<String>,
}

fn field(name: impl Into<String>) -> Field {
    Field::new(name, DataType::Null, false)
}

/// Notes in `field` what it is asked for.
struct Probe<'a> {
    field: &'a mut Field,
    path: String,
    depth: usize,
    samples: &'a Samples,
}

impl<'a> Probe<'a> {
    fn children<'b>(
        &'b self,
        fields: &'b mut [Field],
    ) -> Result<impl Iterator<Item = Probe<'b>>, RowError> {
        if self.depth == DEEPEST {
            return Err(RowError::new("the type is recursive"));
        }
        Ok(fields.iter_mut().map(|field| Probe {
            path: format!("{}.{}", self.path, field.name()),
            field,
            depth: self.depth + 1,
            samples: self.samples,
        }))
    }

    fn found<R>(self, data_type: DataType, value: R) -> R {
        self.field.set_data_type(data_type);
        value
    }
}

impl IntoDeserializer<'_, RowError> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self.samples.last.replace(self.path.clone());
        self
    }
}

/// Serde lists the names of one field side by side, refuses the second, and says which is its own.
fn refused_alias(
    error: &RowError,
    names: &[&'static str],
    fields: &[Field],
) -> Option<&'static str> {
    let second = fields.iter().position(|field| field.data_type().is_null())?;
    let is_own =
        |name: &&'static str| RowError::duplicate_field(name).to_string() == error.to_string();
    let both = names.get(second.checked_sub(1)?..=second)?;
    both.iter().copied().find(|name| !is_own(name)).filter(|_| names.iter().any(is_own))
}

macro_rules! plain {
    ($($method:ident $type:ident $visit:ident $value:expr,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
            self.found(DataType::$type, visitor.$visit($value))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = RowError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, RowError> {
        Err(RowError::new(
            "it has no fixed type that Parquet can hold; map it to one, or use JSON Lines",
        ))
    }

    plain! {
        deserialize_bool Boolean visit_bool true, deserialize_char Utf8 visit_char '1',
        deserialize_i8 Int8 visit_i8 1, deserialize_i16 Int16 visit_i16 1,
        deserialize_i32 Int32 visit_i32 1, deserialize_i64 Int64 visit_i64 1,
        deserialize_u8 UInt8 visit_u8 1, deserialize_u16 UInt16 visit_u16 1,
        deserialize_u32 UInt32 visit_u32 1, deserialize_u64 UInt64 visit_u64 1,
        deserialize_f32 Float32 visit_f32 1.0, deserialize_f64 Float64 visit_f64 1.0,
        deserialize_bytes Binary visit_bytes &[], deserialize_byte_buf Binary visit_bytes &[],
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        let Samples { refused, refusals, .. } = self.samples;
        let mut refused = refused.borrow_mut();
        let number = refused.entry(self.path.clone()).or_default();
        let Some((text, data_type)) = sample(*number) else { return self.deserialize_any(visitor) };
        self.found(data_type, visitor.visit_str(text)).inspect_err(|_| {
            *number += 1;
            refusals.update(|count| count + 1);
        })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        self.field.set_nullable(true);
        visitor.visit_some(self)
    }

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
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, RowError> {
        let first = StrDeserializer::new(variants.first().unwrap_or(&""));
        self.found(DataType::Utf8, visitor.visit_enum(first))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        let mut item = [field("element")];
        let value = visitor.visit_seq(SeqDeserializer::new(self.children(&mut item)?));
        let [item] = item;
        self.found(DataType::List(Arc::new(item)), value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RowError> {
        let (mut key, mut item) = ([field("key")], [field("value")]);
        let entries = self.children(&mut key)?.zip(self.children(&mut item)?);
        let value = visitor.visit_map(MapDeserializer::new(entries));
        let entry = Field::new_struct("key_value", [key, item].concat(), false);
        self.found(DataType::Map(Arc::new(entry), false), value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        // Spark's names for the parts of a tuple.
        let mut fields: Vec<Field> = (1..=len).map(|number| field(format!("_{number}"))).collect();
        let value = visitor.visit_seq(SeqDeserializer::new(self.children(&mut fields)?));
        self.found(DataType::Struct(fields.into()), value)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, RowError> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, RowError> {
        let Samples { aliases, refusals, .. } = self.samples;
        let place = |name: &str| (self.path.clone(), name.to_owned());
        let names = names.iter().copied().filter(|name| !aliases.borrow().contains(&place(name)));
        let (names, refusals_before) = (Vec::from_iter(names), refusals.get());
        let mut fields: Vec<Field> = names.iter().copied().map(field).collect();
        let members = names.iter().copied().zip(self.children(&mut fields)?);
        let value = visitor.visit_map(MapDeserializer::new(members));
        if let (Err(error), true) = (&value, refusals.get() == refusals_before)
            && let Some(alias) = refused_alias(error, &names, &fields)
        {
            aliases.borrow_mut().insert(place(alias));
            refusals.update(|count| count + 1);
        }
        self.found(DataType::Struct(fields.into()), value)
    }

    forward_to_deserialize_any! { i128 u128 unit unit_struct identifier ignored_any }
}
