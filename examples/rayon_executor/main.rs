//! Swaps the executor: tasks run on rayon, under the default scheduler and shuffle.

mod executor;

use std::sync::Arc;

use executor::RayonExecutor;
use rdd_engine::scheduler::DagScheduler;
use rdd_engine::shuffle::{MemoryBudget, SortShuffle};
use rdd_engine::{BoxError, Context, Workspace};

fn main() -> Result<(), BoxError> {
    let budget = MemoryBudget::new(256 << 20, 4)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(budget.max_tasks()).build()?;
    let backend = SortShuffle::new(budget.clone(), &[std::env::temp_dir()])?;
    let scheduler = DagScheduler::new(RayonExecutor(pool));
    let ctx = Context::new(Arc::new(scheduler), Workspace::new(Arc::new(backend), budget), None);

    let sums =
        ctx.range(0..100).key_by(|n| n % 2).reduce_by_key(|a, b| a + b).sort_by_key().collect()?;
    assert_eq!(sums, [(0, 2450), (1, 2500)]);
    println!("{sums:?}");
    Ok(())
}
