use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ship::{Arguments, Code};
use crate::{Batches, BoxError, Compute, Recipe, TaskContext};

type Body<A, T> = fn(Arc<A>, Range<u64>) -> Batches<T>;

/// Makes rows from their numbers.
#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Arguments")]
pub struct Source<A, T> {
    rows: u64,
    partitions: usize,
    arguments: Arc<A>,
    body: Code<Body<A, T>>,
}

impl<A, T> Source<A, T> {
    pub fn new(rows: u64, partitions: usize, arguments: A, body: Body<A, T>) -> Self {
        Self { rows, partitions, arguments: Arc::new(arguments), body: Code(body) }
    }
}

/// Spark's slice `part` of `0..len`, out of `parts`.
pub fn slice(len: u64, part: usize, parts: usize) -> Range<u64> {
    let start = |part: usize| (u128::from(len) * part as u128 / parts as u128) as u64;
    start(part)..start(part + 1)
}

impl<A: Arguments, T: 'static> Compute for Source<A, T> {
    type Row = T;

    fn num_partitions(&self) -> usize {
        self.partitions
    }

    fn compute(&self, partition: usize, _: &TaskContext) -> Result<Batches<T>, BoxError> {
        Ok(self.body.0(self.arguments.clone(), slice(self.rows, partition, self.partitions)))
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}
