//! An executor that runs nothing by itself. A test decides when and how each task ends.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rdd_api::{Context, Error, Job, Rdd, Result, Task, Workspace};
use rdd_scheduler::{Completion, DagScheduler, Executor, JobHandle};
use rdd_shuffle::{MemoryBudget, SortShuffle};

pub type Pairs = Rdd<(u64, u64)>;

pub struct Launched {
    pub task: Task,
    pub completion: Completion,
}

type Queue = Arc<Mutex<VecDeque<Launched>>>;

struct Scripted(Queue, usize);

impl Executor for Scripted {
    fn slots(&self) -> usize {
        self.1
    }

    fn launch(&self, task: Task, completion: Completion) {
        self.0.lock().push_back(Launched { task, completion });
    }
}

/// Checks, when it is dropped, that nothing is left behind.
pub struct Script {
    pub ctx: Context,
    pub queue: Queue,
    pub scheduler: DagScheduler,
}

impl Script {
    pub fn new(slots: usize) -> Self {
        Self::with_attempts(slots, 1)
    }

    pub fn with_attempts(slots: usize, attempts: usize) -> Self {
        let budget = MemoryBudget::new(64 << 20, 1).unwrap();
        let backend = SortShuffle::new(budget.clone(), &[std::env::temp_dir()]).unwrap();
        let queue = Queue::default();
        let scheduler = DagScheduler::new(Scripted(queue.clone(), slots)).with_attempts(attempts);
        let ctx = Context::new(
            Arc::new(scheduler.clone()),
            Workspace::new(Arc::new(backend), budget),
            None,
        );
        Self { ctx, queue, scheduler }
    }

    /// Six rows with two keys.
    pub fn pairs(&self, partitions: usize) -> Pairs {
        self.ctx.range_in(partitions, 0..6).map(|n| (n % 2, n))
    }

    /// Starts a job that collects `rdd`.
    pub fn submit(&self, rdd: &Pairs) -> Running {
        let job = Job::new(rdd, 0..rdd.num_partitions(), |rows| rows.collect::<Vec<_>>());
        Running(self.scheduler.submit(job.unwrap()))
    }

    /// The launched tasks, each as the operator that it runs for and its partition.
    pub fn launched(&self) -> Vec<String> {
        let name = |task: &Task| match task.stage().shuffle() {
            Some(shuffle) => format!("{} {}", shuffle.origin().operator(), task.partition()),
            None => format!("result {}", task.partition()),
        };
        self.queue.lock().iter().map(|launched| name(&launched.task)).collect()
    }

    pub fn take(&self) -> Launched {
        self.queue.lock().pop_front().expect("a task was launched")
    }

    /// Runs the oldest `count` tasks.
    pub fn run(&self, count: usize) {
        (0..count).for_each(|_| self.take().run_on(0));
    }

    /// Runs tasks until there are none, and returns how many there were.
    pub fn run_all(&self) -> usize {
        let next = || self.queue.lock().pop_front();
        std::iter::from_fn(next).map(|launched| launched.run_on(0)).count()
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(self.scheduler.is_idle(), "left: {:?}", self.launched());
            assert_eq!(self.ctx.budget().reserved(), 0);
        }
    }
}

impl Launched {
    pub fn run_on(self, worker: u64) {
        self.completion.finish_on(worker, self.task.run());
    }

    pub fn fail(self) {
        let error =
            Error::of(self.task.stage().origin(), Some(self.task.partition()), "scripted failure");
        self.end_with(error);
    }

    /// Reports that these outputs of the stage's input number `input` cannot be read.
    pub fn lose(self, input: usize, maps: &[usize]) {
        let stage = self.task.stage();
        let shuffle = stage.inputs().get(input).map(|shuffle| shuffle.id());
        let (origin, cause) = (stage.origin().clone(), "scripted loss".into());
        self.end_with(Error::Lost { origin, shuffle, maps: maps.to_vec(), cause });
    }

    pub fn lose_worker(self, worker: u64) {
        drop(self.task);
        self.completion.worker_lost(worker);
    }

    fn end_with(self, error: Error) {
        drop(self.task);
        self.completion.finish(Err(error));
    }
}

pub struct Running(JobHandle);

impl Running {
    /// The job's rows, sorted, if it has ended.
    pub fn result(&self) -> Option<Result<Vec<(u64, u64)>>> {
        Some(self.0.try_result()?.map(|values| {
            let parts =
                values.into_iter().map(|value| value.into_inner::<Vec<(u64, u64)>>().unwrap());
            let mut rows: Vec<_> = parts.flatten().collect();
            rows.sort();
            rows
        }))
    }

    pub fn rows(&self) -> Vec<(u64, u64)> {
        self.result().expect("the job has ended").unwrap()
    }

    pub fn error(&self) -> String {
        self.result().expect("the job has ended").unwrap_err().to_string()
    }
}
