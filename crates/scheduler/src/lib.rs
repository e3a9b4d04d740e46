#![doc = include_str!("../README.md")]

mod driver;
mod executor;
mod machine;

pub use driver::{DagScheduler, JobHandle};
pub use executor::{Completion, Executor};
