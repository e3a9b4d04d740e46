//! Scratch space under real limits, in processes of their own.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rdd_engine::prelude::*;

use crate::support::{Mode, Setup, TINY, spill_files};
use crate::{assert_fails, child, scramble};

#[test]
fn thousands_of_spills_need_few_open_files() {
    if !child::is_child() {
        return drop(child::output(&mut child::command("ulimit -n 256")));
    }
    let ctx = Setup { mode: Mode::Disk, memory: TINY, ..Setup::default() }.start();
    let rows = ctx.range_in(3, 0..250_000).map(|n| (scramble(n), "x".repeat(500)));
    assert!(rows.repartition_and_sort_within_partitions(1).keys().collect().unwrap().is_sorted());
    assert!(ctx.backend.scratch_usage().files_written > 2000);
}

#[test]
fn a_write_that_the_system_refuses_names_the_folder_and_the_context_goes_on() {
    if !child::is_child() {
        return drop(child::output(&mut child::command("trap '' XFSZ; ulimit -f 64")));
    }
    let ctx = Setup { mode: Mode::Disk, ..Setup::default() }.start();
    let large = ctx.range(0..200_000).map(scramble).repartition(2);
    assert_fails(large.count(), &["scratch folder", "rdd-scratch-", "File too large"]);
    ctx.assert_holds_nothing();
    assert_eq!(ctx.range(0..10).repartition(2).count().unwrap(), 10);
}

#[test]
fn a_spill_limit_fails_the_job_and_a_dropped_context_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let ctx = LocalEngine::new()
        .memory(TINY)
        .spill_dir(folder.path())
        .spill_limit(200_000)
        .start()
        .unwrap();
    let large = ctx.range(0..200_000).map(scramble).repartition(2);
    assert_fails(large.count(), &[folder.path().to_str().unwrap(), "RDD_SPILL_LIMIT"]);
    assert_eq!((spill_files(folder.path()).len(), ctx.budget().reserved()), (0, 0));
    assert_eq!(ctx.range(0..10).repartition(2).count().unwrap(), 10);
    drop((ctx, large));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_next_start_removes_a_killed_processes_folder_and_never_a_live_ones() {
    if child::is_child() {
        let shuffled = LocalEngine::new().start().unwrap().range(0..100).repartition(2);
        eprintln!("{}", shuffled.count().unwrap());
        return drop(std::io::stdin().lines().next());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = child::command("");
    command.env("RDD_SPILL_DIR", folder.path()).env("RDD_SHUFFLE", "disk");
    let mut other =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(other.stderr.take().unwrap()).lines().next().unwrap().unwrap(),
        "100"
    );

    let start_and_stop = || drop(LocalEngine::new().spill_dir(folder.path()).start().unwrap());
    start_and_stop();
    assert_eq!(spill_files(folder.path()).len(), 1);
    other.kill().unwrap();
    other.wait().unwrap();
    assert_eq!(spill_files(folder.path()).len(), 1);
    start_and_stop();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
