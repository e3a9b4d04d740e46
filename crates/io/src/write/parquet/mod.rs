//! Parquet. `serde_arrow` turns rows into columns.

mod schema;

use std::fs::{self, File};
use std::sync::Arc;

use arrow_schema::Schema;
use parquet::arrow::ArrowWriter;
use parquet::basic;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{DEFAULT_PAGE_SIZE, EnabledStatistics, WriterProperties};
use rdd_api::BoxError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_arrow::ArrayBuilder;

use super::sink::{Encoder, Format};
use super::staging::{Kind, Part};
use crate::Compression;

const MOST_BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 512 << 10;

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
            .set_dictionary_page_size_limit(page_bytes)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let builder = ArrayBuilder::from_arrow(&fields)?;
        let schema = Arc::new(Schema::new(fields));
        let writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()))?;
        let unchecked = Some(schema).filter(|_| !is_bare_value);
        Ok(ParquetEncoder {
            builder,
            writer,
            is_bare_value,
            unchecked,
            rows: 0,
            batch_rows: 1,
            memory,
        })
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
    builder: ArrayBuilder,
    writer: ArrowWriter<File>,
    /// Whether a row is the value of the only column.
    is_bare_value: bool,
    /// The schema, until a row has been compared with it.
    unchecked: Option<Arc<Schema>>,
    rows: usize,
    /// Follows the size of the rows, from a small start.
    batch_rows: usize,
    memory: usize,
}

impl ParquetEncoder {
    fn write_batch(&mut self) -> Result<(), BoxError> {
        let batch = self.builder.to_record_batch()?;
        let row_bytes = batch.get_array_memory_size() / self.rows.max(1);
        let fitting = BATCH_BYTES.min(self.memory / 2) / row_bytes.max(1);
        (self.rows, self.batch_rows) =
            (0, fitting.clamp(1, MOST_BATCH_ROWS.min(self.batch_rows * 4)));
        self.writer.write(&batch)?;
        // Empty dictionaries take memory too, and must not end a row group after every batch.
        if self.writer.memory_size() > self.memory
            && self.writer.in_progress_size() > self.memory / 4
        {
            self.writer.flush()?;
        }
        Ok(())
    }
}

impl<T: Serialize> Encoder<T> for ParquetEncoder {
    #[inline]
    fn push(&mut self, row: &T) -> Result<(), BoxError> {
        if let Some(schema) = self.unchecked.take() {
            check_no_field_is_dropped(row, &schema)?;
        }
        if self.is_bare_value { self.builder.push((row,)) } else { self.builder.push(row) }?;
        self.rows += 1;
        if self.rows >= self.batch_rows { self.write_batch() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<Vec<u8>, BoxError> {
        self.write_batch()?;
        self.writer.close()?;
        Ok(Vec::new())
    }
}

/// `serde_arrow` passes over a field that the schema lacks.
fn check_no_field_is_dropped(row: &impl Serialize, schema: &Schema) -> Result<(), String> {
    let Ok(serde_json::Value::Object(fields)) = serde_json::to_value(row) else { return Ok(()) };
    match fields.keys().find(|name| schema.index_of(name).is_err()) {
        None => Ok(()),
        Some(name) => Err(format!(
            "the field `{name}` is serialized but not deserialized, so it has no column type"
        )),
    }
}
