use std::env;
use std::fmt::Display;

use crate::{Error, Result};

/// For whoever builds an engine: a value from the builder, or else from the environment, with the
/// name under which the user gave it.
#[derive(Clone, Debug)]
pub struct Setting<T> {
    /// `None` if it was given neither way.
    pub value: Option<T>,
    name: &'static str,
}

impl<T> Setting<T> {
    /// `names` are the builder method's and the environment variable's. An empty variable counts
    /// as unset. `parse` fails with what it expected, such as "a whole number".
    pub fn read(
        given: Option<T>,
        names: [&'static str; 2],
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<Self> {
        let [method, variable] = names;
        if given.is_some() {
            return Ok(Self { value: given, name: method });
        }
        let mut setting = Self { value: None, name: variable };
        if let Some(text) = env::var_os(variable).filter(|text| !text.is_empty()) {
            let text = text.to_str().ok_or_else(|| setting.bad("it is not UTF-8"))?;
            let value = parse(text.trim())
                .map_err(|expected| setting.bad(format!("{text:?} is not {expected}")))?;
            setting.value = Some(value);
        }
        Ok(setting)
    }

    /// The error that blames this setting.
    pub fn bad(&self, reason: impl Display) -> Error {
        Error::Setting { name: self.name.into(), reason: reason.to_string() }
    }
}
