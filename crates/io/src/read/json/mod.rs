//! JSON Lines.

mod exact;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use rdd_api::Batches;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use self::exact::ExactNames;
use super::input::Input;
use super::lines::parse_lines;
use super::source::Format;
use crate::row::{Cells, Layout, RowError, Wanted};
use crate::{FileError, folders};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct JsonLines<T>(pub PhantomData<fn() -> T>);

impl<T: DeserializeOwned + 'static> Format for JsonLines<T> {
    type Row = T;

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<T>, FileError> {
        let wanted = Wanted::of::<T>(input.options.select.as_deref());
        let folders = folders::values(input.path());
        let takes_folders = Layout::new(&wanted, &[""; 0], &folders).is_ok_and(|it| it.found() > 0);
        let is_plain = input.options.select.is_none() && !takes_folders;
        let mut exact = match wanted {
            Wanted::Fields(fields) if is_plain => Some(ExactNames::new(fields)),
            _ if is_plain => return parse_values(input, parse),
            _ => None,
        };
        // Most files have the same keys on every line, so one layout serves for long.
        let mut last: Option<(Vec<String>, Layout)> = None;
        parse_values(input, move |line| {
            if let Some(row) = exact.as_mut().and_then(|exact| exact.parse(line)) {
                return row;
            }
            let object: Object = serde_json::from_str(line).map_err(explain(line))?;
            let names = || object.0.iter().map(|(Name(name), _)| name.as_ref());
            let (_, layout) = match &mut last {
                Some(last) if names().eq(&last.0) => last,
                last => {
                    let names: Vec<String> = names().map(str::to_owned).collect();
                    let layout = Layout::new(&wanted, &names, &folders)?;
                    last.insert((names, layout))
                }
            };
            layout.read(&object).map_err(|error| error.to_string())
        })
    }
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, String> {
    serde_json::from_str(line).map_err(explain(line))
}

fn parse_values<T: 'static>(
    input: Input,
    mut parse: impl FnMut(&str) -> Result<T, String> + 'static,
) -> Result<Batches<T>, FileError> {
    parse_lines(input, move |line, out| {
        if !line.trim_ascii_start().is_empty() {
            out.push(parse(line)?);
        }
        Ok(())
    })
}

fn explain(line: &str) -> impl Fn(serde_json::Error) -> String {
    move |error| {
        let is_part_of_document = !error.is_data() || line.trim_start().starts_with(['[', '"']);
        let hint = if is_part_of_document {
            "; JSON Lines has one whole record on each line, and no array around them"
        } else {
            ""
        };
        format!("{} at column {}{hint}", without_position(&error), error.column())
    }
}

/// The parser saw one line only, so its line number would mislead.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// The members of an object, with their values still as text.
struct Object<'a>(Vec<(Name<'a>, &'a RawValue)>);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'de> Cells<'de> for Object<'de> {
    fn read<S: DeserializeSeed<'de>>(&self, cell: usize, seed: S) -> Result<S::Value, RowError> {
        seed.deserialize(self.0[cell].1).map_err(|error| RowError::custom(without_position(&error)))
    }
}
