//! Adds a source: the primes below a limit, with one run of numbers for each partition.

use rdd_engine::prelude::*;
use rdd_engine::{Batches, BoxError, Compute, Recipe, TaskContext};
use serde::{Deserialize, Serialize};

const RUN: u64 = 10_000;

#[derive(Serialize, Deserialize)]
struct Primes {
    below: u64,
}

impl Compute for Primes {
    type Row = u64;

    fn num_partitions(&self) -> usize {
        self.below.div_ceil(RUN) as usize
    }

    fn compute(&self, partition: usize, _: &TaskContext) -> Result<Batches<u64>, BoxError> {
        let start = partition as u64 * RUN;
        let numbers = start.max(2)..self.below.min(start + RUN);
        Ok(Batches::from_rows(numbers.filter(|n| (2..=n.isqrt()).all(|factor| n % factor != 0))))
    }

    /// Optional. With it, the source also runs on a cluster.
    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let primes = ctx.rdd("PrimesRDD", Primes { below: 100_000 });
    assert_eq!(primes.count()?, 9592);

    let by_last_digit = primes.map(|prime| (prime % 10, 1)).reduce_by_key(|a, b| a + b);
    println!("{:?}", by_last_digit.sort_by_key().collect()?);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
