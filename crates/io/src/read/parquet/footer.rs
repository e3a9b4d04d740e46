//! Reads a file's footer, and chooses the Arrow type of each column.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::Result;

/// Keeps the last footer, which the splits of a large file would otherwise each parse whole.
#[derive(Default)]
pub struct Footers(Mutex<Option<(PathBuf, ArrowReaderMetadata)>>);

impl Footers {
    pub fn of(&self, path: &Path, file: &File) -> Result<ArrowReaderMetadata> {
        if let Some((_, footer)) = self.0.lock().as_ref().filter(|(last, _)| last == path) {
            return Ok(footer.clone());
        }
        load(file).inspect(|footer| *self.0.lock() = Some((path.into(), footer.clone())))
    }
}

fn load(file: &File) -> Result<ArrowReaderMetadata> {
    // The writer's own Arrow schema would only add other spellings of the same types.
    let plain =
        ArrowReaderMetadata::load(file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let mut leaves = plain.parquet_schema().columns().iter().map(|leaf| leaf.physical_type());
    let fields: Vec<_> = plain.schema().fields().iter().map(|it| retype(it, &mut leaves)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), options)
}

fn retype(field: &FieldRef, leaves: &mut impl Iterator<Item = Type>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(retype(item, leaves)),
        DataType::Map(entry, sorted) => DataType::Map(retype(entry, leaves), *sorted),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|it| retype(it, leaves)).collect())
        }
        leaf => match (leaf, leaves.next()) {
            // Spark's instants. As nanoseconds, the default, they would overflow after 2262.
            (_, Some(Type::INT96)) => {
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
            }
            // Views point into the page or the dictionary, so nothing is copied twice.
            (DataType::Utf8, _) => DataType::Utf8View,
            (DataType::Binary, _) => DataType::BinaryView,
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
