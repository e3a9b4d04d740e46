use std::sync::Arc;

use rdd_api::{Error, Result, Task, TaskOutput};

use crate::driver::Driver;
use crate::machine::{Input, Outcome, TaskId};

/// Runs tasks somewhere. [`check_executor`](crate::conformance::check_executor) tests one.
pub trait Executor: Send + Sync + 'static {
    /// How many tasks it takes at once. The scheduler launches no more than this.
    fn slots(&self) -> usize;

    /// How many of those it runs at once, if it keeps the others in a queue. Default partition
    /// counts and the report follow this.
    fn threads(&self) -> usize {
        self.slots()
    }

    /// Starts `task`, and reports its end to `completion`, from any thread and at any time.
    fn launch(&self, task: Task, completion: Completion);

    /// Whether it sends tasks to other processes, as bytes. A job with an operator that cannot go
    /// there is then refused before it starts.
    fn ships_tasks(&self) -> bool {
        false
    }
}

/// Where the end of one task is reported. Dropping it reports a failure, so no job waits for ever.
pub struct Completion {
    driver: Option<Arc<Driver>>,
    task: TaskId,
}

impl Completion {
    pub(crate) fn new(driver: Arc<Driver>, task: TaskId) -> Self {
        Self { driver: Some(driver), task }
    }

    /// The task has ended, in an executor that has only one place to keep outputs.
    pub fn finish(mut self, result: Result<TaskOutput>) {
        self.report(Outcome::Ended { worker: None, result });
    }

    /// The task has ended on `worker`, which now holds its map output.
    pub fn finish_on(mut self, worker: u64, result: Result<TaskOutput>) {
        self.report(Outcome::Ended { worker: Some(worker), result });
    }

    /// `worker` is gone for good, with this task and all the map outputs that it held.
    pub fn worker_lost(mut self, worker: u64) {
        self.report(Outcome::WorkerLost(worker));
    }

    fn report(&mut self, outcome: Outcome) {
        if let Some(driver) = self.driver.take() {
            driver.handle(Input::TaskEnded(self.task, outcome));
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if self.driver.is_some() {
            let result = Err(Error::Executor("a task was dropped before it finished".into()));
            self.report(Outcome::Ended { worker: None, result });
        }
    }
}
