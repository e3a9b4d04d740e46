use std::path::PathBuf;
use std::sync::Arc;
use std::thread::available_parallelism;

use rdd_api::{Codec, Context, Result, Setting, StorageError, Workspace};
use rdd_report::Observers;
use rdd_scheduler::{DagScheduler, Listener};
use rdd_shuffle::{MemoryBudget, SortShuffle};

use crate::{ThreadPool, settings};

/// Starts a [`Context`] that runs on this machine.
///
/// Every setting is optional. One that is not given here comes from its environment variable, or
/// else from its default.
#[derive(Clone, Debug, Default)]
#[must_use = "an engine does nothing until it is started"]
pub struct LocalEngine {
    threads: Option<usize>,
    memory: Option<usize>,
    spill_dirs: Option<Vec<PathBuf>>,
    scratch_limit: Option<u64>,
    shuffle_on_disk: Option<bool>,
    codec: Option<Codec>,
    default_parallelism: Option<usize>,
    attempts: Option<usize>,
    observers: Observers,
}

impl LocalEngine {
    /// An engine with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many tasks run at once (`RDD_THREADS`), or fewer if the budget cannot give each 512 KiB.
    /// The default is the number of cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The memory budget in bytes (`RDD_MEMORY`, such as `256MiB`). The default is half of what the
    /// process may use, container limits included.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Adds a folder for spill files (`RDD_SPILL_DIR`, one folder or a list). Several are used in
    /// turn. The default is `TMPDIR`, else `/var/tmp` on Linux, else the system's temporary folder.
    pub fn spill_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill_dirs.get_or_insert_default().push(folder.into());
        self
    }

    /// The most bytes that spill files may take (`RDD_SCRATCH_LIMIT`). The default is no limit.
    pub fn scratch_limit(self, bytes: u64) -> Self {
        Self { scratch_limit: Some(bytes), ..self }
    }

    /// Sends every shuffle block to disk (`RDD_SHUFFLE=disk`), not only those that do not fit.
    pub fn shuffle_on_disk(self, on_disk: bool) -> Self {
        Self { shuffle_on_disk: Some(on_disk), ..self }
    }

    /// How rows are encoded (`RDD_CODEC`, `compact` or `self-describing`).
    pub fn codec(self, codec: Codec) -> Self {
        Self { codec: Some(codec), ..self }
    }

    /// Spark's `spark.default.parallelism` (`RDD_PARALLELISM`): the partition count of sources and
    /// shuffles that are given none. By default, sources have one for each thread, and a shuffle
    /// has as many as its largest input.
    pub fn default_parallelism(self, partitions: usize) -> Self {
        Self { default_parallelism: Some(partitions), ..self }
    }

    /// How often in all a task is run if its closure fails (`RDD_ATTEMPTS`). The default is once.
    pub fn attempts(self, attempts: usize) -> Self {
        Self { attempts: Some(attempts), ..self }
    }

    /// Whether a job that lasts over a second shows progress bars, if stderr is a terminal
    /// (`RDD_PROGRESS`, `on` or `off`). By default it does.
    pub fn progress(self, is_shown: bool) -> Self {
        Self { observers: self.observers.progress(is_shown), ..self }
    }

    /// Writes an HTML report of all jobs to `path` (`RDD_REPORT`). It is complete after each action.
    pub fn report(self, path: impl Into<PathBuf>) -> Self {
        Self { observers: self.observers.report(path), ..self }
    }

    /// Adds a listener for the scheduler's [events](rdd_scheduler::Event).
    pub fn listener(self, listener: impl Listener) -> Self {
        Self { observers: self.observers.listener(listener), ..self }
    }

    /// Checks the settings and starts the threads.
    pub fn start(self) -> Result<Context> {
        let threads = settings::count(self.threads, ["threads", "RDD_THREADS"])?;
        let parallelism =
            settings::count(self.default_parallelism, ["default_parallelism", "RDD_PARALLELISM"])?;
        let attempts = settings::count(self.attempts, ["attempts", "RDD_ATTEMPTS"])?;
        let memory = Setting::read(self.memory, ["memory", "RDD_MEMORY"], settings::parse_size)?;
        let folders = Setting::read(
            self.spill_dirs,
            ["spill_dir", "RDD_SPILL_DIR"],
            settings::parse_folders,
        )?;
        let limit = Setting::read(
            self.scratch_limit,
            ["scratch_limit", "RDD_SCRATCH_LIMIT"],
            settings::parse_size,
        )?;
        let on_disk = Setting::read(
            self.shuffle_on_disk,
            ["shuffle_on_disk", "RDD_SHUFFLE"],
            settings::parse_on_disk,
        )?;
        let codec = Setting::read(self.codec, ["codec", "RDD_CODEC"], settings::parse_codec)?;

        let thread_count =
            threads.value.unwrap_or_else(|| available_parallelism().map_or(1, usize::from));
        let bytes = memory.value.or_else(settings::default_memory);
        let bytes = bytes
            .ok_or_else(|| memory.bad("it is needed, as the system does not tell its size"))?;
        let budget = MemoryBudget::new(bytes, thread_count).map_err(|error| memory.bad(error))?;
        let backend =
            start_backend(&budget, folders.value.as_deref()).map_err(|error| folders.bad(error))?;
        let backend = backend.with_scratch_limit(limit.value.unwrap_or(u64::MAX));
        let pool = ThreadPool::new(budget.max_tasks()).map_err(|error| threads.bad(error))?;

        let scheduler = DagScheduler::new(pool).with_attempts(attempts.value.unwrap_or(1));
        self.observers.attach(&scheduler)?;
        let workspace = Workspace::new(Arc::new(backend), budget)
            .with_codec(codec.value.unwrap_or_default())
            .with_shuffle_on_disk(on_disk.value.unwrap_or(false));
        Ok(Context::new(Arc::new(scheduler), workspace, parallelism.value))
    }
}

/// A backend on the user's folders, or else on the first default one that can be written to.
fn start_backend(
    budget: &MemoryBudget,
    folders: Option<&[PathBuf]>,
) -> Result<SortShuffle, StorageError> {
    let start = |folders: &[PathBuf]| SortShuffle::new(budget.clone(), folders);
    folders.map(start).unwrap_or_else(|| {
        let defaults = settings::default_spill_folders();
        start(&defaults[..1]).or_else(|_| start(&defaults[defaults.len() - 1..]))
    })
}
