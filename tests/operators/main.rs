//! Compares the operators with plain `Vec` and `BTreeMap` code. `OPERATOR_SEED=N` draws other cases.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod arguments;
mod by_key;
mod cases;
mod fallible;
mod heap_rows;
mod joins;
mod laziness;
mod map_init;
mod model;
mod narrow;
mod numbers;
mod partitioners;
#[cfg(unix)]
mod pipe;
mod sampling;
mod sets;
mod sorts;
