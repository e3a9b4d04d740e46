//! Random programs on the real engine, with faults from a wrapping backend. `SIMULATION_SEEDS` sets
//! how many.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;

use fastrand::Rng;
use rdd_engine::Error;
use rdd_engine::prelude::*;
use rdd_engine::shuffle::{
    self, Block, BlockReader, BlockStore, BlockWriter, ShuffleBackend, SortShuffle, StoreSpec,
};

use crate::scramble;
use crate::support::{Mode, Setup, TINY, sorted};

/// Decides which calls fail, until it has no faults left.
#[derive(Clone)]
struct Faults(Arc<Mutex<(Rng, usize)>>);

impl Faults {
    fn strikes(&self, one_in: usize) -> Option<usize> {
        let (rng, left) = &mut *self.0.lock().unwrap();
        (*left > 0 && rng.usize(..one_in) == 0).then(|| {
            *left -= 1;
            rng.usize(..)
        })
    }

    fn on_read(&self, one_in: usize, spec: StoreSpec) -> shuffle::Result<()> {
        let Some(pick) = self.strikes(one_in) else { return Ok(()) };
        Err(shuffle::Error::Lost {
            shuffle: spec.shuffle,
            maps: vec![pick % spec.maps],
            cause: "injected".into(),
        })
    }

    fn on_write(&self) -> shuffle::Result<()> {
        let Some(_) = self.strikes(400) else { return Ok(()) };
        Err(shuffle::Error::Scratch {
            folder: "injected".into(),
            source: io::ErrorKind::StorageFull.into(),
        })
    }
}

struct Faulty<T>(T, Faults, StoreSpec);

struct FaultyBackend(SortShuffle, Faults);

impl ShuffleBackend for FaultyBackend {
    fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore> {
        Arc::new(Faulty(self.0.create(spec), self.1.clone(), spec))
    }
}

impl BlockStore for Faulty<Arc<dyn BlockStore>> {
    fn writer(self: Arc<Self>, map: usize) -> shuffle::Result<Box<dyn BlockWriter>> {
        Ok(Box::new(Faulty(self.0.clone().writer(map)?, self.1.clone(), self.2)))
    }

    fn bucket_sizes(&self, buckets: Range<usize>) -> shuffle::Result<Vec<u64>> {
        self.1.on_read(20, self.2).and_then(|()| self.0.bucket_sizes(buckets))
    }

    fn reader(self: Arc<Self>, buckets: Range<usize>) -> shuffle::Result<Box<dyn BlockReader>> {
        Ok(Box::new(Faulty(self.0.clone().reader(buckets)?, self.1.clone(), self.2)))
    }
}

impl BlockWriter for Faulty<Box<dyn BlockWriter>> {
    fn write(&mut self, blocks: &[Block<'_>]) -> shuffle::Result<()> {
        self.1.on_write().and_then(|()| self.0.write(blocks))
    }

    fn commit(self: Box<Self>) -> shuffle::Result<()> {
        self.0.commit().and_then(|()| self.1.on_write())
    }
}

impl BlockReader for Faulty<Box<dyn BlockReader>> {
    fn advance(&mut self) -> shuffle::Result<bool> {
        self.1.on_read(300, self.2).and_then(|()| self.0.advance())
    }

    fn block(&self) -> &[u8] {
        self.0.block()
    }
}

/// An RDD, and its rows as plain code computes them.
type Modelled = (Rdd<(u64, u64)>, Vec<(u64, u64)>);

fn sums(rows: &[(u64, u64)]) -> BTreeMap<u64, u64> {
    let mut sums = BTreeMap::new();
    rows.iter().for_each(|(key, value)| *sums.entry(*key).or_default() ^= value);
    sums
}

fn random_program(ctx: &Context, rng: &mut Rng) -> Vec<Modelled> {
    let (len, keys) =
        (rng.choice([0, 50, 3000, 12_000]).unwrap(), rng.choice([1, 30, 1 << 20]).unwrap());
    let row = move |n| (scramble(n) % keys, n);
    let mut program: Vec<Modelled> =
        vec![(ctx.range_in(rng.usize(1..6), 0..len).map(row), (0..len).map(row).collect())];
    for _ in 0..rng.usize(2..7) {
        let ((a, rows), (b, other)) = (&program[program.len() - 1], rng.choice(&program).unwrap());
        let partitions = rng.usize(1..5);
        let rekey = |(key, value): (u64, u64)| (value % 5000, key ^ value);
        let next = match rng.u8(..7) {
            0 => (a.map(rekey), rows.iter().copied().map(rekey).collect()),
            1 => (a.reduce_by_key_in(partitions, |a, b| a ^ b), sums(rows).into_iter().collect()),
            2 => (a.group_by_key_in(partitions).flat_map_values(|values| values), rows.clone()),
            3 => (a.sort_by_key_in(partitions), rows.clone()),
            4 => {
                let (joined, sums) =
                    (a.join_in(partitions, &b.reduce_by_key(|a, b| a ^ b)), sums(other));
                (
                    joined.map_values(|(v, w)| v + w),
                    rows.iter().filter_map(|(k, v)| Some((*k, v + sums.get(k)?))).collect(),
                )
            }
            5 if rows.len() < 20_000 => (a.union(b), [&rows[..], other].concat()),
            _ => (a.repartition(partitions), rows.clone()),
        };
        let levels = [StorageLevel::Memory, StorageLevel::MemoryAndDisk, StorageLevel::Disk];
        if let Some(level) = levels.get(rng.usize(..9)) {
            next.0.persist(*level);
        }
        program.push(next);
    }
    program
}

/// Returns how many of its two jobs succeeded, and how many faults struck.
fn simulate(seed: u64) -> (usize, usize) {
    let mut rng = Rng::with_seed(seed);
    let planned = rng.usize(..8);
    let faults = Faults(Arc::new(Mutex::new((rng.fork(), planned))));
    let (mode, memory) =
        (rng.choice([Mode::Memory, Mode::Disk, Mode::Rayon]).unwrap(), TINY * rng.usize(1..3));
    let setup = Setup { mode, memory, threads: rng.usize(1..5), ..Setup::default() };
    let page_cache = if seed.is_multiple_of(8) { 0 } else { u64::MAX };
    let ctx = setup.start_wrapping(|backend| {
        Arc::new(FaultyBackend(backend.with_page_cache(page_cache), faults.clone()))
    });
    let program = random_program(&ctx, &mut rng);
    let check = |(rdd, expected): &Modelled| match rdd.collect() {
        Ok(rows) => {
            assert!(sorted(rows) == sorted(expected.clone()), "seed {seed}: wrong rows");
            1
        }
        Err(error @ (Error::Storage { .. } | Error::Lost { .. }))
            if error.to_string().contains("injected") =>
        {
            0
        }
        Err(error) => panic!("seed {seed}: {error}"),
    };
    let (last, any) = (&program[program.len() - 1], rng.choice(&program).unwrap());
    let succeeded = thread::scope(|scope| {
        [last, any].map(|job| scope.spawn(|| check(job))).map(|job| job.join().unwrap())
    });

    let left = std::mem::take(&mut faults.0.lock().unwrap().1);
    assert!(check(last) == 1 || last.0.check().is_err(), "seed {seed}: it fails with no fault");
    (succeeded.iter().sum(), planned - left)
}

#[test]
fn every_job_ends_with_the_right_rows_or_the_injected_error() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let (succeeded, faults) = (0..seeds).map(simulate).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    println!("{succeeded} of {} jobs succeeded, through {faults} faults", 2 * seeds);
    assert!(succeeded > seeds as usize && faults > seeds as usize / 2);
}
