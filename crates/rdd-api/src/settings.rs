//! For whoever builds an engine: settings from its builder, or else from the environment.

use std::env;
use std::fmt::Display;

use bytesize::ByteSize;
use rdd_shuffle::MemoryBudget;

use crate::{Codec, Error, Result, StorageError};

/// A value with the name under which the user gave it.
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
            let text = text.to_str().ok_or_else(|| setting.error("it is not UTF-8"))?;
            let value = parse(text.trim())
                .map_err(|expected| setting.error(format!("{text:?} is not {expected}")))?;
            setting.value = Some(value);
        }
        Ok(setting)
    }

    /// The error that blames this setting.
    pub fn error(&self, reason: impl Display) -> Error {
        Error::Setting { name: self.name.into(), reason: reason.to_string() }
    }
}

impl Setting<usize> {
    /// [`read`](Self::read), for a number that must be at least 1.
    pub fn count(given: Option<usize>, names: [&'static str; 2]) -> Result<Self> {
        let count = Self::read(given, names, |text| text.parse().or(Err("a whole number".into())))?;
        if count.value == Some(0) { Err(count.error("it must be at least 1")) } else { Ok(count) }
    }
}

/// What a builder was given of the settings that every engine has.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the builder method of that name")]
pub struct Given {
    pub memory: Option<usize>,
    pub spill_limit: Option<u64>,
    pub shuffle_on_disk: Option<bool>,
    pub codec: Option<Codec>,
    pub default_parallelism: Option<usize>,
    pub attempts: Option<usize>,
}

/// [`Given`], checked, and completed from the environment and the defaults.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the builder method of that name")]
pub struct Resolved {
    /// Its default is the engine's to choose.
    pub memory: Setting<usize>,
    pub spill_limit: u64,
    pub shuffle_on_disk: bool,
    pub codec: Codec,
    pub default_parallelism: Option<usize>,
    pub attempts: usize,
}

impl Given {
    /// Fails with the name of the first bad setting.
    pub fn resolve(self) -> Result<Resolved> {
        let memory = Setting::read(self.memory, ["memory", "RDD_MEMORY"], parse_size)?;
        if let Some(bytes @ ..MemoryBudget::SMALLEST) = memory.value {
            return Err(memory.error(StorageError::BudgetTooSmall { bytes }));
        }
        let limit =
            Setting::read(self.spill_limit, ["spill_limit", "RDD_SPILL_LIMIT"], parse_size)?;
        let on_disk =
            Setting::read(self.shuffle_on_disk, ["shuffle_on_disk", "RDD_SHUFFLE"], parse_on_disk)?;
        let codec = Setting::read(self.codec, ["codec", "RDD_CODEC"], parse_codec)?;
        let parallelism =
            Setting::count(self.default_parallelism, ["default_parallelism", "RDD_PARALLELISM"])?;
        let attempts = Setting::count(self.attempts, ["attempts", "RDD_ATTEMPTS"])?;
        Ok(Resolved {
            memory,
            spill_limit: limit.value.unwrap_or(u64::MAX),
            shuffle_on_disk: on_disk.value.unwrap_or(false),
            codec: codec.value.unwrap_or_default(),
            default_parallelism: parallelism.value,
            attempts: attempts.value.unwrap_or(1),
        })
    }
}

fn parse_size<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let size = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.ok_or_else(|| "a size such as 256MiB".into())
}

fn parse_on_disk(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "disk" => Ok(true),
        "auto" => Ok(false),
        _ => Err("`auto` or `disk`".into()),
    }
}

fn parse_codec(text: &str) -> Result<Codec, String> {
    match text.to_ascii_lowercase().as_str() {
        "compact" => Ok(Codec::Compact),
        "self-describing" => Ok(Codec::SelfDescribing),
        _ => Err("`compact` or `self-describing`".into()),
    }
}
