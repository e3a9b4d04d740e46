//! Jobs on real Dask clusters. `scripts/test` installs Dask for them.
#![cfg(feature = "dask")]

mod cleanup;
mod cluster;
mod errors;
mod faults;
mod jobs;
mod tls;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rdd_engine::prelude::*;

#[track_caller]
fn assert_fails<T>(result: rdd_engine::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}

/// True for the first process that asks.
fn is_first(mark: &Path) -> bool {
    File::create_new(mark).is_ok()
}

fn signal(name: &str, pid: u32) {
    let sent = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    assert!(sent.unwrap().success());
}

fn is_running(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

/// The process that computes each of `partitions` partitions.
fn process_ids(ctx: &Context, partitions: usize) -> Vec<u32> {
    ctx.range_in(partitions, 0..partitions as u64).map(|_| std::process::id()).collect().unwrap()
}

/// A Python that the shell starts as `command`, where `$PYTHON` is the usual one.
fn python_as(folder: &Path, command: &str) -> PathBuf {
    let (path, python) = (folder.join("python"), cluster::python());
    let script = format!("#!/bin/sh\nPYTHON='{}'\n{command} \"$@\"\n", python.display());
    // A file that this process had open for writing could be busy in another test's fork.
    let mut write = Command::new("sh");
    assert!(
        write
            .args(["-c", "printf %s \"$1\" > \"$0\""])
            .arg(&path)
            .arg(script)
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
    path
}

/// Scatters numbers, so that they neither compress nor arrive in order.
fn scramble(n: u64) -> u64 {
    n.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}
