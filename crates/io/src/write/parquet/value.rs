//! Serializes a value into its column, and refuses what the column would not give back.

use std::str::FromStr;

use arrow_array::types::Date32Type;
use arrow_schema::DataType;
use chrono::{DateTime, NaiveDateTime, NaiveTime, Timelike, Utc};
use serde::ser::{self, Impossible};
use serde::{Serialize, Serializer};

use super::column::Column;
use crate::row::RowError;

type Done = Result<(), RowError>;

impl Column {
    #[cold]
    fn misfit(&self, serialized: &str) -> RowError {
        let expected = self.field.data_type();
        RowError::new(format_args!(
            "it is serialized as {serialized}, but deserialized as {expected}"
        ))
    }

    fn push_time(&mut self, text: &str) -> Done {
        fn parse<T: FromStr<Err = chrono::ParseError>>(text: &str) -> Result<T, RowError> {
            text.parse().map_err(|error| RowError::new(format_args!("{text:?}: {error}")))
        }
        let time = match self.field.data_type() {
            DataType::Date32 => {
                self.push_fixed(Date32Type::from_naive_date(parse(text)?).to_ne_bytes());
                return Ok(());
            }
            DataType::Timestamp(_, Some(_)) => parse::<DateTime<Utc>>(text)?,
            DataType::Timestamp(_, None) => parse::<NaiveDateTime>(text)?.and_utc(),
            DataType::Time64(_) => {
                DateTime::UNIX_EPOCH.date_naive().and_time(parse::<NaiveTime>(text)?).and_utc()
            }
            _ => return Err(self.misfit("text")),
        };
        if time.nanosecond() % 1000 != 0 {
            return Err(RowError::new(format_args!(
                "{text} is finer than the microseconds that are stored; round it, as chrono's \
                 `trunc_subsecs(6)` does"
            )));
        }
        self.push_fixed(time.timestamp_micros().to_ne_bytes());
        Ok(())
    }

    #[inline]
    fn fields(&mut self) -> Result<Fields<'_>, RowError> {
        match self.field.data_type() {
            DataType::Struct(_) => Ok(Fields { column: self, given: 0 }),
            _ => Err(self.misfit("a struct or a tuple")),
        }
    }
}

fn variant_with_data() -> RowError {
    RowError::new("only an enum without data has a column type; use a struct, or JSON Lines")
}

macro_rules! numbers {
    ($($method:ident $type:ident $column:ident,)*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Done {
            match self.field.data_type() {
                DataType::$column => Ok(self.push_fixed(number.to_ne_bytes())),
                _ => Err(self.misfit(stringify!($type))),
            }
        }
    )*};
}

impl<'a> Serializer for &'a mut Column {
    type Ok = ();
    type Error = RowError;
    type SerializeSeq = Self;
    type SerializeMap = Self;
    type SerializeTuple = Fields<'a>;
    type SerializeTupleStruct = Fields<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeTupleVariant = Impossible<(), RowError>;
    type SerializeStructVariant = Impossible<(), RowError>;

    numbers! {
        serialize_i8 i8 Int8, serialize_i16 i16 Int16, serialize_i32 i32 Int32,
        serialize_i64 i64 Int64, serialize_u8 u8 UInt8, serialize_u16 u16 UInt16,
        serialize_u32 u32 UInt32, serialize_u64 u64 UInt64, serialize_f32 f32 Float32,
        serialize_f64 f64 Float64,
    }

    fn serialize_bool(self, truth: bool) -> Done {
        if *self.field.data_type() != DataType::Boolean {
            return Err(self.misfit("bool"));
        }
        self.push_fixed([truth.into()]);
        Ok(())
    }

    fn serialize_char(self, character: char) -> Done {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        match self.field.data_type() {
            DataType::Utf8 => self.push_bytes(text.as_bytes()),
            _ => self.push_time(text),
        }
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        match self.field.data_type() {
            DataType::Binary => self.push_bytes(bytes),
            _ => Err(self.misfit("bytes")),
        }
    }

    fn serialize_none(self) -> Done {
        if !self.field.is_nullable() {
            return Err(RowError::new("it is left out when serialized, so make it an `Option`"));
        }
        self.push_nothing();
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Done {
        Err(self.misfit("()"))
    }

    fn serialize_unit_struct(self, name: &str) -> Done {
        Err(self.misfit(name))
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Done {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Done {
        Err(variant_with_data())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, RowError> {
        match self.field.data_type() {
            DataType::List(_) => Ok(self),
            _ => Err(self.misfit("a list")),
        }
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, RowError> {
        match self.field.data_type() {
            DataType::Map(..) => Ok(self),
            _ => Err(self.misfit("a map")),
        }
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Fields<'a>, RowError> {
        self.fields()
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Fields<'a>, RowError> {
        self.fields()
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Fields<'a>, RowError> {
        self.fields()
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant, RowError> {
        Err(variant_with_data())
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant, RowError> {
        Err(variant_with_data())
    }
}

impl ser::SerializeSeq for &mut Column {
    type Ok = ();
    type Error = RowError;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        item.serialize(&mut self.children[0])
    }

    fn end(self) -> Done {
        self.end_items()
    }
}

impl ser::SerializeMap for &mut Column {
    type Ok = ();
    type Error = RowError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        key.serialize(&mut self.children[0].children[0])
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let entries = &mut self.children[0];
        entries.end_fields();
        value.serialize(&mut entries.children[1])
    }

    fn end(self) -> Done {
        self.end_items()
    }
}

/// A struct or a tuple that is being serialized.
pub struct Fields<'a> {
    column: &'a mut Column,
    given: usize,
}

impl Fields<'_> {
    #[inline]
    fn push<T: Serialize + ?Sized>(&mut self, at: Option<usize>, name: &str, value: &T) -> Done {
        let Some(child) = at.and_then(|at| self.column.children.get_mut(at)) else {
            let reason = "it is serialized but not deserialized, so it has no column type";
            return Err(RowError::new(reason).in_column(name));
        };
        self.given += 1;
        value.serialize(&mut *child).map_err(|error| error.in_column(child.field.name()))
    }

    #[inline]
    fn finish(self) -> Done {
        let row = self.column.len();
        self.column.end_fields();
        if self.given == self.column.children.len() {
            return Ok(());
        }
        let mut left_out = self.column.children.iter_mut().filter(|child| child.len() == row);
        left_out.try_for_each(|it| {
            it.serialize_none().map_err(|error| error.in_column(it.field.name()))
        })
    }
}

macro_rules! by_position {
    ($($trait:ident $method:ident),*) => {$(
        impl ser::$trait for Fields<'_> {
            type Ok = ();
            type Error = RowError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                self.push(Some(self.given), "the last", value)
            }

            #[inline]
            fn end(self) -> Done {
                self.finish()
            }
        }
    )*};
}

by_position!(SerializeTuple serialize_element, SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for Fields<'_> {
    type Ok = ();
    type Error = RowError;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        let (children, is_it) =
            (&self.column.children, |child: &Column| child.field.name() == name);
        let in_order = children.get(self.given).is_some_and(is_it).then_some(self.given);
        self.push(in_order.or_else(|| children.iter().position(is_it)), name, value)
    }

    #[inline]
    fn end(self) -> Done {
        self.finish()
    }
}
