//! One stage that a job is waiting for.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use rdd_api::{
    Cancellation, Error, Job, Provenance, Result, Stage, Task, TaskMetrics, TaskOutput, TaskValue,
};

use super::recovery::Fault;
use super::{Reply, StageId, TaskId};
use crate::events::Listeners;
use crate::{Event, StageInfo, TaskInfo};

pub struct ActiveStage {
    pub stage: Stage,
    /// The number of the job that first needed it.
    pub owner: u64,
    /// Set if this is the last stage of a job.
    job: Option<JobState>,
    /// The tasks to launch: places in the job's list of partitions, or map numbers.
    pub pending: VecDeque<usize>,
    pub running: usize,
    /// The stages that this one waits for.
    pub parents: BTreeSet<StageId>,
    /// The stages that wait for this one.
    pub children: BTreeSet<StageId>,
    pub has_turn: bool,
    pub closed: Option<Closed>,
    pub faults: HashMap<Fault, usize>,
    /// How often each slot was queued again.
    pub retries: HashMap<usize, usize>,
    metrics: TaskMetrics,
    cancellation: Cancellation,
}

struct JobState {
    name: Option<Arc<str>>,
    partitions: Vec<usize>,
    values: Vec<Option<TaskValue>>,
    reply: Reply,
}

/// Why a stage launches no more tasks. It stays until those that are running have ended.
#[derive(Clone)]
pub enum Closed {
    /// No job needs it any more.
    Abandoned,
    Failed(Error),
}

impl ActiveStage {
    pub fn new(owner: u64, stage: Stage, pending: impl IntoIterator<Item = usize>) -> Self {
        Self {
            stage,
            owner,
            job: None,
            pending: pending.into_iter().collect(),
            running: 0,
            parents: BTreeSet::new(),
            children: BTreeSet::new(),
            has_turn: false,
            closed: None,
            faults: HashMap::default(),
            retries: HashMap::default(),
            metrics: TaskMetrics::default(),
            cancellation: Cancellation::default(),
        }
    }

    pub fn for_job(number: u64, Job { stage, partitions, name, .. }: Job, reply: Reply) -> Self {
        let (slots, values) = (0..partitions.len(), partitions.iter().map(|_| None).collect());
        Self {
            job: Some(JobState { name, partitions, values, reply }),
            ..Self::new(number, stage, slots)
        }
    }

    pub fn is_job_named(&self, name: Option<&str>) -> bool {
        self.job.as_ref().is_some_and(|job| name.is_none() || job.name.as_deref() == name)
    }

    pub fn info(&self, id: StageId) -> StageInfo<'_> {
        StageInfo { id, job: self.owner, plan: &self.stage }
    }

    pub fn task_info(&self, id: StageId, task: TaskId, slot: usize) -> TaskInfo<'_> {
        let attempt = 1 + self.retries.get(&slot).unwrap_or(&0);
        TaskInfo { id: task, stage: self.info(id), partition: self.partition(slot), attempt }
    }

    pub fn launch(&mut self) -> Option<(usize, Task)> {
        let slot = self.pending.pop_front_if(|_| self.parents.is_empty())?;
        self.running += 1;
        Some((slot, self.stage.task(self.partition(slot), self.cancellation.clone())))
    }

    pub fn accept(
        &mut self,
        slot: usize,
        output: TaskOutput,
        provenance: Provenance,
    ) -> Result<()> {
        self.metrics.add(output.metrics());
        let value = self.stage.accept(self.partition(slot), output, provenance)?;
        if let Some(job) = &mut self.job {
            job.values[slot] = value;
        }
        Ok(())
    }

    pub fn close(&mut self, why: Closed) {
        self.closed = Some(why);
        self.pending.clear();
        self.cancellation.cancel();
    }

    /// Ends the stage. If it is a job's last, the job's caller wakes.
    pub fn retire(self, id: StageId, listeners: &mut Listeners) {
        self.announce_end(id, listeners);
        let Self { stage, job, closed, .. } = self;
        if let (Some(shuffle), Some(_)) = (stage.shuffle(), &closed) {
            shuffle.discard_if_unfinished();
        }
        // The caller may drop its RDDs as soon as it wakes, and expects their files to go then.
        drop(stage);
        if let Some(JobState { values, reply, .. }) = job {
            let result = match closed {
                Some(Closed::Failed(error)) => Err(error),
                _ => Ok(values
                    .into_iter()
                    .map(|value| value.expect("every task has ended well"))
                    .collect()),
            };
            // This fails only if the caller has dropped its handle.
            let _ = reply.send(result);
        }
    }

    fn announce_end(&self, id: StageId, listeners: &mut Listeners) {
        let cancelled = Error::Cancelled;
        let error = self.closed.as_ref().map(|closed| match closed {
            Closed::Failed(error) => error,
            Closed::Abandoned => &cancelled,
        });
        let (stage, retries) = (self.info(id), self.retries.values().sum());
        listeners.emit(Event::StageEnded { stage, metrics: &self.metrics, retries, error });
        if self.job.is_some() {
            listeners.emit(Event::JobEnded { job: self.owner, error });
        }
    }

    fn partition(&self, slot: usize) -> usize {
        self.job.as_ref().map_or(slot, |job| job.partitions[slot])
    }
}
