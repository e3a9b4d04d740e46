//! Workers that die, fall silent, dawdle or lose files.

use std::fs;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{process, thread};

use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cluster::{Cluster, eventually};
use crate::{assert_fails, is_first, process_ids, scramble, signal};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Fault {
    None,
    KillWorker,
    FreezeWorker,
    KillProcess,
    Dawdle,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Side {
    Map,
    Reduce,
}

/// Strikes once, in a late task, when its worker holds cached rows and map outputs.
#[derive(Clone, Serialize, Deserialize)]
struct Plan {
    fault: Fault,
    side: Side,
    mark: PathBuf,
}

impl Plan {
    fn strike(&self, side: Side) {
        if self.fault == Fault::None || side != self.side || !is_first(&self.mark) {
            return;
        }
        match self.fault {
            Fault::KillWorker => signal("KILL", parent_id()),
            Fault::FreezeWorker => signal("STOP", parent_id()),
            Fault::KillProcess => signal("KILL", process::id()),
            Fault::None | Fault::Dawdle => {}
        }
        // The job must end without this attempt, which ends with its process.
        loop {
            thread::park();
        }
    }
}

/// The saved files, and the rows that the cached, the map and the reduce side have counted.
fn run(ctx: &Context, plan: Plan, output: &Path) -> (Vec<(PathBuf, Vec<u8>)>, [u64; 3]) {
    let counts = [(); 3].map(|()| ctx.accumulator(0));
    let source = ctx.range_in(12, 0..60_000);
    let cached =
        source.with(counts[0].clone(), |rdd, count| rdd.inspect(move |_| count.add(1))).cache();
    assert_eq!(cached.count().unwrap(), 60_000);
    let pairs = cached.with((plan.clone(), counts[1].clone()), |rdd, (plan, count)| {
        rdd.map(move |n| {
            if n == 57_000 {
                plan.strike(Side::Map);
            }
            count.add(1);
            (scramble(n) % 9000, n)
        })
    });
    let groups = pairs.repartition(5).group_by_key_in(8);
    let lines = groups.with((plan, counts[2].clone()), |rdd, (plan, count)| {
        rdd.map(move |(key, values)| {
            if key == scramble(1) % 9000 {
                plan.strike(Side::Reduce);
            }
            count.add(1);
            format!("{key} {values:?}")
        })
    });
    lines.save_as_text_file(output).unwrap();
    // The lost worker's cached rows are needed again, whichever side was struck.
    assert_eq!(cached.count().unwrap(), 60_000);
    let entries = fs::read_dir(output).unwrap().map(|entry| entry.unwrap());
    let mut files: Vec<_> =
        entries.map(|file| (file.file_name().into(), fs::read(file.path()).unwrap())).collect();
    files.sort();
    (files, counts.map(|count| count.value()))
}

fn assert_changes_nothing(cluster: &Cluster, ctx: &Context, faults: &[(Fault, Side)]) {
    let plan =
        |fault, side, number| Plan { fault, side, mark: cluster.shared(&format!("mark-{number}")) };
    let expected = run(ctx, plan(Fault::None, Side::Map, 0), &cluster.shared("expected"));
    assert_eq!((expected.0.len(), &expected.1[..2]), (9, &[60_000; 2][..]));
    for (number, &(fault, side)) in faults.iter().enumerate() {
        let plan = plan(fault, side, number);
        let (files, counts) = run(ctx, plan.clone(), &cluster.shared(&format!("output-{number}")));
        assert!(plan.mark.exists(), "the fault never struck");
        assert_eq!(counts, expected.1);
        assert!(files == expected.0, "the saved files differ");
    }
}

#[test]
fn workers_killed_on_either_side_of_a_shuffle_change_nothing() {
    let cluster = Cluster::with_workers(3);
    let ctx = cluster.engine().shuffle_on_disk(true).start().unwrap();
    let faults = [(Fault::KillWorker, Side::Map), (Fault::KillWorker, Side::Reduce)];
    assert_changes_nothing(&cluster, &ctx, &faults);
    assert_eq!(ctx.default_parallelism(), 1);
    drop(ctx);
    eventually("the killed workers' files are gone too", || cluster.files().is_empty());
}

#[test]
fn a_killed_process_is_started_again() {
    let cluster = Cluster::with_workers(1);
    let ctx = cluster.engine().start().unwrap();
    let before = process_ids(&ctx, 1);
    assert_changes_nothing(&cluster, &ctx, &[(Fault::KillProcess, Side::Reduce)]);
    assert_ne!(process_ids(&ctx, 1), before);

    let kept = ctx.range(0..9).checkpoint().unwrap();
    assert_fails(
        kept.for_each(|_| signal("KILL", process::id())),
        &["checkpoint", "lost partition"],
    );
    let killing = ctx.range(0..1).for_each(|_| signal("KILL", process::id()));
    assert_fails(killing, &["it may be killing them"]);
}

#[test]
fn a_silent_worker_is_given_up_and_comes_back() {
    let cluster = Cluster::with_workers(2);
    let ctx = cluster.engine().timeout(Duration::from_secs(10)).min_workers(2).start().unwrap();
    assert_changes_nothing(&cluster, &ctx, &[(Fault::FreezeWorker, Side::Reduce)]);
    assert_eq!(ctx.default_parallelism(), 1);
    cluster.workers.iter().for_each(|&worker| signal("CONT", worker));
    eventually("the worker is back", || ctx.default_parallelism() == 2);
}

#[test]
fn a_straggler_is_started_again_and_one_attempt_counts() {
    let cluster = Cluster::with_workers(3);
    let soon = Duration::from_millis(100);
    let ctx = cluster.engine().straggler_wait(Some(soon)).locality_wait(soon).start().unwrap();
    assert_changes_nothing(
        &cluster,
        &ctx,
        &[(Fault::Dawdle, Side::Map), (Fault::Dawdle, Side::Reduce)],
    );
}

#[test]
fn damaged_files_on_a_worker_are_made_again() {
    let cluster = Cluster::with_workers(2);
    let ctx = cluster.engine().shuffle_on_disk(true).start().unwrap();
    let shuffled = ctx.range_in(6, 0..50_000).map(scramble).repartition(3);
    let cached = ctx.range_in(4, 0..50_000).map(scramble).persist(StorageLevel::Disk);
    let expected = (shuffled.collect().unwrap(), cached.collect().unwrap());
    let files = cluster.spill_files();
    assert!(files.len() >= 6, "{files:?}");
    files.iter().for_each(|file| fs::write(file, "damaged").unwrap());
    assert!((shuffled.collect().unwrap(), cached.coalesce(2).collect().unwrap()) == expected);
}
