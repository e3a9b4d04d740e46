//! The options of a sink.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rdd_api::{Data, Direction, Error, Operator, Origin, RangePartitioner, Rdd, Result};
use serde::Serialize;

use super::csv::Csv;
use super::lines::{JsonLines, Lines, Text};
use super::sink::{self, Format, Place, Rows};
use super::staging::{Kind, Staging};
use crate::{Compression, FileError, folders, separator};

/// Rows to save, and how. Set any options, then name the format, which runs the job.
///
/// ```
/// # use rdd_io::SaveFiles;
/// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("squares.tsv");
/// ctx.range(1..4).map(|n| (n, n * n)).write(&path).single_file().overwrite().csv()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1\t1\n2\t4\n3\t9\n");
/// # Ok::<(), rdd_api::BoxError>(())
/// ```
#[must_use = "nothing is written until a format is named"]
pub struct FileWriter<T> {
    rows: Rdd<T>,
    by_folder: Option<Rdd<(Place, T)>>,
    destination: PathBuf,
    kind: Kind,
    overwrite: bool,
    compression: Option<Compression>,
    separator: Option<char>,
    header: bool,
    for_spreadsheets: bool,
}

impl<T: 'static> FileWriter<T> {
    pub(super) fn new(rows: &Rdd<T>, destination: &Path) -> Self {
        Self {
            rows: rows.clone(),
            by_folder: None,
            destination: destination.into(),
            kind: Kind::Folder,
            overwrite: false,
            compression: None,
            separator: None,
            header: true,
            for_spreadsheets: false,
        }
    }

    /// Replaces what is at the destination, once the new output is complete. A folder is replaced
    /// only if it holds `_SUCCESS`, which shows that it is a job's output.
    pub fn overwrite(self) -> Self {
        Self { overwrite: true, ..self }
    }

    /// Makes the destination one file, with the rows in order. The parts are still written in
    /// parallel, and then joined without being decoded.
    pub fn single_file(self) -> Self {
        Self { kind: Kind::File, ..self }
    }

    /// Compresses the files. By default a destination that ends in `.gz` or `.zst` says how, and
    /// Parquet uses Snappy.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// Puts each row under the `name=value` folders that `folders` gives for it, outermost first.
    /// The rows of each partition are sorted by folder, so a task has one file open at a time.
    ///
    /// ```
    /// # use rdd_io::SaveFiles;
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// # let folder = tempfile::tempdir()?;
    /// # let out = folder.path();
    /// ctx.range_in(1, 0..4).write(out).partition_by(|n| [("odd", n % 2 == 1)]).text()?;
    /// assert_eq!(std::fs::read_to_string(out.join("odd=true/part-00000"))?, "1\n3\n");
    /// # Ok::<(), rdd_api::BoxError>(())
    /// ```
    #[track_caller]
    pub fn partition_by<I, N, V>(self, folders: impl Fn(&T) -> I + Send + Sync + 'static) -> Self
    where
        T: Data,
        I: IntoIterator<Item = (N, V)>,
        N: AsRef<str>,
        V: Display,
    {
        let _operator = Operator::enter("partition_by");
        let keyed = (self.rows)
            .map(move |row| {
                let mut path = String::new();
                for (name, value) in folders(&row) {
                    folders::push(&mut path, name.as_ref(), &value.to_string());
                }
                (path, row)
            })
            .map_partitions_with_index(|part, rows| {
                rows.map(move |(path, row)| ((2 * part, path), row))
            });
        // Odd numbers lie between the partitions' own, so that every row stays in its partition.
        let bounds = (1..keyed.num_partitions()).map(|part| (2 * part - 1, String::new()));
        let in_place = RangePartitioner::new(bounds.collect(), Direction::Ascending);
        Self { by_folder: Some(keyed.repartition_and_sort_within_partitions(in_place)), ..self }
    }

    /// CSV: what stands between fields. The default is a tab if the destination ends in `.tsv`,
    /// else a comma.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// CSV: whether the field names of a struct or map start each file. By default they do.
    pub fn header(self, header: bool) -> Self {
        Self { header, ..self }
    }

    /// CSV: starts the file with a byte order mark, and puts `'` before text that a spreadsheet
    /// would take for a formula, a number or a date. Other readers see that `'` as part of the text.
    pub fn for_spreadsheets(self) -> Self {
        Self { for_spreadsheets: true, ..self }
    }

    /// Writes a line for each row.
    #[track_caller]
    pub fn text(self) -> Result<()>
    where
        T: Display,
    {
        self.save("text", |writer| writer.lines(Text))
    }

    /// Writes a record for each row: a flat struct, a map with the same keys each time, a tuple, a
    /// sequence or one value. `None` is an empty field.
    #[track_caller]
    pub fn csv(self) -> Result<()>
    where
        T: Serialize,
    {
        self.save("csv", |writer| {
            let Self { header, for_spreadsheets, .. } = *writer;
            let separator = separator::check(writer.separator)?
                .unwrap_or_else(|| separator::by_extension(&writer.destination));
            writer.lines(Csv::new(separator, header, for_spreadsheets))
        })
    }

    /// Writes a line of JSON for each row.
    #[track_caller]
    pub fn json_lines(self) -> Result<()>
    where
        T: Serialize,
    {
        self.save("json_lines", |writer| writer.lines(JsonLines))
    }

    /// Writes a column for each field. The schema comes from the type's `Deserialize`, so it is the
    /// same in every part, whatever rows they have.
    #[cfg(feature = "parquet")]
    #[track_caller]
    pub fn parquet(self) -> Result<()>
    where
        T: Serialize + serde::de::DeserializeOwned,
    {
        self.save("parquet", |writer| Ok(super::parquet::Parquet(writer.compression)))
    }

    fn lines<L>(&self, format: L) -> Result<Lines<L>, FileError> {
        let by_name = Compression::of(&self.destination);
        let compression = self.compression.unwrap_or(by_name);
        if self.kind == Kind::File && compression != by_name {
            let reason = format!("the file's name says {by_name:?}, so readers would misread it");
            return Err(FileError::BadOption { name: "compression", reason });
        }
        Ok(Lines { format, compression })
    }

    #[track_caller]
    fn save<F: Format<T>>(
        self,
        name: &'static str,
        format: impl FnOnce(&Self) -> Result<F, FileError>,
    ) -> Result<()> {
        let _operator = Operator::enter(name);
        let origin = Origin::here(name);
        let failed = |error: FileError| Error::of(&origin, None, error);
        self.rows.check()?;
        if self.kind == Kind::File && self.by_folder.is_some() {
            let reason = "it cannot be combined with `partition_by`".into();
            return Err(failed(FileError::BadOption { name: "single_file", reason }));
        }
        let format = format(&self).map_err(failed)?;
        let staging = Staging::new(&self.destination, self.kind, self.overwrite).map_err(failed)?;
        let rows = self.by_folder.map_or(Rows::Plain(self.rows), Rows::ByFolder);
        let parts = sink::write_parts(rows, format.clone(), &staging)?;
        match self.kind {
            Kind::Folder => staging.commit_folder(&parts, &format.extension()),
            Kind::File => staging.commit_file(|file| format.join(&parts, file)),
        }
        .map_err(failed)
    }
}
