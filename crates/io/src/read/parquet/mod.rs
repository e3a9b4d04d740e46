//! Parquet. As in Spark, a row group belongs to the split that holds its middle byte.

mod column;
mod footer;
mod value;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use rdd_api::{BatchSource, Batches, BoxError};
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Serialize};

use self::column::Column;
use self::footer::Footers;
use self::value::Value;
use super::input::Input;
use super::paths::InputFile;
use super::reader::Options;
use super::source::Format;
use crate::row::{Cells, Layout, RowError, Wanted, no_such_column};
use crate::write::parquet::bare_column;
use crate::{FileError, Position, folders};

/// What the columns that are decoded at once are held to.
const DECODED_BYTES: u64 = 128 << 10;
const MOST_DECODED_ROWS: u64 = 8192;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Parquet<T> {
    #[serde(skip)]
    footers: Footers,
    row: PhantomData<fn() -> T>,
}

impl<T> Parquet<T> {
    pub fn new() -> Self {
        Self { footers: Footers::default(), row: PhantomData }
    }
}

impl<T: DeserializeOwned + 'static> Format for Parquet<T> {
    type Row = T;

    fn can_split(_: &InputFile, _: &Options) -> bool {
        true
    }

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<T>, FileError> {
        let file = input.split.file.open()?;
        let footer =
            self.footers.of(input.path(), &file).map_err(|error| input.unreadable(error))?;
        // A list or a map would take the columns for its items, unless it was written as one.
        let is_bare_value = matches!(&footer.schema().fields()[..], [only] if only.data_type().is_nested()
            && input.options.select.is_none()
            && bare_column::<T>().as_ref() == Some(only.name()));
        let wanted = match is_bare_value {
            true => Wanted::AllByPosition,
            false => Wanted::of::<T>(input.options.select.as_deref()),
        };
        let folders = folders::values(input.path());
        let lay_out = |names: &[String]| {
            Layout::new(&wanted, names, &folders).map_err(|reason| input.unreadable(reason))
        };
        let names: Vec<String> =
            footer.schema().fields().iter().map(|it| it.name().clone()).collect();
        let whole = lay_out(&names)?;
        if let Some(name) = whole.lacking(&wanted) {
            return Err(input.unreadable(no_such_column(name, &names)));
        }
        let used: Vec<usize> = (0..names.len()).filter(|&column| whole.uses(column)).collect();
        let layout = lay_out(&Vec::from_iter(used.iter().map(|&column| names[column].clone())))?;
        let layout = if is_bare_value { layout.of_bare_value() } else { layout };
        let projection = ProjectionMask::roots(footer.parquet_schema(), used);

        let (mut groups, mut rows, mut first, mut row_bytes) = (Vec::new(), Vec::new(), 0, 1);
        for (number, group) in footer.metadata().row_groups().iter().enumerate() {
            let end = first + group.num_rows() as u64;
            if first < end && input.split.bytes.contains(&middle(group, input.split.file.len)) {
                groups.push(number);
                rows.push(first..end);
                row_bytes = row_bytes.max(decoded_bytes(group, &projection) / (end - first));
            }
            first = end;
        }
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer)
            .with_projection(projection)
            .with_row_groups(groups)
            .with_batch_size((DECODED_BYTES / row_bytes).clamp(1, MOST_DECODED_ROWS) as usize)
            .build()
            .map_err(|error| input.unreadable(error))?;
        let (columns, unread, passed) = (Vec::new(), 0..0, 0);
        let rows = rows.into_iter();
        Ok(Batches::new(Rows { input, names, layout, reader, rows, columns, unread, passed }))
    }
}

/// Some split holds this byte, whatever the footer says.
fn middle(group: &RowGroupMetaData, file_len: u64) -> u64 {
    let start = group.columns().first().map_or(0, |column| column.data_page_offset());
    (start.saturating_add(group.compressed_size() / 2).max(0) as u64).min(file_len - 1)
}

fn decoded_bytes(group: &RowGroupMetaData, projection: &ProjectionMask) -> u64 {
    let used =
        group.columns().iter().enumerate().filter(|(leaf, _)| projection.leaf_included(*leaf));
    used.map(|(_, column)| {
        let strings = column.unencoded_byte_array_data_bytes().unwrap_or(0);
        column.uncompressed_size().max(strings).max(column.num_values().saturating_mul(8)) as u64
    })
    .sum()
}

struct Rows {
    input: Input,
    names: Vec<String>,
    layout: Layout,
    reader: ParquetRecordBatchReader,
    /// The rows of the file that each of the split's row groups holds.
    rows: vec::IntoIter<Range<u64>>,
    columns: Vec<Column>,
    /// The rows of `columns` that have not been given out.
    unread: Range<usize>,
    /// The rows of the split before those in `columns`.
    passed: usize,
}

impl Rows {
    #[cold]
    fn reject(&self, error: &RowError, row: usize) -> Result<(), FileError> {
        if let Some(name) = error.missing() {
            return Err(self.input.unreadable(no_such_column(name, &self.names)));
        }
        let in_file = self.rows.clone().flatten().nth(self.passed + row).unwrap_or_default();
        self.input.reject(Position::Row(in_file + 1), error.to_string())
    }
}

impl<T: DeserializeOwned> BatchSource<T> for Rows {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        if self.unread.is_empty() {
            let Some(batch) = self.reader.next() else { return Ok(false) };
            let batch = batch.map_err(|error| self.input.unreadable(error))?;
            self.columns = batch.columns().iter().map(Column::new).collect();
            self.passed += self.unread.end;
            self.unread = 0..batch.num_rows();
        }
        let end = self.unread.start + max.min(self.unread.len());
        for row in std::mem::replace(&mut self.unread.start, end)..end {
            match self.layout.read(&Record { columns: &self.columns, row }) {
                Ok(row) => out.push(row),
                Err(error) => self.reject(&error, row)?,
            }
        }
        Ok(true)
    }
}

struct Record<'a> {
    columns: &'a [Column],
    row: usize,
}

impl<'de> Cells<'de> for Record<'_> {
    #[inline(always)]
    fn read<S: DeserializeSeed<'de>>(&self, cell: usize, seed: S) -> Result<S::Value, RowError> {
        seed.deserialize(Value { column: &self.columns[cell], row: self.row })
    }
}
