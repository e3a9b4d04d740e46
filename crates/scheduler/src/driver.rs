//! Connects the state machine to the threads that call it and to the executor.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use foldhash::HashSet;
use parking_lot::ReentrantMutex;
use rdd_api::{Error, Job, Result, Scheduler, Stage, TaskValue};

use crate::machine::{Input, Machine};
use crate::{Completion, Executor, Listener};

/// The default [`Scheduler`]. Clones are the same scheduler.
#[derive(Clone)]
pub struct DagScheduler(Arc<Driver>);

pub struct Driver {
    executor: Box<dyn Executor>,
    /// Re-entrant so that a listener which calls the scheduler is noticed, and does not hang.
    state: ReentrantMutex<State>,
}

#[derive(Default)]
struct State {
    machine: RefCell<Machine>,
    /// Names to cancel, from a listener. The machine takes them once it is free.
    cancelled: RefCell<Vec<Option<String>>>,
    /// Whether some thread is launching tasks. It will also launch those that become ready
    /// meanwhile, so an executor that finishes a task inside `launch` does not recurse.
    is_launching: Cell<bool>,
}

/// A job that has been submitted.
pub struct JobHandle(Receiver<Result<Vec<TaskValue>>>);

impl DagScheduler {
    /// A scheduler that runs its tasks on `executor`.
    pub fn new(executor: impl Executor) -> Self {
        Self(Arc::new(Driver { executor: Box::new(executor), state: ReentrantMutex::default() }))
    }

    /// Runs a task whose closure fails up to `attempts` times in all. The default is once. Lost
    /// rows are computed again whatever this is.
    pub fn with_attempts(self, attempts: usize) -> Self {
        self.0.state.lock().machine.borrow_mut().attempts = attempts;
        self
    }

    /// Sends every later [`Event`](crate::Event) to `listener`.
    ///
    /// # Panics
    /// If a listener calls it.
    pub fn subscribe(&self, listener: impl Listener) {
        self.0.state.lock().machine.borrow_mut().listeners.0.push(Box::new(listener));
    }

    /// Starts `job` without waiting for it.
    pub fn submit(&self, job: Job) -> JobHandle {
        let may_run = if self.ships_tasks() { check_shippable(&job.stage) } else { Ok(()) };
        self.0.submit(job, may_run)
    }

    /// Whether no job, stage or task is left.
    pub fn is_idle(&self) -> bool {
        self.0.state.lock().machine.try_borrow().is_ok_and(|machine| machine.is_idle())
    }
}

/// Checks every stage that the job would run.
fn check_shippable(last: &Stage) -> Result<()> {
    let (mut unchecked, mut seen) = (vec![last.clone()], HashSet::default());
    while let Some(stage) = unchecked.pop() {
        stage.shipment()?;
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

    fn note_refusal(&self, job: Job, error: &Error) {
        self.0.submit(job, Err(error.clone()));
    }

    fn cancel_jobs(&self, name: Option<&str>) {
        self.0.handle(Input::JobsCancelled(name));
    }

    fn slots(&self) -> usize {
        self.0.executor.threads()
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
    fn submit(self: &Arc<Self>, job: Job, may_run: Result<()>) -> JobHandle {
        let (reply, result) = mpsc::sync_channel(1);
        self.handle(Input::JobSubmitted { job, reply, may_run });
        JobHandle(result)
    }

    pub fn handle(self: &Arc<Self>, input: Input<'_>) {
        let (slots, threads) = (self.executor.slots().max(1), self.executor.threads().max(1));
        let mut state = self.state.lock();
        if state.machine.try_borrow_mut().is_err() {
            return state.handle_inside_listener(input);
        }
        state.step(threads, |machine| machine.handle(input, threads));
        if state.is_launching.replace(true) {
            return;
        }
        while let Some((id, task)) = state.step(threads, |machine| machine.next_task(slots)) {
            drop(state);
            let completion = Completion::new(self.clone(), id);
            // If the executor panics, the completion reports the failure as it is dropped.
            let _ =
                panic::catch_unwind(AssertUnwindSafe(|| self.executor.launch(task, completion)));
            state = self.state.lock();
        }
        state.is_launching.set(false);
    }
}

impl State {
    /// Runs one step of the machine, then the cancellations that its listeners asked for.
    fn step<R>(&self, threads: usize, step: impl FnOnce(&mut Machine) -> R) -> R {
        let mut machine = self.machine.borrow_mut();
        let result = step(&mut machine);
        while let Some(name) = { self.cancelled.borrow_mut().pop() } {
            machine.handle(Input::JobsCancelled(name.as_deref()), threads);
        }
        result
    }

    fn handle_inside_listener(&self, input: Input<'_>) {
        match input {
            Input::JobsCancelled(name) => self.cancelled.borrow_mut().push(name.map(Into::into)),
            Input::JobSubmitted { job, reply, .. } => {
                let (origin, reason) = (job.stage.origin().clone(), "a listener cannot run a job");
                drop(reply.send(Err(Error::Invalid { origin, reason: reason.into() })));
            }
            Input::TaskEnded(..) => panic!("a listener cannot end a task"),
        }
    }
}
