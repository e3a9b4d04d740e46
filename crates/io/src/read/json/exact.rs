//! Parses an object straight into a struct, unless a key is nearly the name of a field. Serde would
//! pass over such a key, and leave an optional field empty.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::Name;
use crate::row::same_name;

pub struct ExactNames {
    fields: &'static [&'static str],
    /// The key that was last found harmless at each place. Most lines have the same keys.
    checked: Vec<String>,
    has_near_miss: bool,
}

impl ExactNames {
    pub fn new(fields: &'static [&'static str]) -> Self {
        Self { fields, checked: Vec::new(), has_near_miss: false }
    }

    /// `None` if the keys must be matched loosely.
    #[inline]
    pub fn parse<T: DeserializeOwned>(&mut self, line: &str) -> Option<Result<T, String>> {
        self.has_near_miss = false;
        let mut parser = serde_json::Deserializer::from_str(line);
        match parser
            .deserialize_map(Row(self, PhantomData))
            .and_then(|row| parser.end().map(|()| row))
        {
            Ok(row) => Some(Ok(row)),
            Err(_) if self.has_near_miss => None,
            // A struct may be written as an array. Otherwise this gives the usual message.
            Err(_) => Some(super::parse(line)),
        }
    }

    #[cold]
    fn check(&mut self, place: usize, key: &str) {
        self.has_near_miss =
            !self.fields.contains(&key) && self.fields.iter().any(|field| same_name(field, key));
        if !self.has_near_miss {
            self.checked.resize(self.checked.len().max(place + 1), String::new());
            key.clone_into(&mut self.checked[place]);
        }
    }
}

struct Row<'a, T>(&'a mut ExactNames, PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for Row<'_, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        T::deserialize(Watched { names: self.0, members, place: 0 })
    }
}

struct Watched<'a, A> {
    names: &'a mut ExactNames,
    members: A,
    place: usize,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Watched<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(Name(key)) = self.members.next_key()? else { return Ok(None) };
        if self.names.checked.get(self.place).is_none_or(|checked| *checked != key) {
            self.names.check(self.place, &key);
            if self.names.has_near_miss {
                return Err(Error::custom(""));
            }
        }
        self.place += 1;
        seed.deserialize(StrDeserializer::new(&key)).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.members.next_value_seed(seed)
    }
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for Watched<'_, A> {
    type Error = A::Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
