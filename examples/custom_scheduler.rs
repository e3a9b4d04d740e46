//! Swaps the scheduler: every task runs on the caller's thread, which suits a debugger.

use std::sync::{Arc, Mutex};

use rdd_engine::shuffle::{MemoryBudget, SortShuffle};
use rdd_engine::{BoxError, Cancellation, Context, Job, Provenance, Result, Scheduler, Stage};
use rdd_engine::{TaskValue, Workspace};

/// Runs one job at a time. It neither recovers lost rows nor cancels.
#[derive(Default)]
struct Sequential(Mutex<()>);

impl Scheduler for Sequential {
    fn run_job(&self, job: Job) -> Result<Vec<TaskValue>> {
        let _turn = self.0.lock();
        run_stage(&job.stage, &job.partitions)
    }

    fn cancel_jobs(&self, _name: Option<&str>) {}

    fn slots(&self) -> usize {
        1
    }
}

fn run_stage(stage: &Stage, partitions: &[usize]) -> Result<Vec<TaskValue>> {
    for input in stage.inputs() {
        let missing = input.missing_outputs();
        if !missing.is_empty() {
            run_stage(&input.map_stage(), &missing)?;
        }
    }
    let mut values = Vec::new();
    for &partition in partitions {
        println!("partition {partition} of {stage:?}");
        let output = stage.task(partition, Cancellation::default()).run()?;
        values.extend(stage.accept(partition, output, Provenance::default())?);
    }
    Ok(values)
}

fn main() -> Result<(), BoxError> {
    let budget = MemoryBudget::new(256 << 20, 1)?;
    let backend = SortShuffle::new(budget.clone(), &[std::env::temp_dir()])?;
    let workspace = Workspace::new(Arc::new(backend), budget);
    let ctx = Context::new(Arc::new(Sequential::default()), workspace, None);

    let sums = ctx.range_in(3, 0..100).key_by(|n| n % 2).reduce_by_key(|a, b| a + b);
    assert_eq!(sums.sort_by_key().collect()?, [(0, 2450), (1, 2500)]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
