//! A decoded column, with its type looked up once for the batch rather than for each row.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryViewArray, BooleanArray, Decimal128Array};
use arrow_array::{FixedSizeBinaryArray, Float32Array, Float64Array, Int64Array, ListArray};
use arrow_array::{MapArray, StringViewArray, UInt64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond};

pub struct Column {
    /// Present only if there is a null.
    nulls: Option<NullBuffer>,
    pub values: Values,
}

pub enum Values {
    Null,
    Bool(BooleanArray),
    Signed(Int64Array),
    Unsigned(UInt64Array),
    Single(Float32Array),
    Double(Float64Array),
    Text(StringViewArray),
    Bytes(BinaryViewArray),
    FixedBytes(FixedSizeBinaryArray),
    Decimal(Decimal128Array),
    /// Days or microseconds, null where a value is not a whole number of those, and how to spell one
    /// in ISO 8601.
    Temporal(Int64Array, Box<dyn Fn(usize) -> Option<String>>),
    List(ListArray, Box<Column>),
    Map(MapArray, Box<[Column; 2]>),
    Struct(Vec<(String, Column)>),
    Unsupported(DataType),
}

impl Column {
    pub fn new(array: &ArrayRef) -> Self {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Self { nulls, values: values(array) }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

fn values(array: &ArrayRef) -> Values {
    match array.data_type() {
        DataType::Null => Values::Null,
        DataType::Boolean => Values::Bool(array.as_boolean().clone()),
        DataType::Int8 => Values::Signed(widen::<Int8Type>(array)),
        DataType::Int16 => Values::Signed(widen::<Int16Type>(array)),
        DataType::Int32 => Values::Signed(widen::<Int32Type>(array)),
        DataType::Int64 => Values::Signed(array.as_primitive().clone()),
        DataType::UInt8 => Values::Signed(widen::<UInt8Type>(array)),
        DataType::UInt16 => Values::Signed(widen::<UInt16Type>(array)),
        DataType::UInt32 => Values::Signed(widen::<UInt32Type>(array)),
        DataType::UInt64 => Values::Unsigned(array.as_primitive().clone()),
        DataType::Float16 => Values::Single(array.as_primitive::<Float16Type>().unary(f32::from)),
        DataType::Float32 => Values::Single(array.as_primitive().clone()),
        DataType::Float64 => Values::Double(array.as_primitive().clone()),
        DataType::Utf8View => Values::Text(array.as_string_view().clone()),
        DataType::BinaryView => Values::Bytes(array.as_binary_view().clone()),
        DataType::FixedSizeBinary(_) => Values::FixedBytes(array.as_fixed_size_binary().clone()),
        DataType::Decimal128(..) => Values::Decimal(array.as_primitive().clone()),
        DataType::Date32 => temporal::<Date32Type>(array),
        DataType::Time32(Millisecond) => temporal::<Time32MillisecondType>(array),
        DataType::Time64(Microsecond) => temporal::<Time64MicrosecondType>(array),
        DataType::Time64(Nanosecond) => temporal::<Time64NanosecondType>(array),
        DataType::Timestamp(Millisecond, _) => temporal::<TimestampMillisecondType>(array),
        DataType::Timestamp(Microsecond, _) => temporal::<TimestampMicrosecondType>(array),
        DataType::Timestamp(Nanosecond, _) => temporal::<TimestampNanosecondType>(array),
        DataType::List(_) => {
            let list = array.as_list();
            Values::List(list.clone(), Box::new(Column::new(list.values())))
        }
        DataType::Map(..) => {
            let map = array.as_map();
            Values::Map(map.clone(), Box::new([map.keys(), map.values()].map(Column::new)))
        }
        DataType::Struct(fields) => {
            let names = fields.iter().map(|field| field.name().clone());
            Values::Struct(names.zip(array.as_struct().columns().iter().map(Column::new)).collect())
        }
        other => Values::Unsupported(other.clone()),
    }
}

fn widen<A: ArrowPrimitiveType>(array: &ArrayRef) -> Int64Array
where
    i64: From<A::Native>,
{
    array.as_primitive::<A>().unary(i64::from)
}

fn temporal<A: ArrowTemporalType>(array: &ArrayRef) -> Values
where
    i64: From<A::Native>,
{
    let typed = array.as_primitive::<A>().clone();
    // chrono's `Debug` is ISO 8601. Parquet knows no zone but UTC.
    let spell = move |row| match typed.data_type() {
        DataType::Date32 => Some(format!("{:?}", typed.value_as_date(row)?)),
        DataType::Timestamp(_, None) => Some(format!("{:?}", typed.value_as_datetime(row)?)),
        DataType::Timestamp(..) => Some(format!("{:?}Z", typed.value_as_datetime(row)?)),
        _ => Some(format!("{:?}", typed.value_as_time(row)?)),
    };
    // The files in one folder may each have another unit.
    let stored = widen::<A>(array);
    let numbers = match array.data_type() {
        DataType::Time32(Millisecond) | DataType::Timestamp(Millisecond, _) => {
            stored.unary_opt(|millis| millis.checked_mul(1000))
        }
        DataType::Time64(Nanosecond) | DataType::Timestamp(Nanosecond, _) => {
            stored.unary_opt(|nanos| (nanos % 1000 == 0).then_some(nanos / 1000))
        }
        _ => stored,
    };
    Values::Temporal(numbers, Box::new(spell))
}
