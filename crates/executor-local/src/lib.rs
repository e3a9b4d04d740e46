#![doc = include_str!("../README.md")]

mod engine;
mod pool;
mod settings;

pub use engine::LocalEngine;
pub use pool::ThreadPool;
