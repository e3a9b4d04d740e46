//! The HTML report: events become a record of each job, which goes into the page when the job ends.

mod file;
mod findings;
mod record;
mod repeats;
mod sources;
mod tasks;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rdd_api::Error;
use rdd_scheduler::{Event, Listener};

use file::ReportFile;
use record::{JobRecord, StageRecord, Totals, message};
use repeats::Repeats;
use sources::Sources;
use tasks::{Places, TaskRecord};

/// The running jobs keep this many tasks between them. Later ones count only in their stage's sums,
/// unless they are its slowest so far.
const MOST_TASKS: usize = 200_000;

pub struct Report {
    file: ReportFile,
    started: Instant,
    jobs: BTreeMap<u64, JobRecord>,
    /// The stages that have not ended, and the tasks.
    stages: BTreeMap<u64, StageRecord>,
    launches: BTreeMap<u64, Duration>,
    kept_tasks: usize,
    places: Places,
    sources: Sources,
    repeats: Repeats,
    totals: Totals,
}

impl Report {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: ReportFile::create(path)?,
            started: Instant::now(),
            jobs: BTreeMap::new(),
            stages: BTreeMap::new(),
            launches: BTreeMap::new(),
            kept_tasks: 0,
            places: Places::default(),
            sources: Sources::default(),
            repeats: Repeats::default(),
            totals: Totals::default(),
        })
    }

    /// A shared stage may outlive the job that first needed it. It then goes to one that reads it.
    fn file_stage(&mut self, owner: u64, stage: StageRecord) {
        let reads_it = |(_, other): &(_, &StageRecord)| other.reads(&stage);
        let reader = || self.stages.iter().find(reads_it).map(|(_, reader)| reader.job);
        let job = Some(owner).filter(|job| self.jobs.contains_key(job)).or_else(reader);
        match job.and_then(|job| self.jobs.get_mut(&job)) {
            Some(job) => job.stages.push(stage),
            None => self.kept_tasks -= stage.tasks.len(),
        }
    }

    fn end_job(&mut self, id: u64, error: Option<&Error>, now: Duration) {
        let Some(mut job) = self.jobs.remove(&id) else { return };
        self.kept_tasks -= job.stages.iter().map(|stage| stage.tasks.len()).sum::<usize>();
        job.finish(now, error);
        job.findings = findings::of(&job);
        job.findings.extend(self.repeats.add(&job));
        job.totals = self.totals.add(&job);
        job.places = self.places.names();
        self.file.add(&job);
    }
}

impl Listener for Report {
    fn on_event(&mut self, event: &Event<'_>) {
        let now = self.started.elapsed();
        match *event {
            Event::JobStarted { job, name, last_stage, slots, .. } => {
                let action = self.sources.site(last_stage.origin());
                self.jobs.insert(job, JobRecord::new(job, name, action, slots, now));
            }
            Event::StagePlanned { stage, .. } => {
                self.stages.insert(stage.id, StageRecord::new(&stage, &mut self.sources));
            }
            Event::TaskStarted { task, .. } => {
                self.launches.insert(task.id, now);
            }
            Event::TaskEnded { task, worker, result, .. } => {
                let launched = self.launches.remove(&task.id).unwrap_or(now);
                if let Some(stage) = self.stages.get_mut(&task.stage.id) {
                    let place = self.places.number(worker);
                    let record = TaskRecord::new(&task, place, launched..now, result.ok());
                    let is_kept =
                        stage.add_task(record, result.err(), self.kept_tasks < MOST_TASKS);
                    self.kept_tasks += usize::from(is_kept);
                }
            }
            Event::StageEnded { stage, metrics, retries, error, .. } => {
                if let Some(mut record) = self.stages.remove(&stage.id) {
                    (record.retries, record.error) = (retries, error.map(message));
                    record.set_metrics(metrics);
                    self.file_stage(stage.job, record);
                }
            }
            Event::JobEnded { job, error, .. } => self.end_job(job, error, now),
            _ => {}
        }
    }
}
