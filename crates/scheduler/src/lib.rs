#![doc = include_str!("../README.md")]

pub mod conformance;
mod driver;
mod events;
mod executor;
mod machine;

pub use driver::{DagScheduler, JobHandle};
pub use events::{Event, Listener, StageInfo, TaskInfo};
pub use executor::{Completion, Executor};
