//! The few primitive RDDs that every operator is written on.

mod cartesian;
mod concat;
mod keyed;
mod source;
mod transform;

pub(crate) use cartesian::Cartesian;
pub(crate) use concat::{Concat, Pattern};
pub(crate) use keyed::KeyedInput;
pub(crate) use source::{Source, slice};
pub(crate) use transform::{Body, Inputs};
