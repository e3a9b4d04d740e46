//! Text files, a row to a line.

use std::any::Any;
use std::fmt::{Display, Write};
use std::path::Path;

use rdd_api::{BATCH_ROWS, Batches, BoxError, Compute, Context, Dependency, Error, Operator};
use rdd_api::{Origin, Rdd, Recipe, Result, TaskContext};
use serde::{Deserialize, Serialize};

use crate::lines::Lines;
use crate::output::{Parts, Staging};
use crate::splits::{self, Split};
use crate::{Paths, paths};

const WRITE_BYTES: usize = 256 << 10;

/// File sources, as methods of [`Context`].
pub trait ReadFiles {
    /// The lines of UTF-8 text files, without their line breaks or a byte order mark. A path that
    /// matches nothing is an error, from the first action.
    #[track_caller]
    fn text_file(&self, paths: impl Paths) -> Rdd<String>;

    /// [`text_file`](Self::text_file) in at least `partitions`.
    #[track_caller]
    fn text_file_in(&self, partitions: usize, paths: impl Paths) -> Rdd<String>;
}

impl ReadFiles for Context {
    fn text_file(&self, paths: impl Paths) -> Rdd<String> {
        let _operator = Operator::enter("text_file");
        self.text_file_in(self.default_parallelism(), paths)
    }

    fn text_file_in(&self, partitions: usize, paths: impl Paths) -> Rdd<String> {
        let _operator = Operator::enter("text_file_in");
        match paths::list(&paths.to_paths()) {
            Ok(files) => self.rdd("TextFileRDD", TextFiles(splits::plan(files, partitions))),
            Err(error) => self.failed(Error::of(&Origin::here("text_file_in"), None, error)),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct TextFiles(Vec<Vec<Split>>);

impl Compute for TextFiles {
    type Row = String;

    fn num_partitions(&self) -> usize {
        self.0.len()
    }

    fn compute(&self, partition: usize, _: &TaskContext) -> Result<Batches<String>, BoxError> {
        let mut splits = self.0[partition].clone().into_iter();
        Ok(Batches::concat(move || {
            Ok(splits.next().map(Lines::open).transpose()?.map(Batches::new))
        }))
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}

/// The text sink, as a method of [`Rdd`].
pub trait SaveText {
    /// Writes a line for each row, into `part-00000`, `part-00001`, … and `_SUCCESS` in `folder`.
    /// The folder must be new or empty, and gets either the whole output or none of it.
    #[track_caller]
    fn save_as_text_file(&self, folder: impl AsRef<Path>) -> Result<()>;
}

impl<T: Display + 'static> SaveText for Rdd<T> {
    fn save_as_text_file(&self, folder: impl AsRef<Path>) -> Result<()> {
        let _operator = Operator::enter("save_as_text_file");
        let origin = Origin::here("save_as_text_file");
        self.check()?;
        let staging =
            Staging::new(folder.as_ref()).map_err(|error| Error::of(&origin, None, error))?;
        let writer = TextWriter { rows: self.clone(), parts: staging.parts(self.num_partitions()) };
        self.context().rdd("TextWriterRDD", writer).count()?;
        staging.commit().map_err(|error| Error::of(&origin, None, error))
    }
}

/// Writes a part as its partition is computed, and has no rows.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct TextWriter<T> {
    rows: Rdd<T>,
    parts: Parts,
}

impl<T: Display + 'static> Compute for TextWriter<T> {
    type Row = ();

    fn num_partitions(&self) -> usize {
        self.rows.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<()>, BoxError> {
        let mut rows = self.rows.open(partition, task)?;
        self.parts.write::<BoxError>(partition, |write| {
            let (mut buffer, mut text) = (Vec::new(), String::new());
            while let Some(batch) = rows.lend(&mut buffer, BATCH_ROWS)? {
                for row in batch {
                    // The formatting machinery costs more than copying a short line.
                    match (row as &dyn Any).downcast_ref::<String>() {
                        Some(line) => text.push_str(line),
                        None => write!(text, "{row}")?,
                    }
                    text.push('\n');
                    if text.len() >= WRITE_BYTES {
                        write(text.as_bytes())?;
                        text.clear();
                    }
                }
            }
            Ok(write(text.as_bytes())?)
        })?;
        Ok(Batches::empty())
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![Dependency::one_to_one(&self.rows)]
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}
