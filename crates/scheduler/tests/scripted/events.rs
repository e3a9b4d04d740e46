use std::sync::Arc;

use parking_lot::Mutex;
use rdd_api::Error;
use rdd_scheduler::Event;

use crate::script::Script;
use crate::{SUMS, sums};

/// The events so far, a line for each.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn of(script: &Script) -> Self {
        let log = Self::default();
        let lines = log.0.clone();
        script.scheduler.subscribe(move |event: &Event<'_>| lines.lock().push(describe(event)));
        log
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

fn describe(event: &Event<'_>) -> String {
    let ending = |error: Option<&Error>| match error {
        None => "ended",
        Some(Error::Cancelled) => "cancelled",
        Some(_) => "failed",
    };
    match *event {
        Event::JobStarted { job, slots, .. } => format!("job {job} on {slots}"),
        Event::StagePlanned { stage, tasks, .. } => {
            format!("stage {} of job {}: {tasks}", stage.id, stage.job)
        }
        Event::TaskStarted { task, .. } => {
            format!("task {}.{} try {}", task.stage.id, task.partition, task.attempt)
        }
        Event::TaskEnded { task, worker, result, .. } => {
            format!(
                "task {}.{} {} on {worker:?}",
                task.stage.id,
                task.partition,
                ending(result.err())
            )
        }
        Event::StageEnded { stage, metrics, retries, error, .. } => {
            format!(
                "stage {} {}: {} rows, {retries} retries",
                stage.id,
                ending(error),
                metrics.rows_in
            )
        }
        Event::JobEnded { job, error, .. } => format!("job {job} {}", ending(error)),
        _ => unreachable!("{event:?}"),
    }
}

#[test]
fn events_tell_of_retries_and_skip_a_finished_shuffle() {
    let script = Script::with_attempts(1, 2);
    let (log, sums) = (Log::of(&script), sums(&script.pairs(1), 1));
    let job = script.submit(&sums);
    script.take().fail();
    script.take().lose_worker(5);
    script.run_all();
    assert_eq!(job.rows(), SUMS);
    let expected = [
        "job 1 on 1",
        "stage 1 of job 1: 1",
        "stage 2 of job 1: 1",
        "task 2.0 try 1",
        "task 2.0 failed on None",
        "task 2.0 try 2",
        "task 2.0 failed on Some(5)",
        "task 2.0 try 3",
        "task 2.0 ended on Some(0)",
        "stage 2 ended: 6 rows, 2 retries",
        "task 1.0 try 1",
        "task 1.0 ended on Some(0)",
        "stage 1 ended: 2 rows, 0 retries",
        "job 1 ended",
    ];
    assert_eq!(log.take(), expected);

    script.submit(&sums);
    script.run_all();
    assert_eq!(log.take()[..3], ["job 2 on 1", "stage 3 of job 2: 1", "task 3.0 try 1"]);
}

#[test]
fn every_stage_of_a_failed_job_ends_before_it() {
    let script = Script::new(1);
    let log = Log::of(&script);
    script.submit(&sums(&script.pairs(1), 1).union(&sums(&script.pairs(1), 2)));
    let failing = script.take();
    let started = log.take().pop().unwrap();
    let (failed, abandoned) = if started.starts_with("task 2") { (2, 3) } else { (3, 2) };
    failing.fail();
    let log = log.take();
    assert!(log.contains(&format!("stage {failed} failed: 0 rows, 0 retries")), "{log:?}");
    assert!(log.contains(&format!("stage {abandoned} cancelled: 0 rows, 0 retries")), "{log:?}");
    assert_eq!(log[3..], ["stage 1 failed: 0 rows, 0 retries", "job 1 failed"]);
}

#[test]
fn a_job_whose_rdd_could_not_be_built_starts_and_fails() {
    let script = Script::new(1);
    let log = Log::of(&script);
    assert!(script.pairs(2).repartition(0).count().is_err());
    let log = log.take();
    assert_eq!([&log[0], &log[3]], ["job 1 on 1", "job 1 failed"]);
}

#[test]
fn a_listener_may_cancel_but_not_run_a_job() {
    let script = Script::new(1);
    let (ctx, refusal) = (Arc::new(Mutex::new(Some(script.ctx.clone()))), Log::default());
    let refusals = refusal.0.clone();
    script.scheduler.subscribe(move |event: &Event<'_>| {
        if let Event::TaskEnded { .. } = event {
            let ctx = ctx.lock().take().unwrap();
            refusals.lock().push(ctx.range(0..1).count().unwrap_err().to_string());
            ctx.cancel_all_jobs();
        }
    });
    let job = script.submit(&script.pairs(3));
    assert_eq!(script.run_all(), 1);
    assert_eq!(job.error(), "the job was cancelled");
    assert!(refusal.take()[0].ends_with("a listener cannot run a job"));
}

#[test]
fn a_listener_that_panics_is_dropped_and_the_others_go_on() {
    let script = Script::new(1);
    let calls = Arc::new(());
    let held = calls.clone();
    script.scheduler.subscribe(move |_: &Event<'_>| panic!("{held:?}"));
    let log = Log::of(&script);
    let job = script.submit(&sums(&script.pairs(2), 1));
    script.run_all();
    assert_eq!((job.rows(), Arc::strong_count(&calls)), (SUMS.to_vec(), 1));
    assert_eq!(log.take().last().unwrap(), "job 1 ended");
}
