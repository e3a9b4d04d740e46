//! What the report keeps of one task.

use std::collections::HashMap;
use std::ops::Range;
use std::thread;
use std::time::Duration;

use rdd_api::TaskMetrics;
use rdd_scheduler::TaskInfo;
use serde::{Serialize, Serializer};

use super::record::{Figures, micros};

/// An executor may start a named thread for each task. Those past this share one place.
const MOST_PLACES: usize = 1000;

pub struct TaskRecord {
    pub partition: usize,
    attempt: usize,
    place: usize,
    pub start: Duration,
    pub has_failed: bool,
    pub figures: Figures,
}

impl TaskRecord {
    /// `span` is from its launch to its end. A failed task has no metrics.
    pub fn new(
        task: &TaskInfo<'_>,
        place: usize,
        span: Range<Duration>,
        metrics: Option<&TaskMetrics>,
    ) -> Self {
        let whole = span.end - span.start;
        let mut figures = metrics.map(Figures::of).unwrap_or_default();
        figures.time = metrics.map_or(whole, |metrics| metrics.time.min(whole));
        let (partition, attempt, start) = (task.partition, task.attempt, span.end - figures.time);
        Self { partition, attempt, place, start, has_failed: metrics.is_none(), figures }
    }

    pub fn end(&self) -> Duration {
        self.start + self.figures.time
    }
}

/// A bare list, as names would be most of the page. `readTask` in `page/data.js` has the same order.
impl Serialize for TaskRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (of, place) =
            (&self.figures, [self.partition, self.attempt, self.place].map(|n| n as u64));
        let times = [self.has_failed.into(), micros(self.start), micros(of.time)];
        let sizes = [of.rows_in, of.rows_out, of.read, of.written, of.spilled, of.peak, of.hits];
        serializer.collect_seq(place.iter().chain(&times).chain(&sizes))
    }
}

/// The workers and threads that have run tasks, each with a number.
#[derive(Default)]
pub struct Places(HashMap<String, usize>);

impl Places {
    /// The number of `worker`, or else of this thread.
    pub fn number(&mut self, worker: Option<u64>) -> usize {
        let (thread, worker) = (thread::current(), worker.map(|id| format!("worker {id}")));
        let name = worker.as_deref().or(thread.name()).unwrap_or("threads");
        if let Some(&number) = self.0.get(name) {
            return number;
        }
        let next = self.0.len();
        *self.0.entry(if next < MOST_PLACES { name } else { "others" }.into()).or_insert(next)
    }

    pub fn names(&self) -> Vec<String> {
        let mut names = vec![String::new(); self.0.len()];
        self.0.iter().for_each(|(name, &number)| names[number].clone_from(name));
        names
    }
}
