//! What the report keeps of a job. It holds no RDD, so it keeps no rows alive. The page reads it as
//! JSON, with times in microseconds since the report began.

use std::collections::BTreeMap;
use std::time::Duration;

use rdd_api::{AnyRdd, Error, ShuffleDependency, ShuffleReason, TaskMetrics};
use rdd_scheduler::StageInfo;
use serde::{Serialize, Serializer};

use super::findings::Finding;
use super::sources::{Site, Sources};
use super::tasks::TaskRecord;
use crate::units::clipped;

const MOST_FAILURES: usize = 20;
const LONGEST_NAME: usize = 200;

#[derive(Serialize)]
pub struct JobRecord {
    id: u64,
    name: Option<String>,
    pub action: Site,
    pub slots: usize,
    #[serde(serialize_with = "as_micros")]
    start: Duration,
    #[serde(serialize_with = "as_micros")]
    pub time: Duration,
    pub error: Option<String>,
    /// Once the job has ended, in an order in which they can run.
    pub stages: Vec<StageRecord>,
    pub findings: Vec<Finding>,
    pub places: Vec<String>,
    pub totals: Totals,
}

/// All jobs so far, of which the page may hold only some.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    jobs: u64,
    failed: u64,
    #[serde(serialize_with = "as_micros")]
    time: Duration,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StageRecord {
    #[serde(skip)]
    pub job: u64,
    /// The shuffling operator or the action that it runs for.
    pub feeds: Site,
    pub partitions: usize,
    pub rdds: Vec<RddRecord>,
    inputs: Vec<ShuffleRecord>,
    pub output: Option<ShuffleRecord>,
    #[serde(serialize_with = "as_micros")]
    pub start: Duration,
    #[serde(serialize_with = "as_micros")]
    pub end: Duration,
    pub figures: Figures,
    pub task_count: usize,
    pub tasks: Vec<TaskRecord>,
    #[serde(skip)]
    longest_task: Duration,
    /// The errors of the first failed tasks, by their place in `tasks`.
    pub failures: BTreeMap<usize, String>,
    pub retries: usize,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct RddRecord {
    #[serde(skip)]
    pub id: u64,
    #[serde(skip)]
    pub parents: Vec<u64>,
    #[serde(skip)]
    pub partitions: usize,
    pub site: Site,
    pub name: Option<String>,
    pub cached: bool,
    pub computed: u64,
    rows: u64,
}

#[derive(Serialize)]
pub struct ShuffleRecord {
    id: u64,
    site: Site,
    partitioner: String,
    combines: bool,
    reason: String,
    /// The operator that made this shuffle necessary, and the one to use in its place.
    #[serde(skip)]
    pub avoidable: Option<(Site, &'static str)>,
}

/// The metrics of a task or a stage.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    #[serde(serialize_with = "as_micros")]
    pub time: Duration,
    pub rows_in: u64,
    pub rows_out: u64,
    pub read: u64,
    pub written: u64,
    pub spilled: u64,
    pub peak: u64,
    pub hits: u64,
}

impl JobRecord {
    pub fn new(id: u64, name: Option<&str>, action: Site, slots: usize, start: Duration) -> Self {
        let name = name.map(|name| clipped(name, LONGEST_NAME));
        let (time, error, stages, findings, places, totals) = Default::default();
        Self { id, name, action, slots, start, time, error, stages, findings, places, totals }
    }

    pub fn finish(&mut self, end: Duration, error: Option<&Error>) {
        (self.time, self.error) = (end - self.start, error.map(message));
        self.stages.sort_by_key(|stage| stage.output.as_ref().map_or(u64::MAX, |output| output.id));
    }
}

impl Totals {
    pub fn add(&mut self, job: &JobRecord) -> Self {
        self.jobs += 1;
        self.failed += u64::from(job.error.is_some());
        self.time += job.time;
        *self
    }
}

impl StageRecord {
    pub fn new(stage: &StageInfo<'_>, sources: &mut Sources) -> Self {
        let plan = stage.plan;
        Self {
            job: stage.job,
            feeds: sources.site(plan.origin()),
            partitions: plan.rdd().num_partitions(),
            rdds: plan.rdds().iter().map(|rdd| RddRecord::new(rdd, sources)).collect(),
            inputs: plan.inputs().iter().map(|input| ShuffleRecord::new(input, sources)).collect(),
            output: plan.shuffle().map(|output| ShuffleRecord::new(output, sources)),
            start: Duration::ZERO,
            end: Duration::ZERO,
            figures: Figures::default(),
            task_count: 0,
            tasks: Vec::new(),
            longest_task: Duration::ZERO,
            failures: BTreeMap::new(),
            retries: 0,
            error: None,
        }
    }

    /// Counts a task, and returns whether it is kept. Without room, only one that stands out is.
    pub fn add_task(&mut self, task: TaskRecord, error: Option<&Error>, has_room: bool) -> bool {
        self.start = if self.task_count == 0 { task.start } else { self.start.min(task.start) };
        self.end = task.end();
        self.task_count += 1;
        let error = error.filter(|_| self.failures.len() < MOST_FAILURES);
        self.failures.extend(error.map(|error| (self.tasks.len(), message(error))));
        let is_kept = has_room || error.is_some() || task.figures.time > self.longest_task;
        self.longest_task = self.longest_task.max(task.figures.time);
        self.tasks.extend(is_kept.then_some(task));
        is_kept
    }

    pub fn set_metrics(&mut self, metrics: &TaskMetrics) {
        self.figures = Figures::of(metrics);
        for rdd in &mut self.rdds {
            let part = metrics.rdds.get(&rdd.id).copied().unwrap_or_default();
            (rdd.computed, rdd.rows) = (part.computed, part.rows);
        }
    }

    /// From the start of its first task to the end of its last.
    pub fn span(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }

    pub fn reads(&self, other: &Self) -> bool {
        other.output.as_ref().is_some_and(|output| self.inputs.iter().any(|it| it.id == output.id))
    }
}

impl RddRecord {
    fn new(rdd: &AnyRdd, sources: &mut Sources) -> Self {
        Self {
            id: rdd.id(),
            parents: rdd.dependencies().iter().map(|dependency| dependency.parent().id()).collect(),
            partitions: rdd.num_partitions(),
            site: sources.site(rdd.origin()),
            name: rdd.name().map(|name| clipped(&name, LONGEST_NAME)),
            cached: rdd.storage_level().is_some(),
            computed: 0,
            rows: 0,
        }
    }
}

impl ShuffleRecord {
    fn new(shuffle: &ShuffleDependency, sources: &mut Sources) -> Self {
        let reason = shuffle.reason();
        // With another count, the rows would have to move even if they had kept their partitioner.
        let avoidable = match &reason {
            ShuffleReason::Dropped { by, partitioner, instead: Some(instead) }
                if partitioner.num_partitions() == shuffle.partitioner().num_partitions() =>
            {
                Some((sources.site(by), *instead))
            }
            _ => None,
        };
        Self {
            id: shuffle.id(),
            site: sources.site(shuffle.origin()),
            partitioner: clipped(&format!("{:?}", shuffle.partitioner()), LONGEST_NAME),
            combines: shuffle.map_side_combine(),
            reason: clipped(&reason.to_string(), 2 * LONGEST_NAME),
            avoidable,
        }
    }
}

impl Figures {
    pub fn of(metrics: &TaskMetrics) -> Self {
        Self {
            time: metrics.time,
            rows_in: metrics.rows_in,
            rows_out: metrics.rows_out,
            read: metrics.usage.shuffle_bytes_read,
            written: metrics.usage.shuffle_bytes_written,
            spilled: metrics.usage.spilled_bytes,
            peak: metrics.usage.peak_memory,
            hits: metrics.cache_hits,
        }
    }
}

pub fn message(error: &Error) -> String {
    clipped(&error.to_string(), 4000)
}

pub fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}

pub fn as_micros<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(micros(*duration))
}
