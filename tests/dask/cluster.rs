//! A real Dask cluster for one test.
#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rdd_engine::dask::{DaskEngine, serve_if_worker};
use serde_json::{Value, json};
use tempfile::TempDir;

/// What takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Cluster {
    pub address: String,
    /// The process id of each Dask worker.
    pub workers: Vec<u32>,
    launcher: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

/// `RDD_PYTHON`, or else the one that `scripts/test` installs.
pub fn python() -> PathBuf {
    env::var_os("RDD_PYTHON")
        .map_or(concat!(env!("CARGO_MANIFEST_DIR"), "/.venv/bin/python").into(), PathBuf::from)
}

/// The command line that runs the current test again.
pub fn this_test() -> [String; 3] {
    ["--exact", "--nocapture", thread::current().name().unwrap()].map(String::from)
}

/// Workers run the current test, which becomes a worker when it first asks for a cluster.
pub fn engine_at(address: &str) -> DaskEngine {
    serve_if_worker();
    DaskEngine::new(address).python(python()).worker_arguments(this_test()).timeout(PATIENCE)
}

impl Cluster {
    pub fn with_workers(count: usize) -> Self {
        Self::secured(count, &[])
    }

    /// `pem` is nothing, or a certificate that is its own authority and its key.
    pub fn secured(workers: usize, pem: &[PathBuf]) -> Self {
        serve_if_worker();
        let folder = tempfile::tempdir().unwrap();
        let mut launcher = Command::new(python())
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dask/cluster.py"))
            .arg(folder.path())
            .args(pem)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("these tests need Dask: run scripts/test, or set RDD_PYTHON");
        let replies = BufReader::new(launcher.stdout.take().unwrap());
        let mut cluster =
            Self { address: String::new(), workers: vec![], launcher, replies, folder };
        cluster.address = cluster.reply();
        (0..workers).for_each(|_| cluster.add_worker(json!({})));
        cluster
    }

    /// `options` are those of Dask's `Worker`, and `env`.
    pub fn add_worker(&mut self, options: Value) {
        writeln!(self.launcher.stdin.as_ref().unwrap(), "{options}").unwrap();
        let pid = self.reply().parse().unwrap();
        self.workers.push(pid);
    }

    /// It makes no second attempts unless it is told to, so a slow machine changes nothing.
    pub fn engine(&self) -> DaskEngine {
        engine_at(&self.address).straggler_wait(None).locality_wait(PATIENCE)
    }

    /// A path that the driver and all workers see.
    pub fn shared(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The files that drivers have on the workers.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        list(self.folder.path(), &mut files);
        let is_ours = |file: &PathBuf| {
            let inside = file.strip_prefix(self.folder.path()).unwrap();
            inside.iter().any(|name| name.to_string_lossy().starts_with("rdd-"))
        };
        files.into_iter().filter(is_ours).collect()
    }

    pub fn spill_files(&self) -> Vec<PathBuf> {
        let is_spill = |file: &PathBuf| file.extension().is_some_and(|it| it == "spill");
        self.files().into_iter().filter(is_spill).collect()
    }

    fn reply(&mut self) -> String {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "the cluster did not start: run scripts/test, or set RDD_PYTHON");
        line.trim().into()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.launcher.wait();
    }
}

fn list(folder: &Path, paths: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        paths.push(entry.path());
        list(&entry.path(), paths);
    }
}

/// Waits for what another process does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
