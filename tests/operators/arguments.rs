//! A bad argument is an error that names the operator, where it was written and what is wrong.

use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::model::{Row, assert_fails, compose};
use crate::support::engine;

macro_rules! assert_each_fails {
    ($reason:expr, $($input:ident.$operator:ident $arguments:tt $(.$action:ident())?),* $(,)?) => {$(
        let result = $input.$operator $arguments $(.$action())?;
        let operator = stringify!($operator).trim_end_matches("_in");
        assert_fails(result, &[operator, "arguments.rs", $reason]);
    )*};
}

fn pairs(ctx: &Context) -> Rdd<Row> {
    ctx.range_in(2, 0..10).key_by(|n| n % 2)
}

#[test]
fn rows_need_a_partition() {
    let ctx = engine();
    let rdd = pairs(&ctx);
    assert_each_fails!(
        "zero partitions",
        ctx.parallelize_in(0, [1u64]).count(),
        ctx.range_in(0, 0..1).count(),
        ctx.range_step_in(0, 0, 1, 1).count(),
        rdd.coalesce(0).count(),
        rdd.repartition(0).count(),
        rdd.partition_by(0).count(),
        rdd.distinct_in(0).count(),
        rdd.reduce_by_key_in(0, compose).count(),
        rdd.group_by_key_in(0).count(),
        rdd.join_in(0, &rdd).count(),
        rdd.cogroup_in(0, &rdd).count(),
        rdd.subtract_in(0, &rdd).count(),
        rdd.intersection_in(0, &rdd).count(),
        rdd.sort_by_key_in(0).count(),
        rdd.repartition_and_sort_within_partitions(0).count(),
    );
}

#[test]
fn numbers_must_be_in_range() {
    let ctx = engine();
    let (rdd, numbers) = (pairs(&ctx), ctx.range(0..10));
    for fraction in [-0.1, 1.1, f64::NAN] {
        assert_each_fails!(
            "from 0 to 1",
            rdd.sample(false, fraction, 1).count(),
            rdd.sample_by_key(false, [(0, fraction), (1, 0.5)], 1).count(),
            rdd.sample_by_key_exact(false, [(0, fraction), (1, 0.5)], 1).count(),
        );
    }
    assert_each_fails!("0 or more", rdd.sample(true, f64::INFINITY, 1).count());
    for weights in [[0.0, 0.0], [2.0, -1.0], [1.0, f64::NAN]] {
        assert_fails(rdd.random_split(&weights, 1)[0].count(), &["random_split", "weights"]);
    }
    assert_each_fails!(
        "relative error",
        rdd.count_approx_distinct(0.0),
        rdd.count_approx_distinct_by_key(f64::NAN).count(),
    );
    assert_each_fails!("step", ctx.range_step(0, 5, 0).count());
    assert_each_fails!(
        "depth",
        numbers.tree_reduce_to_depth(0, compose),
        numbers.tree_aggregate_to_depth(0, 0, compose, compose),
    );
    assert_each_fails!("one bucket", numbers.histogram(0));
    assert_each_fails!(
        "ascending",
        numbers.histogram_with_bounds([1.0]),
        numbers.histogram_with_bounds([2.0, 1.0]),
        numbers.histogram_with_bounds([1.0, f64::NAN]),
    );
}

#[test]
fn inputs_must_fit_together() {
    let (ctx, other) = (engine(), engine());
    let (rdd, three, shorter) = (pairs(&ctx), ctx.range_in(3, 0..10), ctx.range_in(2, 0..9));
    assert_each_fails!(
        "not equally many",
        rdd.zip(&three).count(),
        rdd.zip_partitions(&three, |rows, _| rows).count(),
        rdd.zip_partitions3(&rdd, &three, |rows, _, _| rows).count(),
        rdd.zip_partitions4(&rdd, &rdd, &three, |rows, _, _, _| rows).count(),
    );
    assert_each_fails!("different numbers of rows", rdd.zip(&shorter).count());
    assert_each_fails!(
        "no fraction",
        rdd.sample_by_key(false, [(0, 0.5)], 1).count(),
        rdd.sample_by_key_exact(false, [(0, 0.5)], 1).count(),
    );
    let foreign = pairs(&other);
    assert_each_fails!(
        "different contexts",
        rdd.union(&foreign).count(),
        rdd.join(&foreign).count()
    );
    let for_bytes = ctx.range(0..9).key_by(|n| *n as u8).sort_by_key().partitioner().unwrap();
    assert_each_fails!("not for keys of type `u64`", rdd.partition_by(for_bytes).count());
}

#[test]
fn a_failed_rdd_is_never_taken_for_an_empty_one() {
    let ctx = engine();
    let good = pairs(&ctx);
    let bad = good.coalesce(0);
    let results: [Result<()>; _] = [
        bad.take(0).map(drop),
        bad.is_empty().map(drop),
        bad.lookup(&1).map(drop),
        bad.take_sample(false, 0, 1).map(drop),
        bad.values().tree_reduce(compose).map(drop),
        bad.values().histogram(1).map(drop),
        bad.to_local_iterator().next().unwrap().map(drop),
        bad.checkpoint().map(drop),
        bad.cache().for_each(drop),
        bad.coalesce(1).for_each(drop),
        bad.distinct().for_each(drop),
        bad.sort_by_key().for_each(drop),
        bad.zip_with_index().for_each(drop),
        good.union(&bad).for_each(drop),
        good.zip(&bad).for_each(drop),
        good.cartesian(&bad).for_each(drop),
        good.subtract(&bad).for_each(drop),
        good.join(&bad).for_each(drop),
        good.broadcast_join(&bad).for_each(drop),
    ];
    results.into_iter().for_each(|result| assert_fails(result, &["coalesce", "zero partitions"]));
}
