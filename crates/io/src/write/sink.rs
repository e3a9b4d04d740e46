//! The job behind every sink.

use std::fs::File;
use std::path::{Path, PathBuf};

use rdd_api::TaskContext;
use rdd_api::{AnyRdd, BATCH_ROWS, Batches, BoxError, Compute, Dependency, Rdd, Recipe, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::staging::{Kind, Part, Staging};
use crate::FileError;

/// A kind of file.
pub trait Format<T>: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    type Encoder: Encoder<T>;

    /// What the names of part files end in.
    fn extension(&self) -> String;

    /// Whether this partition gets a file even if it has no rows.
    fn writes_empty_part(&self, partition: usize) -> bool;

    /// Starts a part, with `memory` bytes to use. `kind` is that of the whole output.
    fn start(&self, file: File, kind: Kind, memory: usize) -> Result<Self::Encoder, BoxError>;

    /// Makes one file of the parts, and removes each as it goes.
    fn join(&self, parts: &[Part], file: File) -> Result<(), BoxError>;
}

/// Fills one file.
pub trait Encoder<T> {
    fn push(&mut self, row: &T) -> Result<(), BoxError>;

    /// Ends the file, and gives its [`Part::header`].
    fn finish(self) -> Result<Vec<u8>, BoxError>;
}

/// A number that keeps a row in its partition, and the row's folder.
pub type Place = (usize, String);

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub enum Rows<T> {
    Plain(Rdd<T>),
    /// Sorted within each partition.
    ByFolder(Rdd<(Place, T)>),
}

/// Runs the job. Only the files of attempts that succeeded are among the parts.
#[track_caller]
pub fn write_parts<T: 'static, F: Format<T>>(
    rows: Rows<T>,
    format: F,
    staging: &Staging,
) -> Result<Vec<Part>> {
    let (folder, destination) = (staging.attempts(), staging.destination().into());
    let sink = Sink { rows, format, kind: staging.kind(), folder, destination };
    let context = sink.parent().context().clone();
    context.rdd("FileWriterRDD", sink).collect()
}

/// Writes its partition as that is computed, and has a row for each file.
#[derive(Serialize, Deserialize)]
#[serde(bound = "F: Format<T>")]
struct Sink<T, F> {
    rows: Rows<T>,
    format: F,
    kind: Kind,
    /// Each attempt at a task makes its own folder in this one.
    folder: PathBuf,
    destination: PathBuf,
}

impl<T: 'static, F: Format<T>> Sink<T, F> {
    fn parent(&self) -> &AnyRdd {
        match &self.rows {
            Rows::Plain(rows) => rows,
            Rows::ByFolder(rows) => rows,
        }
    }

    fn failed(&self, error: BoxError) -> FileError {
        FileError::unwritable(&self.destination, error)
    }

    /// Writes each run of rows with one folder to a file in `attempt`.
    fn write<R: 'static>(
        &self,
        mut rows: Batches<R>,
        split: impl Fn(&R) -> (Option<&str>, &T),
        (attempt, partition, memory): (&Path, usize, usize),
    ) -> Result<Vec<Part>, BoxError> {
        let mut files = OpenFile { parts: Vec::new(), encoder: None::<F::Encoder> };
        let start = |files: &mut OpenFile<F::Encoder>, folder: &str| {
            files.finish()?;
            let path = attempt.join(files.parts.len().to_string());
            files.encoder = Some(self.format.start(File::create_new(&path)?, self.kind, memory)?);
            files.parts.push(Part { partition, folder: folder.into(), path, header: Vec::new() });
            Ok(())
        };
        if matches!(self.rows, Rows::Plain(_)) && self.format.writes_empty_part(partition) {
            start(&mut files, "").map_err(|error| self.failed(error))?;
        }
        let mut buffer = Vec::new();
        while let Some(batch) = rows.lend(&mut buffer, BATCH_ROWS)? {
            let written = batch.iter().map(&split).try_for_each(|(folder, row)| {
                let is_elsewhere = |part: &Part| folder.is_some_and(|it| part.folder != it);
                if files.parts.last().is_none_or(is_elsewhere) {
                    start(&mut files, folder.unwrap_or_default())?;
                }
                files.encoder.as_mut().expect("a file has been started").push(row)
            });
            written.map_err(|error| self.failed(error))?;
        }
        files.finish().map_err(|error| self.failed(error))?;
        Ok(files.parts)
    }
}

/// A task's files. The encoder is for the last.
struct OpenFile<E> {
    parts: Vec<Part>,
    encoder: Option<E>,
}

impl<E> OpenFile<E> {
    fn finish<T>(&mut self) -> Result<(), BoxError>
    where
        E: Encoder<T>,
    {
        if let (Some(encoder), Some(part)) = (self.encoder.take(), self.parts.last_mut()) {
            part.header = encoder.finish()?;
        }
        Ok(())
    }
}

impl<T: 'static, F: Format<T>> Compute for Sink<T, F> {
    type Row = Part;

    fn num_partitions(&self) -> usize {
        self.parent().num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<Part>, BoxError> {
        let mut attempt =
            tempfile::tempdir_in(&self.folder).map_err(FileError::in_task(&self.folder))?;
        let site = (attempt.path(), partition, task.workspace().memory());
        let parts = match &self.rows {
            Rows::Plain(rows) => self.write(rows.open(partition, task)?, |row| (None, row), site),
            Rows::ByFolder(rows) => self.write(
                rows.open(partition, task)?,
                |((_, folder), row)| (Some(folder), row),
                site,
            ),
        }?;
        attempt.disable_cleanup(true);
        Ok(Batches::from_rows(parts))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![Dependency::one_to_one(self.parent())]
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}
