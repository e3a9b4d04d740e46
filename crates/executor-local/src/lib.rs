#![doc = include_str!("../README.md")]

mod engine;
mod pool;
// Shared with the cluster engine, which reads the same variables.
#[doc(hidden)]
pub mod settings;

pub use engine::LocalEngine;
pub use pool::ThreadPool;
