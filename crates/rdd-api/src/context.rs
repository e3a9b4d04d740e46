use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rdd_shuffle::MemoryBudget;

use crate::run::restore_after;
use crate::ship::with::as_on_driver;
use crate::{Cancellation, Scheduler, Workspace};

/// Makes RDDs and runs their jobs. It is cheap to clone, and every RDD keeps its context alive.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    scheduler: Arc<dyn Scheduler>,
    workspace: Workspace,
    default_parallelism: Option<usize>,
    stopped: Cancellation,
    rdds: AtomicU64,
    others: AtomicU64,
}

/// Stops a context for good, from a signal handler or another thread. See [`Context::stopper`].
#[derive(Clone, Debug)]
pub struct Stopper {
    scheduler: Weak<dyn Scheduler>,
    stopped: Cancellation,
}

impl Stopper {
    /// Cancels the running jobs and every later one.
    pub fn stop(&self) {
        self.stopped.cancel();
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.cancel_jobs(None);
        }
    }
}

thread_local! {
    static JOB_NAME: RefCell<Option<Arc<str>>> = const { RefCell::new(None) };
}

impl Context {
    /// Wires a context from its layers. `workspace` holds the shuffle backend, the memory budget
    /// and the codec. `default_parallelism` is Spark's setting of that name.
    pub fn new(
        scheduler: Arc<dyn Scheduler>,
        workspace: Workspace,
        default_parallelism: Option<usize>,
    ) -> Self {
        let (stopped, rdds, others) = Default::default();
        Self(Arc::new(Shared { scheduler, workspace, default_parallelism, stopped, rdds, others }))
    }

    /// The partition count of a source that is given none: the setting, else the number of tasks
    /// that run at once.
    pub fn default_parallelism(&self) -> usize {
        let ask = || self.0.default_parallelism.unwrap_or_else(|| self.0.scheduler.slots()) as u64;
        as_on_driver(ask) as usize
    }

    /// The memory budget.
    pub fn budget(&self) -> &MemoryBudget {
        self.0.workspace.budget()
    }

    /// Names the jobs that `run` starts on this thread, so that they can be cancelled by name.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (canceller, endless) = (ctx.clone(), ctx.range(0..u64::MAX));
    /// let endless = endless.inspect(move |_| canceller.cancel_jobs_named("scan"));
    /// let result = ctx.with_job_name("scan", || endless.count());
    /// assert!(matches!(result, Err(rdd_api::Error::Cancelled)));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn with_job_name<R>(&self, name: &str, run: impl FnOnce() -> R) -> R {
        restore_after(&JOB_NAME, Some(name.into()), run).0
    }

    /// Stops the running jobs of this name. Their actions return [`Error::Cancelled`](crate::Error).
    pub fn cancel_jobs_named(&self, name: &str) {
        self.0.scheduler.cancel_jobs(Some(name));
    }

    /// Stops all running jobs. Later ones run as usual.
    pub fn cancel_all_jobs(&self) {
        self.0.scheduler.cancel_jobs(None);
    }

    /// A handle for a Ctrl-C handler. Unlike a clone, it does not keep the context and its scratch
    /// folder alive.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// ctx.stopper().stop();
    /// assert!(matches!(ctx.range(0..5).count(), Err(rdd_api::Error::Cancelled)));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn stopper(&self) -> Stopper {
        Stopper { scheduler: Arc::downgrade(&self.0.scheduler), stopped: self.0.stopped.clone() }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.0.stopped.is_cancelled()
    }

    pub(crate) fn job_name() -> Option<Arc<str>> {
        JOB_NAME.with_borrow(Clone::clone)
    }

    pub(crate) fn scheduler(&self) -> &dyn Scheduler {
        &*self.0.scheduler
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    pub(crate) fn configured_parallelism(&self) -> Option<usize> {
        self.0.default_parallelism
    }

    pub(crate) fn next_rdd_id(&self) -> u64 {
        as_on_driver(|| self.0.rdds.fetch_add(1, Relaxed))
    }

    /// An id for a shuffle or an accumulator.
    pub(crate) fn next_id(&self) -> u64 {
        self.0.others.fetch_add(1, Relaxed)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("slots", &self.0.scheduler.slots())
            .field("memory", &self.budget().total())
            .finish_non_exhaustive()
    }
}
