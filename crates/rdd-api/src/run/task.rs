use std::any::Any;
use std::fmt;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Work;
use crate::shared::Updates;
use crate::{Cancellation, Context, Origin, Result, Stage, TaskContext, TaskMetrics, Usage};

/// One partition of one stage, ready to run.
pub struct Task {
    stage: Stage,
    pub(crate) spec: TaskSpec,
    cancellation: Cancellation,
    scopes: Vec<Scope>,
}

type Scope = Box<dyn FnOnce() -> Box<dyn Any> + Send + Sync>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct TaskSpec {
    pub partition: usize,
    /// What an earlier attempt at this map output wrote.
    pub expected_digest: Option<u64>,
}

/// What a task made, for [`Stage::accept`].
pub struct TaskOutput {
    pub(crate) value: TaskValue,
    pub(crate) updates: Updates,
    pub(crate) metrics: TaskMetrics,
}

/// One partition's part of an action's result. Only the action knows its type.
pub struct TaskValue(Box<dyn Any + Send>);

impl Task {
    pub(crate) fn new(stage: Stage, spec: TaskSpec, cancellation: Cancellation) -> Self {
        Self { stage, spec, cancellation, scopes: Vec::new() }
    }

    /// The stage that it belongs to.
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// The partition that it computes.
    pub fn partition(&self) -> usize {
        self.spec.partition
    }

    /// Raised when no job needs the task any more.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Has [`run`](Self::run) call `enter` first, on its own thread, and keep what that returns
    /// until the task ends. A tracing span is entered so. It does not travel to other processes.
    pub fn enter_on_run<G: 'static>(&mut self, enter: impl FnOnce() -> G + Send + Sync + 'static) {
        self.scopes.push(Box::new(|| Box::new(enter())));
    }

    /// Runs the task on this thread. A panic comes back as an error.
    pub fn run(self) -> Result<TaskOutput> {
        let Self { stage, spec, cancellation, scopes } = self;
        let _entered: Vec<_> = scopes.into_iter().map(|enter| enter()).collect();
        spec.run(stage.work(), stage.origin(), stage.rdd().context(), cancellation)
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partition {} of {:?}", self.partition(), self.stage)
    }
}

impl TaskSpec {
    pub fn run(
        self,
        work: &dyn Work,
        origin: &Origin,
        context: &Context,
        cancellation: Cancellation,
    ) -> Result<TaskOutput> {
        let task = TaskContext::new(context, self, cancellation);
        let started = Instant::now();
        let ((value, updates), usage) = Usage::measure(|| {
            Updates::gather(|| task.protect(origin, self.partition, || work.run(&task)))
        });
        let metrics = task.metrics().take().finished(started.elapsed(), usage);
        Ok(TaskOutput { value: value?, updates: updates.settled(), metrics })
    }
}

impl TaskOutput {
    /// What the task did.
    pub fn metrics(&self) -> &TaskMetrics {
        &self.metrics
    }
}

impl TaskValue {
    pub(crate) fn new<R: Send + 'static>(value: R) -> Self {
        Self(Box::new(value))
    }

    pub(crate) fn get<R: 'static>(&self) -> &R {
        self.0.downcast_ref().expect("a stage's tasks give one type")
    }

    /// The value, if it is an `R`.
    pub fn into_inner<R: 'static>(self) -> Option<R> {
        self.0.downcast().ok().map(|value| *value)
    }
}
