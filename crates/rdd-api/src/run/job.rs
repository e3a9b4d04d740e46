use std::sync::Arc;

use super::{Sink, SinkBody, Work};
use crate::shared::Updates;
use crate::ship::{Arguments, Closure, with};
use crate::{AnyRdd, Context, Data, Error, Operator, Origin, Rdd, Result, Rows, Stage, TaskValue};

/// Runs jobs. `rdd-scheduler` has the default.
pub trait Scheduler: Send + Sync {
    /// Runs whatever map stages the job needs, then its own tasks, and passes each task's output to
    /// [`Stage::accept`]. Returns a value for each of the job's partitions, in their order. When it
    /// returns, none of the job's own tasks is still running.
    fn run_job(&self, job: Job) -> Result<Vec<TaskValue>>;

    /// Learns of a job that will not run, as when one of its RDDs could not be built.
    fn note_refusal(&self, _job: Job, _error: &Error) {}

    /// Cancels the running jobs with this name, or all of them.
    fn cancel_jobs(&self, name: Option<&str>);

    /// How many tasks run at once.
    fn slots(&self) -> usize;

    /// Whether tasks run in other processes.
    fn ships_tasks(&self) -> bool {
        false
    }
}

/// What an action asks a [`Scheduler`] for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job {
    /// The stage that gives the result.
    pub stage: Stage,
    /// The partitions to run it on.
    pub partitions: Vec<usize>,
    /// The name from [`Context::with_job_name`].
    pub name: Option<Arc<str>>,
}

impl Job {
    /// A job that gives `f` of each of these partitions. [`Rdd::run_job`] makes one and runs it.
    #[track_caller]
    pub fn new<T: 'static, R: Data>(
        rdd: &Rdd<T>,
        partitions: impl IntoIterator<Item = usize>,
        f: impl Fn(Rows<T>) -> R + Send + Sync + 'static,
    ) -> Result<Self> {
        let _operator = Operator::enter("run_job");
        let work = Sink::work(rdd, Closure(f), |f, rows, task| Ok(f(Rows::new(rows, task))));
        Self::of(rdd, partitions.into_iter().collect(), work)
    }

    fn of(rdd: &AnyRdd, partitions: Vec<usize>, work: Arc<dyn Work>) -> Result<Self> {
        let stage = Stage::new(rdd, Origin::here("run_job"), work, None);
        let job = Self { stage, partitions, name: Context::job_name() };
        if let Err(error) = rdd.check_can_run() {
            rdd.context().scheduler().note_refusal(job, &error);
            return Err(error);
        }
        match job.partitions.iter().find(|&&at| at >= rdd.num_partitions()) {
            Some(partition) => Err(Error::invalid(format!("{rdd:?} has no partition {partition}"))),
            None => Ok(job),
        }
    }

    fn run<R: 'static>(self) -> Result<Vec<R>> {
        let context = self.stage.rdd().context().clone();
        let values = context.scheduler().run_job(self)?.into_iter();
        Ok(values.map(|value| value.into_inner().expect("a stage's tasks give one type")).collect())
    }
}

impl AnyRdd {
    /// Whether an action may start here and now.
    pub(crate) fn check_can_run(&self) -> Result<()> {
        self.check()?;
        if Updates::is_in_task() {
            return Err(Error::NestedAction { origin: Origin::here("run_job") });
        }
        with::forbid("start a job")
    }
}

impl<T: 'static> Rdd<T> {
    /// Gives `f` of each of these partitions, in their order.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.range_in(3, 0..6).run_job([2, 0], |rows| rows.sum::<u64>())?;
    /// assert_eq!(sums, [9, 1]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn run_job<R: Data>(
        &self,
        partitions: impl IntoIterator<Item = usize>,
        f: impl Fn(Rows<T>) -> R + Send + Sync + 'static,
    ) -> Result<Vec<R>> {
        Job::new(self, partitions, f)?.run()
    }

    /// Runs `body` on some partitions. `arguments` is all that it gets beside the rows.
    pub(crate) fn run_on<A: Arguments, R: Data>(
        &self,
        partitions: impl IntoIterator<Item = usize>,
        arguments: A,
        body: SinkBody<T, A, R>,
    ) -> Result<Vec<R>> {
        Job::of(self, partitions.into_iter().collect(), Sink::work(self, arguments, body))?.run()
    }

    pub(crate) fn run<A: Arguments, R: Data>(
        &self,
        arguments: A,
        body: SinkBody<T, A, R>,
    ) -> Result<Vec<R>> {
        self.run_on(0..self.num_partitions(), arguments, body)
    }
}
