//! The tests that every [`Executor`] must pass.
//!
//! The checks are `#[inline]`, so that their operators are compiled only into programs that call
//! them. No closure that must run captures anything, so an executor that ships tasks can take them.

use std::panic;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use rdd_api::{Context, Error, Result, Workspace};
use rdd_shuffle::{MemoryBudget, SortShuffle};

use crate::{DagScheduler, Executor};

/// A check that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);

type Check = fn(&Context) -> Result<()>;

/// Checks the executor that `start` gives, under the default scheduler and shuffle. An executor
/// whose [`Worker`](rdd_api::ship::Worker) is in this process can give it the workspace.
///
/// ```
/// # struct Inline;
/// # impl rdd_scheduler::Executor for Inline {
/// #     fn slots(&self) -> usize { 1 }
/// #     fn launch(&self, task: rdd_api::Task, completion: rdd_scheduler::Completion) {
/// #         completion.finish(task.run());
/// #     }
/// # }
/// rdd_scheduler::conformance::check_executor(|_workspace| Inline);
/// ```
///
/// # Panics
/// At the first check that fails or hangs, which the message names.
pub fn check_executor<E: Executor>(start: impl FnOnce(&Workspace) -> E) {
    let budget = MemoryBudget::new(256 << 20, 8).expect("the budget is large enough");
    let backend = SortShuffle::new(budget.clone(), &[std::env::temp_dir()])
        .expect("the temporary folder can be written to");
    let workspace = Workspace::new(Arc::new(backend), budget);
    let executor = start(&workspace);
    assert!(executor.slots() > 0, "an executor must have a slot");
    let ships_tasks = executor.ships_tasks();
    let scheduler = DagScheduler::new(executor);
    let ctx = Context::new(Arc::new(scheduler.clone()), workspace, None);
    check_context(&ctx);
    if !ships_tasks {
        run(&ctx, "every slot runs a task at the same time", slots_run_at_once);
    }
    assert!(scheduler.is_idle(), "every task must have ended");
}

/// The same checks, for a context that is wired some other way: an engine with its own workers, or
/// a scheduler of your own.
///
/// # Panics
/// At the first check that fails or hangs, which the message names.
#[inline]
pub fn check_context(ctx: &Context) {
    let checks: [(&str, Check); 8] = [
        ("each task runs once, and its result keeps its place", results_keep_their_places),
        ("shuffles carry every row", shuffles_carry_every_row),
        ("the cache and broadcasts work", cache_and_broadcast),
        ("a task's panic or error comes back as it is", failures_come_back),
        ("a failure stops the other tasks", failure_stops_other_tasks),
        ("a job can be cancelled", jobs_can_be_cancelled),
        ("jobs from several threads run side by side", jobs_from_threads),
        ("a closure that captures runs or is refused", captures_run_or_are_refused),
    ];
    checks.into_iter().for_each(|(promise, check)| run(ctx, promise, check));
}

fn run(ctx: &Context, promise: &str, check: Check) {
    let (ctx, (reply, result)) = (ctx.clone(), mpsc::channel());
    let checker = thread::spawn(move || reply.send(check(&ctx)).is_ok());
    match result.recv_timeout(PATIENCE) {
        // Joining drops the thread's context before the caller looks for what is left.
        Ok(Ok(())) => drop(checker.join()),
        Ok(Err(error)) => panic!("it must hold that {promise}, but: {error}"),
        Err(RecvTimeoutError::Timeout) => panic!("it must hold that {promise}, but the check hung"),
        Err(RecvTimeoutError::Disconnected) => panic!("it must hold that {promise}"),
    }
}

#[inline]
fn results_keep_their_places(ctx: &Context) -> Result<()> {
    let seen = ctx.accumulator(0u64);
    let rows = ctx.range_in(100, 0..1000);
    let rows = rows.with(seen.clone(), |rows, seen| rows.inspect(move |_| seen.add(1)));
    assert!(rows.collect()?.into_iter().eq(0..1000));
    assert_eq!(seen.value(), 1000);
    assert_eq!(ctx.range_in(3, 0..6).run_job([2, 0], |rows| rows.sum::<u64>())?, [9, 1]);
    assert_eq!(ctx.range_in(3, 0..6).run_job([], |rows| rows.sum::<u64>())?, []);
    Ok(())
}

#[inline]
fn shuffles_carry_every_row(ctx: &Context) -> Result<()> {
    let sums = ctx.range_in(7, 0..3000).map(|n| (n % 3, n)).reduce_by_key_in(5, |a, b| a + b);
    let names = ctx.range_in(2, 0..3).map(|key| (key, key * 10));
    let joined = sums.join(&names).sort_by_key();
    let expected = [(0, (1_498_500, 0)), (1, (1_499_500, 10)), (2, (1_500_500, 20))];
    // The second job reads what the first one wrote.
    assert_eq!([joined.collect()?, joined.collect()?], [expected; 2]);
    Ok(())
}

#[inline]
fn cache_and_broadcast(ctx: &Context) -> Result<()> {
    let factor = ctx.broadcast(3u64);
    let rows = ctx.range_in(4, 0..100);
    let rows = rows.with(factor, |rows, factor| rows.map(move |n| n * *factor)).cache();
    assert_eq!([rows.sum()?, rows.sum()?], [14_850; 2]);
    Ok(())
}

#[inline]
fn failures_come_back(ctx: &Context) -> Result<()> {
    let rows = ctx.range_in(4, 0..4);
    let result = rows.inspect(|n| fail_if(*n == 2)).count();
    assert!(is_planned_panic(&result, 2), "{result:?}");
    let result = rows.try_map(|n| if n == 1 { Err("no ones".into()) } else { Ok(n) }).count();
    assert!(matches!(result, Err(Error::Failed { partition: Some(1), .. })), "{result:?}");
    assert_eq!(rows.count()?, 4);
    Ok(())
}

#[inline]
fn failure_stops_other_tasks(ctx: &Context) -> Result<()> {
    let result = ctx.range_in(4, 0..u64::MAX).inspect(|n| fail_if(*n == 100_000)).count();
    assert!(is_planned_panic(&result, 0), "{result:?}");
    Ok(())
}

#[inline]
fn jobs_can_be_cancelled(ctx: &Context) -> Result<()> {
    let endless = ctx.range_in(2, 0..u64::MAX).filter(|n| *n == 1);
    let (running, ended) = mpsc::channel::<()>();
    let result = thread::scope(|scope| {
        // Nothing tells when the job has started, so it is cancelled until it ends.
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                ctx.cancel_jobs_named("endless");
            }
        });
        let _running = running;
        ctx.with_job_name("endless", || endless.count())
    });
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
    Ok(())
}

#[inline]
fn jobs_from_threads(ctx: &Context) -> Result<()> {
    let shared = ctx.range_in(6, 0..600).map(|n| (n % 50, n)).reduce_by_key(|a, b| a + b);
    thread::scope(|scope| {
        let jobs = [(); 4].map(|()| scope.spawn(|| shared.values().sum()));
        jobs.into_iter().try_for_each(|job| {
            assert_eq!(job.join().expect("an action does not panic")?, 179_700);
            Ok(())
        })
    })
}

#[inline]
fn captures_run_or_are_refused(ctx: &Context) -> Result<()> {
    let limit = std::hint::black_box(7);
    let result = ctx.range_in(2, 0..10).filter(move |n| *n > limit).count();
    assert!(matches!(result, Ok(2) | Err(Error::NotShippable { .. })), "{result:?}");
    Ok(())
}

#[inline]
fn slots_run_at_once(ctx: &Context) -> Result<()> {
    let slots = ctx.default_parallelism();
    let meeting = Barrier::new(slots);
    ctx.range_in(slots, 0..slots as u64).for_each(move |_| _ = meeting.wait())
}

/// Panics, but prints nothing.
fn fail_if(condition: bool) {
    if condition {
        panic::resume_unwind(Box::new("planned"));
    }
}

fn is_planned_panic(result: &Result<u64>, in_partition: usize) -> bool {
    matches!(result, Err(Error::Panic { partition, message, .. })
        if *partition == Some(in_partition) && message == "planned")
}
