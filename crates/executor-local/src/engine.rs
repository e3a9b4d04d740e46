use std::path::PathBuf;
use std::sync::Arc;
use std::thread::available_parallelism;

use rdd_api::settings::{Given, Setting};
use rdd_api::{Codec, Context, Result, StorageError, Workspace};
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
    spill_dirs: Option<Vec<PathBuf>>,
    common: Given,
    observers: Observers,
}

impl LocalEngine {
    /// An engine with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many tasks run at once (`RDD_THREADS`), or fewer if the budget is small: more than
    /// four need 16 MiB each. The default is the number of cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The memory budget in bytes (`RDD_MEMORY`, such as `256MiB`). The default is half of what the
    /// process may use, container limits included.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.common.memory = Some(bytes);
        self
    }

    /// Adds a folder for spill files (`RDD_SPILL_DIR`, one folder or a list). Several are used in
    /// turn. The default is `TMPDIR`, else `/var/tmp` on Linux, else the system's temporary folder.
    pub fn spill_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill_dirs.get_or_insert_default().push(folder.into());
        self
    }

    /// The most bytes that spill files may take (`RDD_SPILL_LIMIT`). The default is no limit.
    pub fn spill_limit(mut self, bytes: u64) -> Self {
        self.common.spill_limit = Some(bytes);
        self
    }

    /// Sends every shuffle block to disk (`RDD_SHUFFLE=disk`), not only those that do not fit.
    pub fn shuffle_on_disk(mut self, on_disk: bool) -> Self {
        self.common.shuffle_on_disk = Some(on_disk);
        self
    }

    /// How rows are encoded (`RDD_CODEC`, `compact` or `self-describing`).
    pub fn codec(mut self, codec: Codec) -> Self {
        self.common.codec = Some(codec);
        self
    }

    /// Spark's `spark.default.parallelism` (`RDD_PARALLELISM`): the partition count of sources and
    /// shuffles that are given none. By default, sources have one for each thread, and a shuffle
    /// has as many as its largest input.
    pub fn default_parallelism(mut self, partitions: usize) -> Self {
        self.common.default_parallelism = Some(partitions);
        self
    }

    /// How often in all a task is run if its closure fails (`RDD_ATTEMPTS`). The default is once.
    pub fn attempts(mut self, attempts: usize) -> Self {
        self.common.attempts = Some(attempts);
        self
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
        let common = self.common.resolve()?;
        let memory = &common.memory;
        let threads = Setting::count(self.threads, ["threads", "RDD_THREADS"])?;
        let folders = ["spill_dir", "RDD_SPILL_DIR"];
        let folders = Setting::read(self.spill_dirs, folders, settings::parse_folders)?;

        let thread_count =
            threads.value.unwrap_or_else(|| available_parallelism().map_or(1, usize::from));
        let bytes = memory.value.or_else(settings::default_memory);
        let bytes = bytes
            .ok_or_else(|| memory.error("it is needed, as the system does not tell its size"))?;
        let budget = MemoryBudget::new(bytes, thread_count).map_err(|error| memory.error(error))?;
        let backend = start_backend(&budget, folders.value.as_deref())
            .map_err(|error| folders.error(error))?;
        let backend = backend.with_spill_limit(common.spill_limit);
        let pool = ThreadPool::new(budget.max_tasks()).map_err(|error| threads.error(error))?;

        let scheduler = DagScheduler::new(pool).with_attempts(common.attempts);
        self.observers.attach(&scheduler)?;
        let workspace = Workspace::new(Arc::new(backend), budget)
            .with_codec(common.codec)
            .with_shuffle_on_disk(common.shuffle_on_disk);
        Ok(Context::new(Arc::new(scheduler), workspace, common.default_parallelism))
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
