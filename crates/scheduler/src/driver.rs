//! Connects the state machine to the threads that call it and to the executor.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use foldhash::HashSet;
use parking_lot::Mutex;
use rdd_api::{Error, Job, Result, Scheduler, Stage, TaskValue};

use crate::machine::{Event, Machine};
use crate::{Completion, Executor};

/// The default [`Scheduler`]. Clones are the same scheduler.
#[derive(Clone)]
pub struct DagScheduler(Arc<Driver>);

pub struct Driver {
    executor: Box<dyn Executor>,
    state: Mutex<State>,
}

struct State {
    machine: Machine,
    /// Whether some thread is launching tasks. It will also launch those that become ready
    /// meanwhile, so an executor that finishes a task inside `launch` does not recurse.
    is_launching: bool,
}

/// A job that has been submitted.
pub struct JobHandle(Receiver<Result<Vec<TaskValue>>>);

impl DagScheduler {
    /// A scheduler that runs its tasks on `executor`.
    pub fn new(executor: impl Executor) -> Self {
        let state = Mutex::new(State { machine: Machine::default(), is_launching: false });
        Self(Arc::new(Driver { executor: Box::new(executor), state }))
    }

    /// Runs a task whose closure fails up to `attempts` times in all. The default is once. Lost
    /// rows are computed again whatever this is.
    pub fn with_attempts(self, attempts: usize) -> Self {
        self.0.state.lock().machine.attempts = attempts;
        self
    }

    /// Starts `job` without waiting for it.
    pub fn submit(&self, job: Job) -> JobHandle {
        let (reply, result) = mpsc::sync_channel(1);
        match if self.ships_tasks() { check_shippable(&job.stage) } else { Ok(()) } {
            Ok(()) => self.0.handle(Event::JobSubmitted(job, reply)),
            Err(error) => drop(reply.send(Err(error))),
        }
        JobHandle(result)
    }

    /// Whether no job, stage or task is left.
    pub fn is_idle(&self) -> bool {
        self.0.state.lock().machine.is_idle()
    }
}

/// Checks every stage that the job would run.
fn check_shippable(last: &Stage) -> Result<()> {
    let (mut unchecked, mut seen) = (vec![last.clone()], HashSet::default());
    while let Some(stage) = unchecked.pop() {
        stage.to_bytes()?;
        let inputs = stage.inputs().into_iter();
        let needed =
            inputs.filter(|input| seen.insert(input.id()) && !input.missing_outputs().is_empty());
        unchecked.extend(needed.map(|input| input.map_stage()));
    }
    Ok(())
}

impl Scheduler for DagScheduler {
    fn run_job(&self, job: Job) -> Result<Vec<TaskValue>> {
        self.submit(job).wait()
    }

    fn cancel_jobs(&self, name: Option<&str>) {
        self.0.handle(Event::JobsCancelled(name));
    }

    fn slots(&self) -> usize {
        self.0.executor.slots()
    }

    fn ships_tasks(&self) -> bool {
        self.0.executor.ships_tasks()
    }
}

impl JobHandle {
    /// Blocks until the job has ended.
    pub fn wait(self) -> Result<Vec<TaskValue>> {
        self.0
            .recv()
            .unwrap_or_else(|_| Err(Error::Executor("it stopped before the job ended".into())))
    }

    /// The job's result if it has ended. Only one call gets it.
    pub fn try_result(&self) -> Option<Result<Vec<TaskValue>>> {
        self.0.try_recv().ok()
    }
}

impl Driver {
    pub fn handle(self: &Arc<Self>, event: Event<'_>) {
        let slots = self.executor.slots().max(1);
        let mut state = self.state.lock();
        state.machine.handle(event);
        if std::mem::replace(&mut state.is_launching, true) {
            return;
        }
        while let Some((id, task)) = state.machine.next_task(slots) {
            drop(state);
            let completion = Completion::new(self.clone(), id);
            // If the executor panics, the completion reports the failure as it is dropped.
            let _ =
                panic::catch_unwind(AssertUnwindSafe(|| self.executor.launch(task, completion)));
            state = self.state.lock();
        }
        state.is_launching = false;
    }
}
