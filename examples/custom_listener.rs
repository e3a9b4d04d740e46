//! Listens to the scheduler's events while a program with a few common mistakes runs. To see what
//! the report makes of them: `RDD_REPORT=report.html cargo run --release --example custom_listener`.

use rdd_engine::prelude::*;
use rdd_engine::scheduler::Event;

fn print_stage(event: &Event<'_>) {
    if let Event::StageEnded { stage, metrics, .. } = event {
        println!(
            "{:>9} rows in {:>8.1?} for {}",
            metrics.rows_in,
            metrics.time,
            stage.plan.origin()
        );
    }
}

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().listener(print_stage).start()?;
    let ids = ctx.range_in(16, 0..8_000_000);
    let visits = ids.map(|id| (user_of(id), id % 977));
    let by_user = visits.partition_by(16);
    let scores = by_user.map(|(user, page)| (user, score(page)));
    let totals = scores.reduce_by_key(|a, b| a + b);
    let active = totals.filter(|(_, total)| *total > 50);

    let users = ctx.with_job_name("active users", || active.count())?;
    let best = active.values().max()?;
    let total = active.values().sum()?;
    println!("{users} active users, with {total} points, of which one has {best:?}");
    Ok(())
}

/// Half of the visits are anonymous, which is user 0.
fn user_of(id: u64) -> u64 {
    if id.is_multiple_of(2) { 0 } else { id % 4_000_037 }
}

fn score(page: u64) -> u64 {
    (0..20).fold(page, |state, round| (state * state + round) % 1009) % 100
}
