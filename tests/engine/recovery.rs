//! Retries, and real damage to real files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;

use rdd_engine::prelude::*;

use crate::support::{Mode, Setup, TINY, engine_in};
use crate::{Calls, assert_fails, scramble};

pub const DAMAGES: [fn(&Path); 3] = [
    |file| fs::remove_file(file).unwrap(),
    |file| File::options().write(true).open(file).unwrap().set_len(10).unwrap(),
    |file| {
        let mut bytes = fs::read(file).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(file, bytes).unwrap();
    },
];

fn assert_each_once(rdd: &Rdd<u64>, count: u64) {
    let mut seen = vec![0u8; count as usize];
    rdd.collect().unwrap().into_iter().for_each(|n| seen[n as usize] += 1);
    assert!(seen.iter().all(|&times| times == 1));
}

#[test]
fn a_damaged_spill_file_costs_only_its_own_map_outputs() {
    for damage in DAMAGES {
        let (ctx, rows) = (
            Setup { mode: Mode::Disk, memory: TINY, ..Setup::default() }.start(),
            Calls::default(),
        );
        let numbers = rows.on_rows(&ctx.range_in(40, 0..200_000));
        let shuffled = numbers.key_by(|&n| scramble(n)).repartition(3).values();
        assert_each_once(&shuffled, 200_000);
        damage(&ctx.spill_files()[2]);
        assert_each_once(&shuffled, 200_000);
        let recomputed_maps = (rows.count() - 200_000) / 5000;
        assert!((1..=8).contains(&recomputed_maps), "{recomputed_maps}");
    }
}

#[test]
fn a_million_values_survive_a_retry_and_a_loss_between_two_repartitions() {
    let (ctx, calls) = (
        Setup { mode: Mode::Disk, attempts: 2, memory: 8 << 20, ..Setup::default() }.start(),
        Calls::default(),
    );
    let once = ctx.range_in(8, 0..1_000_000).repartition(5);
    let twice = once.inspect(move |_| assert_ne!(calls.add(), 500_000)).repartition(7);
    assert_each_once(&twice, 1_000_000);
    ctx.spill_files().iter().step_by(3).for_each(|file| DAMAGES[0](file));
    assert_each_once(&twice, 1_000_000);
}

#[test]
fn rows_in_a_new_order_each_time_come_out_once_or_not_at_all() {
    let ctx = Setup { mode: Mode::Disk, attempts: 2, ..Setup::default() }.start();
    let calls = Calls::default();
    let jumbled = ctx.range_in(4, 0..20_000).map_partitions(|rows| rows.collect::<HashSet<_>>());
    let shuffled = jumbled.inspect(move |_| assert_ne!(calls.add(), 12_000)).repartition(3);
    assert_each_once(&shuffled, 20_000);
    ctx.spill_files().iter().for_each(|file| DAMAGES[0](file));
    (0..2)
        .for_each(|_| assert_fails(shuffled.count(), &["repartition at", "came out differently"]));
}

#[test]
fn a_damaged_cached_partition_is_computed_again() {
    for damage in DAMAGES {
        let (ctx, rows) = (engine_in(Mode::Memory), Calls::default());
        let cached = rows.on_rows(&ctx.range_in(4, 0..4000)).persist(StorageLevel::Disk);
        assert_each_once(&cached, 4000);
        damage(&ctx.spill_files()[1]);
        assert_each_once(&cached, 4000);
        assert_eq!(rows.count(), 5000);
    }
}

#[test]
fn a_damaged_checkpoint_is_an_error() {
    let ctx = engine_in(Mode::Memory);
    let checkpoint = ctx.range_in(1, 0..4000).persist(StorageLevel::Disk).checkpoint().unwrap();
    DAMAGES[2](&ctx.spill_files()[0]);
    assert_fails(checkpoint.count(), &["the checkpoint of range at", "lost partition 0"]);
}

#[test]
fn a_task_whose_own_overflow_is_lost_runs_again() {
    let ctx = std::sync::Arc::new(Setup { memory: TINY, threads: 1, ..Setup::default() }.start());
    let (rows, damager) = (Calls::default(), ctx.clone());
    let placed = ctx.range_in(1, 0..100_000).map(|n| (scramble(n), n)).partition_by(1).cache();
    placed.count().unwrap();
    let (before, seen) = (ctx.spill_files(), rows.clone());
    let watched = placed.inspect(move |_| {
        if seen.add() == 99_000 {
            let new = damager.spill_files().into_iter().filter(|file| !before.contains(file));
            new.for_each(|file| DAMAGES[0](&file));
        }
    });
    assert_each_once(&watched.repartition_and_sort_within_partitions(1).values(), 100_000);
    assert!(rows.count() >= 200_000);
}

#[test]
fn a_local_iterator_carries_on_after_a_loss() {
    let ctx = Setup { mode: Mode::Disk, memory: TINY, ..Setup::default() }.start();
    let shuffled = ctx.range_in(4, 0..200_000).repartition(1);
    let mut rows = shuffled.to_local_iterator().map(Result::unwrap);
    assert!(rows.by_ref().take(5000).eq(0..5000));
    DAMAGES[0](ctx.spill_files().last().unwrap());
    assert!(rows.eq(5000..200_000));
}
