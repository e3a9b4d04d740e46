//! A `tracing` span for each job, stage and task.

use std::collections::BTreeMap;

use rdd_api::{Error, Task, TaskMetrics};
use rdd_scheduler::{Event, Listener, StageInfo, TaskInfo};
use tracing::field::{Empty, display};
use tracing::{Dispatch, Span, debug_span, dispatcher, info_span};

/// The open spans, by id. With no subscriber that wants them, there are none.
#[derive(Default)]
pub struct Spans {
    jobs: BTreeMap<u64, Span>,
    stages: BTreeMap<u64, Span>,
    tasks: BTreeMap<u64, Span>,
}

/// A span with room for what [`close`] records.
macro_rules! measured {
    ($span:ident, $parent:expr, $name:literal, $($field:tt)*) => {
        $span!(
            target: "rdd", parent: $parent, $name, $($field)*,
            rows_in = Empty, rows_out = Empty, shuffle_bytes_read = Empty,
            shuffle_bytes_written = Empty, spilled_bytes = Empty, peak_memory = Empty,
            cache_hits = Empty, error = Empty,
        )
    };
}

impl Listener for Spans {
    fn on_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::JobStarted { job, name, last_stage, .. } => {
                let action = display(last_stage.origin());
                let span = info_span!(target: "rdd", "job", id = job, name, action, error = Empty);
                keep(&mut self.jobs, job, span);
            }
            Event::TaskStarted { task, .. } => self.start_task(&task),
            Event::TaskEnded { task, worker, result, .. } => {
                if let Some(span) = self.tasks.remove(&task.id) {
                    span.record("worker", worker);
                    close(span, result.ok(), result.err());
                }
            }
            Event::StageEnded { stage, metrics, retries, error, .. } => {
                if let Some(span) = self.stages.remove(&stage.id) {
                    span.record("retries", retries);
                    close(span, Some(metrics), error);
                }
            }
            Event::JobEnded { job, error, .. } => {
                if let Some(span) = self.jobs.remove(&job) {
                    close(span, None, error);
                }
            }
            _ => {}
        }
    }

    /// What a closure logs then lies in its task's span, or else its stage's.
    fn prepare(&mut self, info: &TaskInfo<'_>, task: &mut Task) {
        if let Some(span) = self.tasks.get(&info.id).or(self.stages.get(&info.stage.id)).cloned() {
            task.enter_on_run(move || {
                let subscriber = dispatcher::set_default(&subscriber_of(&span));
                (span.entered(), subscriber)
            });
        }
    }
}

impl Spans {
    fn start_task(&mut self, task: &TaskInfo<'_>) {
        let Some(stage) = self.stage(&task.stage) else { return };
        let (partition, attempt) = (task.partition, task.attempt);
        let span = dispatcher::with_default(&subscriber_of(stage), || {
            measured!(debug_span, stage, "task", partition, attempt, worker = Empty)
        });
        keep(&mut self.tasks, task.id, span);
    }

    /// A stage's span opens with its first task, not while it waits for its inputs.
    fn stage(&mut self, stage: &StageInfo<'_>) -> Option<&Span> {
        if !self.stages.contains_key(&stage.id) {
            let (job, id) = (self.jobs.get(&stage.job)?, stage.id);
            let feeds = display(stage.plan.origin());
            let span = dispatcher::with_default(&subscriber_of(job), || {
                measured!(info_span, job, "stage", id, feeds, retries = Empty)
            });
            keep(&mut self.stages, id, span);
        }
        self.stages.get(&stage.id)
    }
}

/// The action's thread may have a subscriber of its own, which other threads do not.
fn subscriber_of(span: &Span) -> Dispatch {
    span.with_subscriber(|(_, subscriber)| subscriber.clone()).unwrap_or_default()
}

fn keep(spans: &mut BTreeMap<u64, Span>, id: u64, span: Span) {
    if !span.is_disabled() {
        spans.insert(id, span);
    }
}

fn close(span: Span, metrics: Option<&TaskMetrics>, error: Option<&Error>) {
    if let Some(metrics) = metrics {
        span.record("rows_in", metrics.rows_in)
            .record("rows_out", metrics.rows_out)
            .record("shuffle_bytes_read", metrics.usage.shuffle_bytes_read)
            .record("shuffle_bytes_written", metrics.usage.shuffle_bytes_written)
            .record("spilled_bytes", metrics.usage.spilled_bytes)
            .record("peak_memory", metrics.usage.peak_memory)
            .record("cache_hits", metrics.cache_hits);
    }
    span.record("error", error.map(ToString::to_string));
    // A registry closes a span's parent through the thread's own subscriber.
    dispatcher::with_default(&subscriber_of(&span), || drop(span));
}
