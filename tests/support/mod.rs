//! Engines for tests, wired from public items alone.
#![allow(dead_code, reason = "each test binary uses a part of this")]

mod bytes_executor;
#[path = "../../examples/map_backend/backend.rs"]
pub mod map_backend;
#[path = "../../examples/rayon_executor/executor.rs"]
pub mod rayon_executor;

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rdd_engine::scheduler::DagScheduler;
use rdd_engine::ship::Worker;
use rdd_engine::shuffle::{MemoryBudget, ShuffleBackend, SortShuffle};
use rdd_engine::{Codec, Context, ThreadPool, Workspace};
use tempfile::TempDir;

/// The smallest budget there is. A few thousand rows make operators split and spill under it.
pub const TINY: usize = 1 << 20;

/// Which layers an engine is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Memory,
    /// Every shuffle block goes to disk.
    Disk,
    /// Every task goes through bytes, so closures cannot capture.
    Bytes,
    Rayon,
    MapBackend,
}

pub const MODES: [Mode; 5] = [Mode::Memory, Mode::Disk, Mode::Bytes, Mode::Rayon, Mode::MapBackend];

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub mode: Mode,
    pub threads: usize,
    pub memory: usize,
    pub parallelism: Option<usize>,
    pub codec: Codec,
    pub attempts: usize,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            mode: Mode::Memory,
            threads: 2,
            memory: 64 << 20,
            parallelism: None,
            codec: Codec::Compact,
            attempts: 1,
        }
    }
}

/// A context that checks, when it is dropped, that no job, file or reservation is left.
pub struct Engine {
    ctx: Context,
    pub backend: SortShuffle,
    pub scheduler: DagScheduler,
    scratch: TempDir,
}

impl Setup {
    pub fn start(self) -> Engine {
        self.start_wrapping(|backend| Arc::new(backend))
    }

    /// An engine whose backend is what `wrap` makes of the default one.
    pub fn start_wrapping(
        self,
        wrap: impl FnOnce(SortShuffle) -> Arc<dyn ShuffleBackend>,
    ) -> Engine {
        let scratch = tempfile::tempdir().unwrap();
        let budget = MemoryBudget::new(self.memory, self.threads).unwrap();
        let threads = budget.max_tasks();
        let backend = SortShuffle::new(budget.clone(), &[scratch.path()]).unwrap();
        let used: Arc<dyn ShuffleBackend> = match self.mode {
            Mode::MapBackend => Arc::new(map_backend::MapBackend),
            _ => wrap(backend.clone()),
        };
        let workspace = Workspace::new(used, budget)
            .with_codec(self.codec)
            .with_shuffle_on_disk(self.mode == Mode::Disk);
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let scheduler = match self.mode {
            Mode::Rayon => DagScheduler::new(rayon_executor::RayonExecutor(pool())),
            Mode::Bytes => DagScheduler::new(bytes_executor::BytesExecutor::new(
                Worker::new(workspace.clone()),
                pool(),
            )),
            _ => DagScheduler::new(ThreadPool::new(threads).unwrap()),
        }
        .with_attempts(self.attempts);
        let ctx = Context::new(Arc::new(scheduler.clone()), workspace, self.parallelism);
        Engine { ctx, backend, scheduler, scratch }
    }
}

pub fn engine() -> Engine {
    Setup::default().start()
}

pub fn engine_in(mode: Mode) -> Engine {
    Setup { mode, ..Setup::default() }.start()
}

/// Runs `test` on an engine of each mode.
pub fn in_every_mode(test: impl Fn(&Engine)) {
    for mode in MODES {
        println!("mode: {mode:?}");
        test(&engine_in(mode));
    }
}

pub fn sorted<T: Ord>(mut rows: Vec<T>) -> Vec<T> {
    rows.sort();
    rows
}

/// The spill files in the scratch folders under `parent`, oldest first.
pub fn spill_files(parent: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
    };
    let mut files: Vec<PathBuf> =
        entries(parent).iter().flat_map(|folder| entries(folder)).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "spill"));
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    files
}

impl Engine {
    pub fn spill_files(&self) -> Vec<PathBuf> {
        spill_files(self.scratch.path())
    }

    pub fn assert_holds_nothing(&self) {
        assert_eq!(self.budget().reserved(), 0, "memory is still reserved");
        assert_eq!(self.spill_files(), [] as [PathBuf; 0]);
    }
}

impl Deref for Engine {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.ctx
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(self.scheduler.is_idle(), "the scheduler still has work");
            self.assert_holds_nothing();
        }
    }
}
