//! JSON Lines.

mod exact;
mod shape;
mod value;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use rdd_api::Batches;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use self::exact::ExactNames;
use self::shape::Shapes;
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
        let exact = match wanted {
            Wanted::Fields { names, .. } if is_plain => Some(ExactNames::new(names)),
            _ if is_plain => return parse_values(input, parse),
            _ => None,
        };
        let mut objects = Objects { wanted, folders, exact, last: None, shapes: Shapes::default() };
        parse_values(input, move |line| match objects.shapes.read(line) {
            Some(row) => Ok(row),
            None => objects.parse_and_learn(line),
        })
    }
}

/// Reads lines whose keys are matched with wanted columns.
struct Objects {
    wanted: Wanted,
    folders: Vec<(String, String)>,
    exact: Option<ExactNames>,
    /// Most files have the same keys on every line, so one layout serves for long.
    last: Option<(Vec<String>, Layout)>,
    shapes: Shapes,
}

impl Objects {
    #[inline(never)]
    fn parse_and_learn<T: DeserializeOwned>(&mut self, line: &str) -> Result<T, String> {
        let exact = self.exact.as_mut().and_then(|exact| exact.parse(line));
        let row = exact.unwrap_or_else(|| self.parse_loosely(line))?;
        // Only now is it known that the type accepts these keys.
        self.shapes.learn(line, |names| Layout::new(&self.wanted, names, &self.folders).ok());
        Ok(row)
    }

    fn parse_loosely<T: DeserializeOwned>(&mut self, line: &str) -> Result<T, String> {
        let object: Object = serde_json::from_str(line).map_err(explain(line))?;
        let (_, layout) = match &mut self.last {
            Some(last) if last.0.iter().eq(object.names()) => last,
            last => {
                let names: Vec<_> = object.names().collect();
                let layout = Layout::new(&self.wanted, &names, &self.folders)?;
                last.insert((names.into_iter().map(str::to_owned).collect(), layout))
            }
        };
        layout.read(&object).map_err(|error| error.to_string())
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

impl Object<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(Name(name), _)| name.as_ref())
    }
}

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
