//! A short cut for lines that differ from an earlier one only in their values, as most do. Their
//! keys are compared as plain text and not parsed. All other lines are left to `serde_json`, and so
//! is any line with a fault.

use serde::de::{DeserializeOwned, DeserializeSeed};

use super::Object;
use super::value::{Value, take_value};
use crate::row::{Cells, Layout, RowError};

/// Keys that may be left out give a file several shapes.
const MOST_SHAPES: usize = 4;
/// How far misses may outnumber hits before the shapes are given up.
const PATIENCE: usize = 64;
/// The lines that then pass before the next try.
const RESTING_LINES: usize = 4096;

#[derive(Default)]
pub struct Shapes {
    known: Vec<Shape>,
    values: Vec<Value>,
    misses: usize,
}

struct Shape {
    /// The text before each value.
    joints: Vec<Joint>,
    end: String,
    layout: Layout,
}

impl Shapes {
    /// The row, if the line has a known shape and fits the type.
    #[inline]
    pub fn read<T: DeserializeOwned>(&mut self, line: &str) -> Option<T> {
        let shape = self.known.iter().find(|shape| shape.cut(line.as_bytes(), &mut self.values))?;
        self.misses = self.misses.saturating_sub(1);
        shape.layout.read(&Members { line, values: &self.values }).ok()
    }

    /// Notes a line that was read without the short cut. `lay_out` takes its keys.
    pub fn learn(&mut self, line: &str, lay_out: impl FnOnce(&[&str]) -> Option<Layout>) {
        self.misses = (self.misses + 1) % (PATIENCE + RESTING_LINES);
        if self.misses > PATIENCE {
            self.known.clear();
        } else if self.known.len() < MOST_SHAPES {
            self.known.extend(Shape::of(line, lay_out));
        }
    }
}

impl Shape {
    fn of(line: &str, lay_out: impl FnOnce(&[&str]) -> Option<Layout>) -> Option<Self> {
        let object: Object = serde_json::from_str(line).ok()?;
        let (mut joints, mut at) = (Vec::new(), 0);
        for (_, value) in &object.0 {
            let start = value.get().as_ptr().addr() - line.as_ptr().addr();
            joints.push(Joint::new(&line.as_bytes()[at..start]));
            at = start + value.get().len();
        }
        Some(Self {
            joints,
            end: line[at..].into(),
            layout: lay_out(&Vec::from_iter(object.names()))?,
        })
    }

    /// Finds the values, if the line has this shape and all are valid.
    fn cut(&self, line: &[u8], values: &mut Vec<Value>) -> bool {
        values.clear();
        let mut at = 0;
        for joint in &self.joints {
            if !joint.starts(&line[at..]) {
                return false;
            }
            let Some(value) = take_value(line, at + joint.text.len()) else { return false };
            at = value.end;
            values.push(value);
        }
        line[at..].iter().eq(self.end.as_bytes())
    }
}

/// Text that is usually short enough to be compared as one number.
struct Joint {
    text: Vec<u8>,
    head: u128,
    mask: u128,
}

impl Joint {
    fn new(text: &[u8]) -> Self {
        let head = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        let mask = !u128::MAX.unbounded_shl(8 * text.len().min(head.len()) as u32);
        Self { text: text.into(), head: u128::from_le_bytes(head), mask }
    }

    #[inline]
    fn starts(&self, rest: &[u8]) -> bool {
        match rest.first_chunk() {
            Some(head) if self.text.len() <= size_of::<u128>() => {
                u128::from_le_bytes(*head) & self.mask == self.head
            }
            _ => rest.starts_with(&self.text),
        }
    }
}

struct Members<'de, 'a> {
    line: &'de str,
    values: &'a [Value],
}

impl<'de> Cells<'de> for Members<'de, '_> {
    #[inline(always)]
    fn read<S: DeserializeSeed<'de>>(&self, cell: usize, seed: S) -> Result<S::Value, RowError> {
        seed.deserialize(self.values[cell].in_line(self.line)).map_err(RowError::new)
    }
}
