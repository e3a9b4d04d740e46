//! The RDD behind every source.

use std::sync::Arc;

use rdd_api::{Batches, BoxError, Compute, Recipe, TaskContext};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::paths::InputFile;
use super::reader::Options;
use super::splits::Split;
use crate::{Compression, FileError};

/// A kind of file.
pub trait Format: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Row: 'static;

    /// Whether reading can start in the middle of `file`.
    fn can_split(file: &InputFile, options: &Options) -> bool {
        is_plain_text(file, options)
    }

    /// The rows of the records that start in the input's split.
    fn open(self: Arc<Self>, input: Input) -> Result<Batches<Self::Row>, FileError>;
}

pub fn is_plain_text(file: &InputFile, options: &Options) -> bool {
    Compression::of(&file.path) == Compression::None && matches!(options.encoding(), Ok(None))
}

#[derive(Serialize, Deserialize)]
pub struct Files<F> {
    pub splits: Vec<Vec<Split>>,
    pub options: Arc<Options>,
    pub format: Arc<F>,
}

impl<F: Format> Compute for Files<F> {
    type Row = F::Row;

    fn num_partitions(&self) -> usize {
        self.splits.len()
    }

    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<F::Row>, BoxError> {
        let mut splits = self.splits[partition].clone().into_iter();
        let (options, format) = (self.options.clone(), self.format.clone());
        let workspace = task.workspace();
        Ok(Batches::concat(move || {
            let Some(split) = splits.next() else { return Ok(None) };
            workspace.cancellation().check()?;
            let file = split.file.clone();
            let input = Input { split, options: options.clone(), workspace: workspace.clone() };
            let opened = format.clone().open(input);
            let mut rows = opened.or_else(|error| file.check_unchanged().and(Err(error)))?;
            Ok(Some(Batches::from_fn(move |out, max| {
                let more = rows.fill(out, max);
                // A change explains an error better than the error does, and may have hidden rows.
                if !matches!(more, Ok(true)) {
                    file.check_unchanged()?;
                }
                more
            })))
        }))
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}
