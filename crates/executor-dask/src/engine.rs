use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rdd_api::settings::{Given, Setting};
use rdd_api::{Codec, Context, Error, Job, Result, Scheduler, TaskValue, Workspace};
use rdd_report::Observers;
use rdd_scheduler::{DagScheduler, Listener};
use rdd_shuffle::MemoryBudget;

use crate::driver::{DaskExecutor, Settings};
use crate::protocol::WorkerSettings;
use crate::worker;

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const LOCALITY_WAIT: Duration = Duration::from_secs(3);
const STRAGGLER_WAIT: Duration = Duration::from_secs(2);

/// Starts a [`Context`] that runs on a Dask cluster.
///
/// Every setting is optional. One that is not given here comes from its environment variable, if it
/// has one, or else from its default. A worker's threads and scratch folder are those that it was
/// started with: `--nthreads` and `--local-directory`.
#[derive(Clone, Debug, Default)]
#[must_use = "an engine does nothing until it is started"]
pub struct DaskEngine {
    scheduler: String,
    python: Option<PathBuf>,
    tls: Option<[PathBuf; 3]>,
    timeout: Option<Duration>,
    min_workers: Option<usize>,
    worker_arguments: Vec<String>,
    locality_wait: Option<Duration>,
    straggler_wait: Option<Option<Duration>>,
    common: Given,
    observers: Observers,
}

impl DaskEngine {
    /// An engine for the Dask scheduler at this address, such as `tcp://scheduler:8786`.
    pub fn new(scheduler: impl Into<String>) -> Self {
        Self { scheduler: scheduler.into(), ..Self::default() }
    }

    /// The driver's Python, which needs `distributed` (`RDD_PYTHON`). The default is `python3`.
    pub fn python(self, program: impl Into<PathBuf>) -> Self {
        Self { python: Some(program.into()), ..self }
    }

    /// The PEM files for a `tls://` scheduler. The default is what Dask's own configuration names.
    pub fn tls(
        self,
        authority: impl Into<PathBuf>,
        certificate: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
    ) -> Self {
        Self { tls: Some([authority.into(), certificate.into(), key.into()]), ..self }
    }

    /// How long to wait for the scheduler, for workers to join, and for a silent worker before it
    /// counts as lost (`RDD_DASK_TIMEOUT`, in seconds). The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// How many workers [`start`](Self::start) waits for (`RDD_DASK_WORKERS`). The default is one.
    /// It takes on all that the scheduler has, and later those that join.
    pub fn min_workers(self, workers: usize) -> Self {
        Self { min_workers: Some(workers), ..self }
    }

    /// The command line of this program on the workers. The default is none. A test binary needs
    /// one that runs a test which calls [`serve_if_worker`](crate::serve_if_worker).
    pub fn worker_arguments(self, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { worker_arguments: arguments.into_iter().map(Into::into).collect(), ..self }
    }

    /// How long a task waits for the worker that has cached its input, before a free one fetches
    /// that. The default is 3 seconds.
    pub fn locality_wait(self, wait: Duration) -> Self {
        Self { locality_wait: Some(wait), ..self }
    }

    /// The least time after which a task that is four times slower than its stage's median is also
    /// started on another worker. The default is 2 seconds, and `None` is never.
    pub fn straggler_wait(self, wait: Option<Duration>) -> Self {
        Self { straggler_wait: Some(wait), ..self }
    }

    /// The memory budget of each worker in bytes (`RDD_MEMORY`). The default is half of its
    /// `--memory-limit`.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.common.memory = Some(bytes);
        self
    }

    /// The most bytes that each worker's spill files may take (`RDD_SPILL_LIMIT`). The default is
    /// no limit.
    pub fn spill_limit(mut self, bytes: u64) -> Self {
        self.common.spill_limit = Some(bytes);
        self
    }

    /// Sends every map output to its worker's disk (`RDD_SHUFFLE=disk`).
    pub fn shuffle_on_disk(mut self, on_disk: bool) -> Self {
        self.common.shuffle_on_disk = Some(on_disk);
        self
    }

    /// How rows are encoded (`RDD_CODEC`, `compact` or `self-describing`).
    pub fn codec(mut self, codec: Codec) -> Self {
        self.common.codec = Some(codec);
        self
    }

    /// Spark's `spark.default.parallelism` (`RDD_PARALLELISM`). By default, sources have a partition
    /// for each thread that the cluster has when they are made.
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

    /// Writes an HTML report of all jobs to `path` on the driver (`RDD_REPORT`).
    pub fn report(self, path: impl Into<PathBuf>) -> Self {
        Self { observers: self.observers.report(path), ..self }
    }

    /// Adds a listener for the scheduler's [events](rdd_scheduler::Event).
    pub fn listener(self, listener: impl Listener) -> Self {
        Self { observers: self.observers.listener(listener), ..self }
    }

    /// Checks the settings, and starts this program on the workers.
    pub fn start(self) -> Result<Context> {
        let common = self.common.resolve()?;
        let observers = self.observers.clone();
        let (executor, workspace) = self.connect()?;
        let stages = DagScheduler::new(executor.clone()).with_attempts(common.attempts);
        observers.attach(&stages)?;
        Ok(Context::new(
            Arc::new(ClusterScheduler { stages, executor }),
            workspace,
            common.default_parallelism,
        ))
    }

    /// The layers of [`start`](Self::start), to wire to a scheduler of your own.
    pub fn connect(self) -> Result<(DaskExecutor, Workspace)> {
        if worker::is_worker() {
            // Whatever `main` would do with an error, it must not go on to act as the driver.
            eprintln!("this process was started as a worker, but has reached `DaskEngine::start`");
            std::process::exit(1);
        }
        DaskExecutor::connect(self.settings()?)
    }

    fn settings(self) -> Result<Settings> {
        if self.scheduler.trim().is_empty() {
            let reason = "it is empty; give an address such as tcp://scheduler:8786".into();
            return Err(Error::Setting { name: "scheduler".into(), reason });
        }
        let python = Setting::read(self.python, ["python", "RDD_PYTHON"], |path| Ok(path.into()))?;
        let timeout = Setting::read(self.timeout, ["timeout", "RDD_DASK_TIMEOUT"], parse_seconds)?;
        if timeout.value == Some(Duration::ZERO) {
            return Err(timeout.error("it must be more than 0"));
        }
        let min_workers = Setting::count(self.min_workers, ["min_workers", "RDD_DASK_WORKERS"])?;
        let common = self.common.resolve()?;
        Ok(Settings {
            scheduler: self.scheduler.trim().into(),
            python: python.value.unwrap_or("python3".into()),
            tls: self.tls,
            timeout: timeout.value.unwrap_or(TIMEOUT).min(LONGEST_TIMEOUT),
            min_workers: min_workers.value.unwrap_or(1),
            worker_arguments: self.worker_arguments,
            locality_wait: self.locality_wait.unwrap_or(LOCALITY_WAIT),
            straggler_wait: self.straggler_wait.unwrap_or(Some(STRAGGLER_WAIT)),
            memory: common.memory.value,
            workers: WorkerSettings {
                threads: 1,
                memory: MemoryBudget::SMALLEST,
                spill_limit: common.spill_limit,
                shuffle_on_disk: common.shuffle_on_disk,
                codec: common.codec,
            },
        })
    }
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "a number of seconds".into())
}

/// The usual scheduler, which stops the cluster when its context goes.
struct ClusterScheduler {
    stages: DagScheduler,
    executor: DaskExecutor,
}

impl Scheduler for ClusterScheduler {
    fn run_job(&self, job: Job) -> Result<Vec<TaskValue>> {
        self.stages.run_job(job)
    }

    fn note_refusal(&self, job: Job, error: &Error) {
        self.stages.note_refusal(job, error);
    }

    fn cancel_jobs(&self, name: Option<&str>) {
        self.stages.cancel_jobs(name);
    }

    fn slots(&self) -> usize {
        self.stages.slots()
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}

impl Drop for ClusterScheduler {
    /// The workers have cleaned up by the time the context is gone.
    fn drop(&mut self) {
        self.executor.stop();
    }
}
