//! Rows that are made as they are read, so that the input takes no memory or disk.

use std::marker::PhantomData;

use rdd_engine::prelude::*;
use rdd_engine::{AnyPartitioner, Batches, BoxError, Compute, TaskContext};
use serde::{Deserialize, Serialize};

pub trait Value: Key + Ord {
    /// The mean encoded size of a row, with its key.
    const ROW_BYTES: u64;

    fn new(random: u64) -> Self;
}

impl Value for u64 {
    const ROW_BYTES: u64 = 16;

    fn new(random: u64) -> Self {
        random
    }
}

#[derive(Clone, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Record {
    id: u64,
    name: String,
    readings: Vec<u64>,
}

impl Value for Record {
    const ROW_BYTES: u64 = 8 + 8 + (8 + 30) + (8 + 8 * (8 + 4));

    /// One row in 4,096 is about a thousand times the size of the others.
    fn new(random: u64) -> Self {
        let len = if random >> 52 == 0 { 16_384 } else { random % 17 };
        let name = "abcdefghijklmnopqrstuvwxyz".repeat(3)[random as usize % 16..]
            [..(random >> 8) as usize % 61]
            .to_owned();
        Self {
            id: random,
            name,
            readings: (0..len).map(|at| random.wrapping_mul(at + 1)).collect(),
        }
    }
}

/// A one-to-one scrambling of all 64 bits.
fn scramble(n: u64) -> u64 {
    let n = n.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (n ^ (n >> 32)).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

/// Distinct keys in no order, except that a skewed input has nine rows in ten under one key.
pub struct Input<V> {
    pub rows: u64,
    pub partitions: usize,
    pub is_skewed: bool,
    pub is_partitioned: bool,
    pub value: PhantomData<V>,
}

impl<V: Value> Compute for Input<V> {
    type Row = (u64, V);

    fn num_partitions(&self) -> usize {
        self.partitions
    }

    fn compute(&self, partition: usize, _: &TaskContext) -> Result<Batches<(u64, V)>, BoxError> {
        let (partitions, is_skewed) = (self.partitions as u64, self.is_skewed);
        Ok(Batches::from_rows((partition as u64..self.rows).step_by(self.partitions).map(
            move |n| {
                let distinct =
                    (n.wrapping_mul(0x9E37_79B9_7F4B) % (1 << 48)) * partitions + n % partitions;
                let random = scramble(n + 1);
                (if is_skewed && (random >> 20) % 10 > 0 { 0 } else { distinct }, V::new(random))
            },
        )))
    }

    fn partitioner(&self) -> Option<AnyPartitioner> {
        self.is_partitioned.then(|| AnyPartitioner::new(Modulo(self.partitions)))
    }
}

#[derive(Debug, PartialEq)]
struct Modulo(usize);

impl Partitioning for Modulo {
    fn num_partitions(&self) -> usize {
        self.0
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Partitioner<u64> for Modulo {
    fn partition(&self, key: &u64) -> usize {
        (key % self.0 as u64) as usize
    }
}
