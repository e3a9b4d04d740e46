//! Serializes one row as one record.

use std::borrow::Cow;

use serde::ser::{self, Impossible};
use serde::{Serialize, Serializer};

use super::Csv;
use crate::row::RowError;

type Done = Result<(), RowError>;

/// The field names of a file's first row, which every later row must have too.
#[derive(Clone, Default)]
pub struct Names {
    pub all: Vec<Cow<'static, str>>,
    pub are_known: bool,
}

pub struct Record<'a> {
    csv: &'a mut Csv,
    out: &'a mut Vec<u8>,
    fields: usize,
    /// Whether the row has been opened, so that only plain values may follow.
    is_inside: bool,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn write(csv: &'a mut Csv, row: &impl Serialize, out: &'a mut Vec<u8>) -> Done {
        let start = out.len();
        let mut record = Self { csv, out, fields: 0, is_inside: false };
        row.serialize(&mut record)?;
        let Self { csv, out, fields, .. } = record;
        if fields < csv.names.all.len() {
            return Err(other_columns());
        }
        // Each field has left a separator behind it.
        out.truncate(out.len() - usize::from(fields > 0));
        if out.len() - start < fields.max(1) {
            // Readers skip a row that has nothing in it.
            out.splice(start..start, *b"\"\"");
        }
        Ok(())
    }

    #[inline]
    fn end_field(&mut self) -> Done {
        self.out.push(self.csv.separator);
        self.fields += 1;
        Ok(())
    }

    #[inline]
    fn number(&mut self, digits: &str) -> Done {
        if matches!(self.csv.separator, b',' | b'\t' | b';' | b'|') {
            self.out.extend_from_slice(digits.as_bytes());
        } else {
            self.csv.push_field(digits.as_bytes(), self.out);
        }
        self.end_field()
    }

    #[inline]
    fn open(&mut self) -> Result<&mut Self, RowError> {
        if std::mem::replace(&mut self.is_inside, true) { Err(nested()) } else { Ok(self) }
    }

    fn name(&mut self, name: Cow<'static, str>) -> Done {
        let Names { all, are_known } = &mut self.csv.names;
        match all.get(self.fields) {
            Some(known) if *known == name => {}
            None if !*are_known => all.push(name),
            _ => return Err(other_columns()),
        }
        Ok(())
    }
}

fn nested() -> RowError {
    RowError::new(
        "a CSV field holds one plain value; flatten the row, or use JSON Lines or Parquet",
    )
}

fn other_columns() -> RowError {
    RowError::new("every row needs the same columns in the same order, which a `HashMap` lacks")
}

macro_rules! numbers {
    ($library:ident: $($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Done {
            self.number($library::Buffer::new().format(number))
        }
    )*};
}

impl Serializer for &mut Record<'_> {
    type Ok = ();
    type Error = RowError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), RowError>;
    type SerializeStructVariant = Impossible<(), RowError>;

    numbers!(itoa: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(itoa: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    numbers!(itoa: serialize_i128 i128, serialize_u128 u128);
    numbers!(zmij: serialize_f32 f32, serialize_f64 f64);

    fn serialize_bool(self, truth: bool) -> Done {
        self.number(if truth { "true" } else { "false" })
    }

    fn serialize_char(self, character: char) -> Done {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.csv.push_text(text, self.out);
        self.end_field()
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.serialize_str(str::from_utf8(bytes).map_err(RowError::new)?)
    }

    fn serialize_none(self) -> Done {
        self.end_field()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Done {
        self.end_field()
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        self.end_field()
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
        Err(nested())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, RowError> {
        self.open()
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, RowError> {
        self.open()
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, RowError> {
        self.open()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, RowError> {
        self.open()
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, RowError> {
        self.open()
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant, RowError> {
        Err(nested())
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant, RowError> {
        Err(nested())
    }
}

macro_rules! by_position {
    ($($trait:ident $method:ident),*) => {$(
        impl ser::$trait for &mut Record<'_> {
            type Ok = ();
            type Error = RowError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                value.serialize(&mut **self)
            }

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

by_position!(SerializeSeq serialize_element, SerializeTuple serialize_element);
by_position!(SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for &mut Record<'_> {
    type Ok = ();
    type Error = RowError;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        if !self.csv.names.all.get(self.fields).is_some_and(|known| std::ptr::eq(&**known, name)) {
            self.name(name.into())?;
        }
        value.serialize(&mut **self).map_err(|error| error.in_column(name))
    }

    /// A field under `skip_serializing_if` keeps its column.
    fn skip_field(&mut self, name: &'static str) -> Done {
        self.serialize_field(name, &())
    }

    fn end(self) -> Done {
        Ok(())
    }
}

impl ser::SerializeMap for &mut Record<'_> {
    type Ok = ();
    type Error = RowError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        match serde_json::to_value(key).map_err(RowError::new)? {
            serde_json::Value::String(name) => self.name(name.into()),
            other => self.name(other.to_string().into()),
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(&mut **self)
    }

    fn end(self) -> Done {
        Ok(())
    }
}
