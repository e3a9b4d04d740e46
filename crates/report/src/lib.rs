#![doc = include_str!("../README.md")]

mod html;
mod observers;
mod progress;
mod spans;
mod units;

pub use observers::Observers;
