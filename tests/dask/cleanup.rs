//! Nothing stays on a worker once the driver has let go of it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, thread};

use rdd_engine::prelude::*;

use crate::cluster::{Cluster, engine_at, eventually, this_test};
use crate::{is_running, process_ids, scramble};

#[test]
fn rows_go_with_their_rdds_and_processes_with_their_context() {
    let cluster = Cluster::with_workers(2);
    let ctx = cluster.engine().shuffle_on_disk(true).start().unwrap();
    let rows = || ctx.range_in(4, 0..10_000).map(scramble);
    let assert_frees = |rdd: Rdd<u64>, free: fn(Rdd<u64>) -> Option<Rdd<u64>>| {
        assert_eq!(rdd.count().unwrap(), 10_000);
        assert!(!cluster.spill_files().is_empty());
        let kept = free(rdd);
        eventually("the files are gone", || cluster.spill_files().is_empty());
        assert!(kept.is_none_or(|kept| kept.count().unwrap() == 10_000));
        eventually("any new files are gone", || cluster.spill_files().is_empty());
    };
    assert_frees(rows().repartition(3), |_| None);
    assert_frees(rows().repartition(3), |rdd| {
        Some(rdd).inspect(|it| it.clean_shuffle_dependencies())
    });
    let cached = || {
        let rdd = rows();
        rdd.persist(StorageLevel::Disk)
    };
    assert_frees(cached(), |_| None);
    assert_frees(cached(), |rdd| Some(rdd.unpersist()));
    assert_frees(rows().with((), |rdd, ()| rdd.map(scramble).persist(StorageLevel::Disk)), |_| {
        None
    });

    let pids = process_ids(&ctx, 2);
    assert!(pids.iter().all(|&pid| is_running(pid)) && !cluster.files().is_empty());
    drop(ctx);
    eventually("all is gone", || {
        cluster.files().is_empty() && !pids.iter().any(|&pid| is_running(pid))
    });
}

const DRIVER_OF: &str = "RDD_TEST_DRIVER_OF";

/// Leaves files on the workers, prints their processes, and starts a job that never ends.
fn drive(address: &str) {
    let ctx = engine_at(address).shuffle_on_disk(true).start().unwrap();
    let shuffled = ctx.range(0..10_000).repartition(2);
    assert_eq!(shuffled.count().unwrap(), 10_000);
    process_ids(&ctx, 2).iter().for_each(|pid| println!("\nworker {pid}"));
    shuffled.for_each(|_| thread::park()).unwrap();
}

#[test]
fn a_killed_driver_leaves_nothing() {
    if let Ok(address) = env::var(DRIVER_OF) {
        return drive(&address);
    }
    let cluster = Cluster::with_workers(2);
    let mut driver = Command::new(env::current_exe().unwrap());
    let driver = driver.args(this_test()).env(DRIVER_OF, &cluster.address).stdout(Stdio::piped());
    let mut driver = driver.spawn().unwrap();
    let lines = BufReader::new(driver.stdout.take().unwrap()).lines();
    let pids = lines.filter_map(|line| line.unwrap().strip_prefix("worker ")?.parse().ok());
    let pids: Vec<u32> = pids.take(2).collect();
    assert!(pids.len() == 2 && !cluster.spill_files().is_empty());
    driver.kill().unwrap();
    driver.wait().unwrap();
    eventually("all is gone", || {
        cluster.files().is_empty() && !pids.iter().any(|&pid| is_running(pid))
    });
}
