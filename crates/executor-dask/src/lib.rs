#![doc = include_str!("../README.md")]
#![cfg(unix)]

mod driver;
mod engine;
mod frames;
mod protocol;
mod worker;

pub use driver::DaskExecutor;
pub use engine::DaskEngine;
pub use worker::serve_if_worker;
