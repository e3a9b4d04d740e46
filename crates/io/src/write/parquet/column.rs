//! Gathers the values of one column, in Arrow's layout.

use std::mem::{replace, take};

use arrow_buffer::{BooleanBuffer, Buffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field};

use crate::row::RowError;

pub struct Column {
    pub field: Field,
    /// The items of a list, the entries of a map, or the fields of a struct.
    pub children: Vec<Column>,
    nulls: NullBufferBuilder,
    /// Values end to end. A truth value takes a byte here.
    bytes: Vec<u8>,
    /// Zero, and where each text ends in `bytes`, or each list in its child.
    offsets: Vec<i32>,
}

impl Column {
    pub fn new(field: &Field) -> Self {
        let children = match field.data_type() {
            DataType::List(item) | DataType::Map(item, _) => vec![Self::new(item)],
            DataType::Struct(fields) => fields.iter().map(|field| Self::new(field)).collect(),
            _ => Vec::new(),
        };
        let nulls = NullBufferBuilder::new(0);
        Self { field: field.clone(), children, nulls, bytes: Vec::new(), offsets: vec![0] }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    pub fn size(&self) -> usize {
        let own = self.bytes.len() + size_of_val(&self.offsets[..]);
        self.children.iter().fold(own, |size, child| size + child.size())
    }

    #[inline]
    pub fn push_fixed<const N: usize>(&mut self, value: [u8; N]) {
        self.bytes.extend_from_slice(&value);
        self.nulls.append_non_null();
    }

    #[inline]
    pub fn push_bytes(&mut self, value: &[u8]) -> Result<(), RowError> {
        self.bytes.extend_from_slice(value);
        self.end_at(self.bytes.len())
    }

    /// Ends a list or a map, whose items have been pushed to the child.
    #[inline]
    pub fn end_items(&mut self) -> Result<(), RowError> {
        self.end_at(self.children[0].len())
    }

    /// Ends a struct, whose fields have been pushed to the children.
    #[inline]
    pub fn end_fields(&mut self) {
        self.nulls.append_non_null();
    }

    #[inline]
    fn end_at(&mut self, end: usize) -> Result<(), RowError> {
        self.offsets.push(end.try_into().map_err(|_| RowError::new("the value is over 2 GiB"))?);
        self.nulls.append_non_null();
        Ok(())
    }

    /// Pushes a null, or what stands below a null struct in a column that has no nulls.
    pub fn push_nothing(&mut self) {
        self.nulls.append(!self.field.is_nullable());
        match self.field.data_type() {
            DataType::Struct(_) => self.children.iter_mut().for_each(Self::push_nothing),
            DataType::Boolean => self.bytes.push(0),
            other => match other.primitive_width() {
                Some(width) => self.bytes.resize(self.bytes.len() + width, 0),
                None => self.offsets.extend_from_within(self.offsets.len() - 1..),
            },
        }
    }

    /// Takes the values so far.
    pub fn finish(&mut self) -> Result<ArrayData, ArrowError> {
        let (len, room) = (self.len(), self.bytes.capacity());
        let offsets = Buffer::from_vec(replace(&mut self.offsets, vec![0]));
        let buffers = match self.field.data_type() {
            DataType::Struct(_) => Vec::new(),
            DataType::List(_) | DataType::Map(..) => vec![offsets],
            DataType::Boolean => {
                vec![BooleanBuffer::from_iter(self.bytes.iter().map(|&it| it == 1)).into_inner()]
            }
            DataType::Utf8 | DataType::Binary => vec![offsets, take(&mut self.bytes).into()],
            _ => vec![take(&mut self.bytes).into()],
        };
        self.bytes = Vec::with_capacity(room);
        ArrayData::builder(self.field.data_type().clone())
            .len(len)
            .nulls(self.nulls.finish())
            .buffers(buffers)
            .child_data(self.children.iter_mut().map(Self::finish).collect::<Result<_, _>>()?)
            .align_buffers(true)
            .build()
    }
}
