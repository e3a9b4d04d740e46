//! A serializer that writes nothing, and learns a value's size and quirks instead.

use std::fmt::Error;

use serde::ser::{self, Serialize};

/// What an allocator adds to each allocation, about.
const ALLOCATION_OVERHEAD: usize = 16;
const HANDLE_BYTES: usize = size_of::<Vec<u8>>();
/// With its padding.
const TAG_BYTES: usize = size_of::<usize>();

#[derive(Default)]
pub struct Inspection {
    /// The bytes in strings, sequences and maps.
    pub heap: usize,
    /// The bytes outside those: numbers, tags, and the handles of collections.
    pub scalars: usize,
    pub skips_a_field: bool,
    /// Whether an `Option` holds `Some` of a value that has no content.
    pub has_some_nothing: bool,
    /// Whether nothing has been seen since the last `Some`.
    after_some: bool,
}

impl Inspection {
    #[inline(always)]
    pub fn of<T: Serialize>(value: &T) -> Self {
        let mut inspection = Self::default();
        // A value that fails here fails again, with its own message, when it is encoded.
        let _ = value.serialize(&mut inspection);
        inspection
    }

    #[inline(always)]
    fn content(&mut self, scalars: usize, heap: usize) -> &mut Self {
        self.after_some = false;
        self.scalars += scalars;
        self.heap += heap;
        self
    }

    #[inline(always)]
    fn nothing(&mut self) -> Result<(), Error> {
        self.has_some_nothing |= self.after_some;
        self.content(0, 0);
        Ok(())
    }

    /// A value in a collection, which has room for `slots` of them for each that it holds.
    #[inline(always)]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T, slots: usize) -> Result<(), Error> {
        let outside = std::mem::take(&mut self.scalars);
        value.serialize(&mut *self)?;
        self.heap += slots * self.scalars;
        self.scalars = outside;
        Ok(())
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        #[inline(always)]
        fn $method(self, _: $type) -> Result<(), Error> {
            self.content(size_of::<$type>(), 0);
            Ok(())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($argument:ty),*) takes $inline:expr, $heap:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self.content($inline, $heap))
        }
    )*};
}

type Name = &'static str;

impl ser::Serializer for &mut Inspection {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool: bool, serialize_char: char, serialize_f32: f32, serialize_f64: f64,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128
    }

    compounds! {
        serialize_seq(Option<usize>) takes HANDLE_BYTES, ALLOCATION_OVERHEAD;
        serialize_map(Option<usize>) takes HANDLE_BYTES, 4 * ALLOCATION_OVERHEAD;
        serialize_tuple(usize) takes 0, 0;
        serialize_tuple_struct(Name, usize) takes 0, 0;
        serialize_tuple_variant(Name, u32, Name, usize) takes TAG_BYTES, 0;
        serialize_struct(Name, usize) takes 0, 0;
        serialize_struct_variant(Name, u32, Name, usize) takes TAG_BYTES, 0;
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result<(), Error> {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline(always)]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.content(HANDLE_BYTES, bytes.len().max(ALLOCATION_OVERHEAD) + ALLOCATION_OVERHEAD);
        Ok(())
    }

    #[inline(always)]
    fn serialize_none(self) -> Result<(), Error> {
        self.scalars += 2 * TAG_BYTES;
        self.nothing()
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.scalars += TAG_BYTES;
        self.after_some = true;
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit(self) -> Result<(), Error> {
        self.nothing()
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: Name) -> Result<(), Error> {
        self.serialize_u8(0)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: Name, _: u32, _: Name) -> Result<(), Error> {
        self.serialize_u8(0)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.content(TAG_BYTES, 0))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! fields {
    ($trait:ident::$method:ident($($name:ty)?) $($skip:ident)?) => {
        impl ser::$trait for &mut Inspection {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<(), Error> {
                value.serialize(&mut **self)
            }

            $(fn $skip(&mut self, _: Name) -> Result<(), Error> {
                self.skips_a_field = true;
                Ok(())
            })?

            #[inline(always)]
            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    };
}

fields!(SerializeTuple::serialize_element());
fields!(SerializeTupleStruct::serialize_field());
fields!(SerializeTupleVariant::serialize_field());
fields!(SerializeStruct::serialize_field(Name) skip_field);
fields!(SerializeStructVariant::serialize_field(Name) skip_field);

impl ser::SerializeSeq for &mut Inspection {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.element(value, 1)
    }

    #[inline(always)]
    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

// Hash tables and B-trees are about half full.
impl ser::SerializeMap for &mut Inspection {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.element(key, 2)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.element(value, 2)
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}
