//! Swaps the shuffle backend: blocks stay in a map, under the default scheduler and thread pool.

mod backend;

use std::sync::Arc;

use backend::MapBackend;
use rdd_engine::scheduler::DagScheduler;
use rdd_engine::shuffle::MemoryBudget;
use rdd_engine::{BoxError, Context, ThreadPool, Workspace};

fn main() -> Result<(), BoxError> {
    let budget = MemoryBudget::new(256 << 20, 4)?;
    let scheduler = DagScheduler::new(ThreadPool::new(budget.max_tasks())?);
    let ctx = Context::new(Arc::new(scheduler), Workspace::new(Arc::new(MapBackend), budget), None);

    let sums =
        ctx.range(0..100).key_by(|n| n % 2).reduce_by_key(|a, b| a + b).sort_by_key().collect()?;
    assert_eq!(sums, [(0, 2450), (1, 2500)]);
    println!("{sums:?}");
    Ok(())
}
