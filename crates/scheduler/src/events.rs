//! The public account of what a scheduler does.

use std::panic::{self, AssertUnwindSafe};

use rdd_api::{Error, Stage, Task, TaskMetrics};

/// A step in the life of a job. Each job, stage and task that starts also ends, and a job's end
/// comes before its action returns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// An action has asked for a job. This comes on the action's own thread.
    #[non_exhaustive]
    JobStarted {
        /// The job's number in its scheduler, from 1.
        job: u64,
        /// The name from [`Context::with_job_name`](rdd_api::Context::with_job_name).
        name: Option<&'a str>,
        /// The stage that gives the result. Its origin is the action.
        last_stage: &'a Stage,
        /// How many tasks the executor runs at once.
        slots: usize,
    },
    /// A stage is needed. Its tasks start once the shuffles that it reads are written. A shuffle
    /// that an earlier job wrote needs no stage.
    #[non_exhaustive]
    StagePlanned {
        /// The stage.
        stage: StageInfo<'a>,
        /// How many tasks it needs if nothing fails or is lost.
        tasks: usize,
    },
    /// A task is about to go to the executor.
    #[non_exhaustive]
    TaskStarted {
        /// The task.
        task: TaskInfo<'a>,
    },
    /// A task has ended. This comes on the thread that reported the end.
    #[non_exhaustive]
    TaskEnded {
        /// The task.
        task: TaskInfo<'a>,
        /// Where it ran, if the executor has several workers.
        worker: Option<u64>,
        /// What it did, or why it failed.
        result: Result<&'a TaskMetrics, &'a Error>,
    },
    /// A stage has no more tasks, running or waiting.
    #[non_exhaustive]
    StageEnded {
        /// The stage.
        stage: StageInfo<'a>,
        /// The sum for its tasks that ended well.
        metrics: &'a TaskMetrics,
        /// How many tasks were started again after a failure or a loss.
        retries: usize,
        /// Why it stopped early. One that no job needs any more is [`Error::Cancelled`].
        error: Option<&'a Error>,
    },
    /// A job has ended.
    #[non_exhaustive]
    JobEnded {
        /// The job's number.
        job: u64,
        /// The error that its action returns.
        error: Option<&'a Error>,
    },
}

/// The stage that an [`Event`] is about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StageInfo<'a> {
    /// Its number in its scheduler. A shuffle that is written again gets a new stage.
    pub id: u64,
    /// The job that first needed it. Later ones may share it, so it may outlive this one.
    pub job: u64,
    /// Its RDDs, inputs and shuffle. A clone of this keeps their rows in memory and on disk.
    pub plan: &'a Stage,
}

/// The task that an [`Event`] is about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TaskInfo<'a> {
    /// Unique in its scheduler. Each attempt has its own.
    pub id: u64,
    /// Its stage.
    pub stage: StageInfo<'a>,
    /// The partition that it computes.
    pub partition: usize,
    /// Which attempt at that partition it is in this stage, from 1.
    pub attempt: usize,
}

/// Hears a scheduler's events, one at a time and in order. Any `FnMut(&Event)` is one.
///
/// No task starts while a listener runs, so it should be quick. It may cancel jobs, but an action
/// that it calls fails. A listener that panics hears no more, and the job goes on.
pub trait Listener: Send + 'static {
    /// Takes the next event.
    fn on_event(&mut self, event: &Event<'_>);

    /// Follows [`Event::TaskStarted`], so that a listener can use [`Task::enter_on_run`].
    fn prepare(&mut self, _info: &TaskInfo<'_>, _task: &mut Task) {}
}

impl<F: FnMut(&Event<'_>) + Send + 'static> Listener for F {
    fn on_event(&mut self, event: &Event<'_>) {
        self(event);
    }
}

#[derive(Default)]
pub struct Listeners(pub Vec<Box<dyn Listener>>);

impl Listeners {
    pub fn emit(&mut self, event: Event<'_>) {
        self.each(|listener| listener.on_event(&event));
    }

    pub fn each(&mut self, mut tell: impl FnMut(&mut dyn Listener)) {
        self.0.retain_mut(|listener| {
            panic::catch_unwind(AssertUnwindSafe(|| tell(&mut **listener))).is_ok()
        });
    }
}
