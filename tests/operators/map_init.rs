use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rdd_engine::Result;

use crate::support::Setup;

/// How often `init` runs for two jobs over 20 partitions.
fn inits(threads: usize, rows: u64) -> Result<usize> {
    let (ctx, inits) =
        (Setup { threads, ..Setup::default() }.start(), Arc::new(AtomicUsize::new(0)));
    let counter = inits.clone();
    let mapped =
        ctx.range_in(20, 0..rows).map_init(move || Ok(counter.fetch_add(1, Relaxed)), |_, n| n);
    assert_eq!((mapped.count()?, mapped.count()?), (rows, rows));
    Ok(inits.load(Relaxed))
}

#[test]
fn init_runs_at_most_once_for_each_thread() -> Result<()> {
    assert_eq!(inits(1, 50_000)?, 1);
    assert!((1..=3).contains(&inits(3, 50_000)?));
    Ok(())
}

#[test]
fn init_does_not_run_without_rows() -> Result<()> {
    assert_eq!(inits(2, 0)?, 0);
    Ok(())
}

#[test]
fn a_state_that_saw_a_panic_is_not_used_again() -> Result<()> {
    let ctx = Setup { threads: 1, ..Setup::default() }.start();
    let was_damaged = ctx.range_in(2, 0..2).map_init(
        || Ok(false),
        |is_damaged, n| {
            *is_damaged |= n == 1;
            assert_ne!(n, 1);
            *is_damaged
        },
    );
    assert!(was_damaged.count().is_err());
    assert_eq!(was_damaged.first()?, Some(false));
    Ok(())
}
