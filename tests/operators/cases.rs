//! Seeded inputs: every edge case in every mode, and large ones under the smallest budget.

use fastrand::Rng;
use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::model::{IDENTITY, Row};
use crate::support::{Engine, MODES, Mode, Setup, TINY, sorted};

/// Enough rows to outgrow [`TINY`].
const MANY_ROWS: usize = 24_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    NoPartitions,
    NoRows,
    OneRow,
    EqualKeys,
    FewRows,
    ManyKeys,
    /// Half of the first input's rows have one key.
    HotKey,
}

const SMALL_SHAPES: [Shape; 5] =
    [Shape::NoPartitions, Shape::NoRows, Shape::OneRow, Shape::EqualKeys, Shape::FewRows];

pub struct Case {
    pub ctx: Engine,
    pub rng: Rng,
    mode: Mode,
    shape: Shape,
}

/// An RDD, and the rows that it holds.
pub struct Input {
    pub rdd: Rdd<Row>,
    pub parts: Vec<Vec<Row>>,
    pub rows: Vec<Row>,
}

impl Case {
    /// The input that has this case's shape.
    pub fn input(&mut self) -> Input {
        self.input_of(self.shape)
    }

    /// A further input, with no hot key, so that a join stays small.
    pub fn other_input(&mut self) -> Input {
        match self.shape {
            Shape::ManyKeys | Shape::HotKey => self.input_of(Shape::ManyKeys),
            shape if self.rng.bool() => self.input_of(shape),
            _ => self.small_input(),
        }
    }

    pub fn small_input(&mut self) -> Input {
        let shape = SMALL_SHAPES[self.rng.usize(..SMALL_SHAPES.len())];
        self.input_of(shape)
    }

    /// A count for an `_in` operator.
    pub fn partitions(&mut self) -> usize {
        self.rng.usize(1..6)
    }

    fn input_of(&mut self, shape: Shape) -> Input {
        if shape == Shape::NoPartitions {
            return Input { rdd: self.ctx.empty(), parts: Vec::new(), rows: Vec::new() };
        }
        let rows = self.rows(shape);
        let mut cuts: Vec<usize> =
            (1..self.partitions()).map(|_| self.rng.usize(..=rows.len())).collect();
        cuts.extend([0, rows.len()]);
        let mut parts: Vec<_> =
            sorted(cuts).windows(2).map(|cut| rows[cut[0]..cut[1]].to_vec()).collect();
        let mut rdd = self.ctx.parallelize_in(parts.len(), parts.clone()).flat_map(|part| part);
        // With a partitioner, by-key operators take their narrow paths.
        if self.rng.u8(..3) == 0 {
            rdd = rdd.partition_by(self.rng.usize(2..4));
            parts = rdd.glom().collect().unwrap();
        }
        Input { rdd, rows: parts.concat(), parts }
    }

    fn rows(&mut self, shape: Shape) -> Vec<Row> {
        let rng = &mut self.rng;
        let (count, keys) = match shape {
            Shape::NoPartitions | Shape::NoRows => (0, 1),
            Shape::OneRow => (1, 1),
            Shape::EqualKeys => (rng.usize(2..30), 1),
            Shape::FewRows => (rng.usize(2..100), rng.u64(2..30)),
            Shape::ManyKeys | Shape::HotKey => (MANY_ROWS, MANY_ROWS as u64),
        };
        let row = |_| {
            let key = if shape == Shape::HotKey && rng.bool() { 7 } else { rng.u64(..keys) };
            // Some values repeat, so that whole rows do.
            let value = if rng.u8(..4) == 0 { rng.u64(..2) } else { rng.u64(..) };
            (key, value | IDENTITY)
        };
        (0..count).map(row).collect()
    }
}

pub fn for_each_case(test: impl Fn(&mut Case) -> Result<()>) {
    let seed = std::env::var("OPERATOR_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let small = MODES.into_iter().flat_map(|mode| SMALL_SHAPES.map(|shape| (mode, shape)));
    let mut modes = MODES;
    rng.shuffle(&mut modes);
    let large = modes.into_iter().zip([Shape::ManyKeys, Shape::HotKey].into_iter().cycle());
    for (mode, shape) in small.chain(large) {
        let (threads, parallelism) = (rng.usize(1..5), rng.bool().then(|| rng.usize(1..6)));
        let codec = if rng.u8(..3) == 0 { Codec::SelfDescribing } else { Codec::Compact };
        let setup = Setup { mode, threads, parallelism, codec, memory: TINY, ..Setup::default() };
        println!("seed {seed}, {shape:?}, {setup:?}");
        test(&mut Case { ctx: setup.start(), rng: rng.fork(), mode, shape }).unwrap();
    }
}

/// [`for_each_case`], checking that the large cases did not fit in memory.
pub fn for_each_case_with_spills(test: impl Fn(&mut Case) -> Result<()>) {
    for_each_case(|case| {
        test(case)?;
        if !SMALL_SHAPES.contains(&case.shape) && case.mode != Mode::MapBackend {
            assert!(case.ctx.backend.scratch_usage().files_written > 0, "nothing spilled");
        }
        Ok(())
    });
}
