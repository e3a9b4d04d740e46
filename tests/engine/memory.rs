//! Jobs far larger than their budget. `benches/memory` measures the resident size of the process;
//! these check the same paths through the budget's own accounting.

use rdd_engine::prelude::*;

use crate::support::{Engine, Setup, TINY, engine};
use crate::{Calls, assert_fails, scramble};

fn tiny() -> Engine {
    Setup { memory: TINY, ..Setup::default() }.start()
}

fn assert_spilled_within_budget(ctx: &Engine) {
    assert!(ctx.backend.scratch_usage().files_written > 0);
    assert!(
        ctx.budget().peak_reserved() < ctx.budget().pool() + TINY / 8,
        "{}",
        ctx.budget().peak_reserved()
    );
}

/// Ten times the budget, with nine rows in ten under key 0.
fn skewed(ctx: &Context) -> Rdd<(u64, String)> {
    ctx.range_in(5, 0..100_000)
        .map(|n| (if n % 10 == 0 { n + 1 } else { 0 }, format!("{:0100}", scramble(n))))
}

#[test]
fn one_key_ten_times_the_budget_streams_through() {
    let ctx = tiny();
    for rows in [skewed(&ctx), skewed(&ctx).partition_by(3)] {
        assert_eq!(rows.reduce_by_key(String::max).count().unwrap(), 10_001);
        assert_eq!(
            rows.join(&ctx.parallelize([(0, 'a'), (0, 'b'), (1, 'c')])).count().unwrap(),
            180_001
        );
        assert_eq!(
            rows.subtract_by_key(&rows.filter(|(key, _)| *key == 0)).count().unwrap(),
            10_000
        );
        assert_eq!(rows.map_groups(|_, values| values.count()).lookup(&0).unwrap(), [90_000]);
        let in_order = rows.map_groups_sorted_by(String::cmp, |_, values| values.is_sorted());
        assert_eq!(in_order.values().count_by_value().unwrap()[&true], 10_001);
        assert!(rows.sort_by_key().keys().collect().unwrap().is_sorted());
    }
    assert_spilled_within_budget(&ctx);
}

#[test]
fn a_group_that_cannot_be_a_vec_points_to_map_groups() {
    let ctx = tiny();
    let rows = skewed(&ctx);
    let beside_the_other_task = &format!("{} bytes", TINY / 4 * 3);
    assert_fails(
        rows.group_by_key().count(),
        &["group_by_key at", beside_the_other_task, "map_groups"],
    );
    assert_fails(rows.cogroup(&rows).count(), &["cogroup at", beside_the_other_task, "map_groups"]);
    let fits = rows.sample(false, 0.05, 1);
    assert!(
        fits.group_by_key().lookup(&0).unwrap()[0].len() > 4000,
        "a group may borrow the whole pool"
    );
}

#[test]
fn distinct_keys_and_uneven_rows_stay_within_the_budget() {
    for partitions in [1, 300] {
        let ctx = tiny();
        let rows = ctx
            .range_in(partitions, 0..40_000)
            .map(|n| (scramble(n), vec![n; if n % 2000 == 0 { 4000 } else { 4 }]));
        assert_eq!(rows.reduce_by_key(|a, _| a).count().unwrap(), 40_000);
        assert_eq!(rows.distinct().count().unwrap(), 40_000);
        assert_eq!(rows.group_by_key().count().unwrap(), 40_000);
        assert_eq!(rows.full_outer_join(&rows).count().unwrap(), 40_000);
        assert_eq!(
            rows.repartition_and_sort_within_partitions(partitions).count().unwrap(),
            40_000
        );
        assert_eq!(ctx.range_in(1, 0..3).cartesian(&rows).count().unwrap(), 120_000);
        assert_spilled_within_budget(&ctx);
    }
}

#[test]
fn one_row_larger_than_the_budget_is_a_clear_error() {
    let ctx = tiny();
    let huge = ctx.range(0..1).map(|n| (n, "x".repeat(2 * TINY)));
    assert_fails(huge.group_by_key().count(), &["one row takes", "RDD_MEMORY"]);
    assert_fails(huge.cache().count(), &["one row takes", "RDD_MEMORY"]);
}

#[test]
fn take_and_a_local_iterator_read_only_a_little_of_a_huge_partition() {
    let (ctx, rows) = (engine(), Calls::default());
    let huge = rows.on_rows(&ctx.range_in(1, 0..u64::MAX));
    assert_eq!((huge.take(3).unwrap(), rows.count()), (vec![0, 1, 2], 3));
    assert_eq!(huge.to_local_iterator().nth(5000).unwrap().unwrap(), 5000);
    assert!(rows.count() < 5003 + 1024);
}
