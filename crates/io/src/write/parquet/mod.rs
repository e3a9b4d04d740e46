//! Parquet. Rows are gathered into Arrow columns, a batch at a time.

mod column;
mod schema;
mod value;

use std::fs::{self, File};
use std::sync::Arc;

use arrow_array::StructArray;
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{DEFAULT_PAGE_SIZE, EnabledStatistics, WriterProperties};
use rdd_api::BoxError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::column::Column;
use super::sink::{Encoder, Format};
use super::staging::{Kind, Part};
use crate::Compression;

const BATCH_BYTES: usize = 512 << 10;
/// A larger dictionary outgrows the processor's cache, and costs more time than it saves space.
const DICTIONARY_BYTES: usize = 256 << 10;
/// A reader's partition has whole row groups, so they are kept well below its size.
const ROW_GROUP_BYTES: usize = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Parquet(pub Option<Compression>);

impl<T: Serialize + DeserializeOwned> Format<T> for Parquet {
    type Encoder = ParquetEncoder;

    fn extension(&self) -> String {
        ".parquet".into()
    }

    /// An output without rows still has a schema.
    fn writes_empty_part(&self, partition: usize) -> bool {
        partition == 0
    }

    fn start(&self, file: File, _: Kind, memory: usize) -> Result<ParquetEncoder, BoxError> {
        let (fields, is_bare_value) = schema::of::<T>()?;
        let page_bytes = DEFAULT_PAGE_SIZE.min(memory / 4);
        let properties = WriterProperties::builder()
            .set_compression(match self.0 {
                None => basic::Compression::SNAPPY,
                Some(Compression::None) => basic::Compression::UNCOMPRESSED,
                Some(Compression::Gzip) => basic::Compression::GZIP(Default::default()),
                Some(Compression::Zstd) => basic::Compression::ZSTD(Default::default()),
            })
            .set_data_page_size_limit(page_bytes)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES.min(page_bytes))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let rows = Column::new(&Field::new_struct("row", fields.clone(), false));
        let schema = Arc::new(Schema::new(fields));
        let writer = ArrowWriter::try_new(file, schema, Some(properties.build()))?;
        Ok(ParquetEncoder { rows, writer, is_bare_value, memory })
    }

    /// Copies the encoded columns under one new footer.
    fn join(&self, parts: &[Part], file: File) -> Result<(), BoxError> {
        let encoder = Format::<T>::start(self, file, Kind::File, BATCH_BYTES)?;
        let (mut writer, _) = encoder.writer.into_serialized_writer()?;
        for part in parts {
            let file = File::open(&part.path)?;
            for group in ParquetMetaDataReader::new().parse_and_finish(&file)?.row_groups() {
                let mut copy = writer.next_row_group()?;
                for column in group.columns() {
                    let copied = ColumnCloseResult {
                        bytes_written: column.compressed_size() as u64,
                        rows_written: group.num_rows() as u64,
                        metadata: column.clone(),
                        bloom_filter: None,
                        column_index: None,
                        offset_index: None,
                    };
                    copy.append_column(&file, copied)?;
                }
                copy.close()?;
            }
            fs::remove_file(&part.path)?;
        }
        Ok(writer.close().map(drop)?)
    }
}

pub struct ParquetEncoder {
    rows: Column,
    writer: ArrowWriter<File>,
    /// Whether a row is the value of the only column.
    is_bare_value: bool,
    memory: usize,
}

impl ParquetEncoder {
    fn write_batch(&mut self) -> Result<(), BoxError> {
        self.writer.write(&StructArray::from(self.rows.finish()?).into())?;
        // Empty dictionaries take memory too, and must not end a row group after every batch.
        let encoded = self.writer.in_progress_size();
        let is_over_budget = self.writer.memory_size() > self.memory && encoded > self.memory / 4;
        if is_over_budget || encoded > ROW_GROUP_BYTES {
            self.writer.flush()?;
        }
        Ok(())
    }
}

impl<T: Serialize> Encoder<T> for ParquetEncoder {
    #[inline]
    fn push(&mut self, row: &T) -> Result<(), BoxError> {
        let rows = &mut self.rows;
        if self.is_bare_value { (row,).serialize(rows) } else { row.serialize(rows) }?;
        let is_full = self.rows.size() >= BATCH_BYTES.min(self.memory / 2);
        if is_full { self.write_batch() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<Vec<u8>, BoxError> {
        self.write_batch()?;
        self.writer.close()?;
        Ok(Vec::new())
    }
}

/// Whether rows of this type are written as the values of one column, and which that is.
pub fn bare_column<T: DeserializeOwned>() -> Option<String> {
    let (fields, is_bare_value) = schema::of::<T>().ok()?;
    is_bare_value.then(|| fields[0].name().clone())
}
