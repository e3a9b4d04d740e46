//! What is missing is named, and nothing hangs.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::parent_id;
use std::time::Duration;

use rdd_engine::dask::DaskEngine;
use rdd_engine::prelude::*;
use serde_json::json;

use crate::cluster::{Cluster, engine_at, python, this_test};
use crate::{assert_fails, python_as, signal};

/// The address of a port of this test's that never speaks.
fn silent_port() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    (listener, address)
}

#[test]
fn no_python_or_no_dask() {
    let (folder, (_port, address)) = (tempfile::tempdir().unwrap(), silent_port());
    let missing = engine_at(&address).python(folder.path().join("absent")).start();
    assert_fails(missing, &["cannot run", "absent", "pip install distributed", "RDD_PYTHON"]);
    let bare =
        engine_at(&address).python(python_as(folder.path(), "exec \"$PYTHON\" -I -S")).start();
    assert_fails(bare, &["No module named", "-m pip install distributed"]);
}

#[test]
fn bad_settings() {
    let (_port, address) = silent_port();
    assert_fails(engine_at(" ").start(), &["bad setting scheduler"]);
    assert_fails(engine_at(&address).memory(1000).start(), &["bad setting memory", "1MiB"]);
    assert_fails(engine_at(&address).timeout(Duration::ZERO).start(), &["bad setting timeout"]);
    assert_fails(engine_at(&address).min_workers(0).start(), &["bad setting min_workers"]);
}

#[test]
fn a_scheduler_that_does_not_answer() {
    let (_port, address) = silent_port();
    let started = engine_at(&address).timeout(Duration::from_millis(300)).start();
    assert_fails(started, &["cannot connect to the Dask scheduler at", &address]);
}

#[test]
fn no_workers_at_the_start_or_none_left() {
    let mut cluster = Cluster::with_workers(0);
    let engine = cluster.engine().timeout(Duration::from_secs(5));
    assert_fails(engine.clone().start(), &["has no workers", "dask worker tcp://127.0.0.1:"]);
    cluster.add_worker(json!({}));
    let ctx = engine.start().unwrap();
    assert_fails(
        ctx.range(0..1).for_each(|_| signal("KILL", parent_id())).and(ctx.range(0..1).count()),
        &["has no workers"],
    );
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_binary_that_a_worker_cannot_run() {
    let mut cluster = Cluster::with_workers(0);
    fs::write(cluster.shared("libgcc_s.so.1"), "not a library").unwrap();
    cluster.add_worker(json!({ "env": { "LD_LIBRARY_PATH": cluster.shared("") } }));
    let parts = ["worker tcp://127.0.0.1:", "cannot run this program", "libgcc_s.so.1"];
    assert_fails(cluster.engine().start(), &parts);
}

#[test]
fn a_program_that_forgets_to_become_a_worker() {
    const SCHEDULER: &str = "RDD_TEST_FORGETFUL";
    let forgetful =
        |address| DaskEngine::new(address).python(python()).worker_arguments(this_test());
    if let Ok(address) = std::env::var(SCHEDULER) {
        return drop(forgetful(address).start());
    }
    let mut cluster = Cluster::with_workers(0);
    cluster.add_worker(json!({ "env": { SCHEDULER: cluster.address } }));
    let parts = ["has reached `DaskEngine::start`", "serve_if_worker()` at the top of `main`"];
    assert_fails(forgetful(cluster.address.clone()).start(), &parts);
}

#[test]
fn jobs_that_cannot_run_leave_the_context_working() {
    let cluster = Cluster::with_workers(1);
    let (ctx, limit) = (cluster.engine().start().unwrap(), 5);
    let (capturing, line) = (ctx.range(0..9).filter(move |n| *n > limit), line!());
    assert_fails(
        capturing.count(),
        &[&format!("filter at {}:{line}", file!()), "rdd.with(limit, "],
    );

    let input = cluster.shared("input.txt");
    fs::write(&input, "a\nb\n").unwrap();
    let lines = ctx.text_file(&input);
    assert_eq!(lines.collect().unwrap(), ["a", "b"]);
    fs::remove_file(&input).unwrap();
    assert_fails(lines.count(), &["input.txt", "under the same path"]);

    let only_on_the_driver = ctx.range(0..9).with(std::process::id(), |rdd, driver| {
        if std::process::id() != driver {
            std::panic::resume_unwind(Box::new("planned"));
        }
        rdd.clone()
    });
    assert_fails(only_on_the_driver.count(), &["a worker panicked as it rebuilt a stage"]);
    assert_eq!(ctx.range(0..9).count().unwrap(), 9);
}
