//! The scheduler's state: inputs go in, and tasks, events and job results come out.

mod planning;
mod recovery;
mod stage;

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::SyncSender;

use foldhash::{HashMap, HashSet};
use rdd_api::{Error, Job, Provenance, Result, Task, TaskOutput, TaskValue};

use crate::Event;
use crate::events::Listeners;
use stage::{ActiveStage, Closed};

/// A task is named by the time of its start.
pub type TaskId = u64;
type StageId = u64;
pub type Reply = SyncSender<Result<Vec<TaskValue>>>;

pub enum Input<'a> {
    /// A job that may not run fails at once, but is still a job to the listeners.
    JobSubmitted {
        job: Job,
        reply: Reply,
        may_run: Result<()>,
    },
    /// Those with this name, or all.
    JobsCancelled(Option<&'a str>),
    TaskEnded(TaskId, Outcome),
}

pub enum Outcome {
    Ended { worker: Option<u64>, result: Result<TaskOutput> },
    WorkerLost(u64),
}

#[derive(Default)]
pub struct Machine {
    pub attempts: usize,
    pub listeners: Listeners,
    time: u64,
    last_job: u64,
    last_stage: StageId,
    stages: BTreeMap<StageId, ActiveStage>,
    /// The stage that is writing each shuffle. Jobs that need the same shuffle share it.
    writers: HashMap<u64, StageId>,
    /// The stages that may have tasks to launch, taking turns.
    turns: VecDeque<StageId>,
    running: HashMap<TaskId, (StageId, usize)>,
    lost_workers: HashSet<u64>,
    /// Stages whose state has changed, and which may now start, or be finished.
    unsettled: Vec<StageId>,
}

impl Machine {
    pub fn handle(&mut self, input: Input<'_>, threads: usize) {
        match input {
            Input::JobSubmitted { job, reply, may_run } => {
                self.last_job += 1;
                let (number, name, last_stage) = (self.last_job, job.name.as_deref(), &job.stage);
                self.listeners.emit(Event::JobStarted {
                    job: number,
                    name,
                    last_stage,
                    slots: threads,
                });
                let id = self.add_stage(ActiveStage::for_job(number, job, reply));
                match may_run {
                    Ok(()) => self.plan(id),
                    Err(error) => self.close(id, Closed::Failed(error)),
                }
            }
            Input::JobsCancelled(name) => {
                let named = self.stages.iter().filter(|(_, stage)| stage.is_job_named(name));
                for id in named.map(|(id, _)| *id).collect::<Vec<_>>() {
                    self.close(id, Closed::Failed(Error::Cancelled));
                }
            }
            Input::TaskEnded(task, outcome) => self.end_task(task, outcome),
        }
        while let Some(id) = self.unsettled.pop() {
            self.settle(id);
        }
    }

    /// The next task to launch, if one is ready and fewer than `slots` are running.
    pub fn next_task(&mut self, slots: usize) -> Option<(TaskId, Task)> {
        while self.running.len() < slots {
            let id = self.turns.pop_front()?;
            let Some(stage) = self.stages.get_mut(&id) else { continue };
            let Some((slot, mut task)) = stage.launch() else {
                stage.has_turn = false;
                continue;
            };
            self.turns.push_back(id);
            let task_id = self.tick();
            self.running.insert(task_id, (id, slot));
            let info = self.stages[&id].task_info(id, task_id, slot);
            self.listeners.emit(Event::TaskStarted { task: info });
            self.listeners.each(|listener| listener.prepare(&info, &mut task));
            return Some((task_id, task));
        }
        None
    }

    pub fn is_idle(&self) -> bool {
        self.stages.is_empty()
            && self.writers.is_empty()
            && self.running.is_empty()
            && self.turns.is_empty()
    }

    fn end_task(&mut self, task: TaskId, outcome: Outcome) {
        let Some((id, slot)) = self.running.remove(&task) else { return };
        let time = self.tick();
        self.stage(id).running -= 1;
        self.unsettled.push(id);
        self.announce_end(id, task, slot, &outcome);
        let handled = match outcome {
            Outcome::Ended { worker, result: Ok(output) } => self.stage(id).accept(
                slot,
                output,
                Provenance { worker: worker.unwrap_or(0), time },
            ),
            Outcome::Ended { result: Err(error), .. } => self.recover(id, slot, task, error),
            Outcome::WorkerLost(worker) => self.lose_worker(id, slot, worker),
        };
        if let Err(error) = handled {
            self.close(id, Closed::Failed(error));
        }
    }

    fn announce_end(&mut self, id: StageId, task: TaskId, slot: usize, outcome: &Outcome) {
        let loss;
        let (worker, result) = match outcome {
            Outcome::Ended { worker, result } => {
                (*worker, result.as_ref().map(TaskOutput::metrics))
            }
            Outcome::WorkerLost(worker) => {
                loss = Error::Executor(format!("worker {worker} was lost"));
                (Some(*worker), Err(&loss))
            }
        };
        let task = self.stages[&id].task_info(id, task, slot);
        self.listeners.emit(Event::TaskEnded { task, worker, result });
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }

    fn stage(&mut self, id: StageId) -> &mut ActiveStage {
        self.stages.get_mut(&id).expect("a stage stays while anything refers to it")
    }
}
