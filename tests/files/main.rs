//! File sources and sinks.

#[path = "../support/mod.rs"]
mod support;

mod bad_records;
mod csv_files;
mod folders;
mod json;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod paths;
mod scratch;
mod splits;
mod text;
mod workers;
