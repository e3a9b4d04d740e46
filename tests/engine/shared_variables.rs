//! Accumulators count once, whatever is run again.

use rdd_engine::Accumulator;
use rdd_engine::prelude::*;

use crate::recovery::DAMAGES;
use crate::support::{Mode, Setup, engine_in, in_every_mode};
use crate::{Calls, assert_fails};

fn counted(ctx: &Context) -> (Rdd<u64>, Accumulator<u64>) {
    let total = ctx.accumulator(0);
    (
        ctx.range_in(4, 0..4000)
            .with(total.clone(), |rdd, total| rdd.inspect(move |_| total.add(1))),
        total,
    )
}

/// `rdd`, with a task that fails once, after some of its rows.
fn failing_once(rdd: &Rdd<u64>) -> Rdd<u64> {
    let calls = Calls::default();
    rdd.inspect(move |_| assert_ne!(calls.add(), 1500))
}

#[test]
fn broadcasts_and_accumulators_reach_every_executor() {
    in_every_mode(|ctx| {
        let (names, long) =
            (ctx.broadcast(["ab".to_owned(), "cde".to_owned()]), ctx.accumulator(0));
        let lengths = ctx.range(0..10).with((names, long.clone()), |rdd, (names, long)| {
            rdd.map(move |n| names[n as usize % 2].len()).inspect(move |len| long.add(len / 3))
        });
        assert_eq!((lengths.repartition(3).sum().unwrap(), long.value()), (25, 5));
    });
}

#[test]
fn accumulators_in_one_task_keep_their_own_totals() {
    let ctx = LocalEngine::new().start().unwrap();
    let all = (ctx.accumulator(0u64), ctx.accumulator(0u64), ctx.accumulator(0.0));
    let (sum, count, halves) = all.clone();
    let add = move |n| {
        sum.add(n);
        halves.add(0.5);
        count.add(1);
    };
    ctx.range_in(3, 0..100).for_each(add).unwrap();
    assert_eq!((all.0.value(), all.1.value(), all.2.value()), (4950, 100, 50.0));
}

#[test]
fn a_retried_task_counts_once() {
    let ctx = Setup { attempts: 2, ..Setup::default() }.start();
    let (rows, total) = counted(&ctx);
    assert_eq!((failing_once(&rows).count().unwrap(), total.value()), (4000, 4000));
}

#[test]
fn a_retry_that_only_reads_the_cache_still_counts_once() {
    let ctx = Setup { attempts: 2, ..Setup::default() }.start();
    let (rows, total) = counted(&ctx);
    let cached = rows.cache().map(|n| n).cache();
    assert_eq!((failing_once(&cached).count().unwrap(), total.value()), (4000, 4000));
    assert_eq!((cached.count().unwrap(), total.value()), (4000, 4000));
}

#[test]
fn a_recomputed_stage_or_cached_partition_counts_once() {
    let ctx = engine_in(Mode::Disk);
    for keep in
        [|rdd: &Rdd<u64>| rdd.repartition(2), |rdd: &Rdd<u64>| rdd.persist(StorageLevel::Disk)]
    {
        let (rows, total) = counted(&ctx);
        let kept = keep(&rows);
        kept.count().unwrap();
        ctx.spill_files().iter().for_each(|file| DAMAGES[0](file));
        assert_eq!((kept.count().unwrap(), total.value()), (4000, 4000));
    }
}

#[test]
fn a_panic_while_the_driver_merges_is_an_error() {
    let ctx = engine_in(Mode::Memory);
    let total = ctx.accumulator_with(0, |_, _| panic!("merging"));
    assert_fails(
        ctx.range_in(1, 0..1).for_each(move |_| total.add(1)),
        &["for_each at", "merging"],
    );
}
