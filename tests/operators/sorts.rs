use std::cmp::Reverse;

use rdd_engine::prelude::*;

use crate::cases::{Input, for_each_case, for_each_case_with_spills};
use crate::model::{Row, assert_rows};
use crate::support::in_every_mode;

fn stably_sorted<K: Ord>(rows: &[Row], key: impl Fn(&Row) -> K) -> Vec<Row> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(key);
    rows
}

#[test]
fn sorts_are_stable_in_both_directions() {
    for_each_case_with_spills(|case| {
        let (Input { rdd, rows, .. }, partitions) = (case.input(), case.partitions());
        let by_key = rdd.sort_by_key_descending_in(partitions);
        assert!(by_key.num_partitions() <= partitions);
        assert_rows(&by_key, stably_sorted(&rows, |row| Reverse(row.0)))?;
        assert_rows(&rdd.sort_by(|row| row.1), stably_sorted(&rows, |row| row.1))?;
        let descending = rdd.sort_by_descending(|row| row.1 % 100);
        assert_rows(&descending, stably_sorted(&rows, |row| Reverse(row.1 % 100)))
    });
}

#[test]
fn frequent_and_rare_keys_stay_sorted_when_one_task_reads_several_partitions() {
    in_every_mode(|ctx| {
        let key = |n: u64| if n.is_multiple_of(4) { n * 7919 % 1000 } else { n % 4 * 250 };
        let rows: Vec<Row> = (0..40_000).map(|n| (key(n), n)).collect();
        let sorted = ctx.parallelize_in(3, rows.clone()).sort_by_key_in(5).coalesce(1);
        assert!(sorted.collect().unwrap() == stably_sorted(&rows, |row| row.0));
    });
}

#[test]
fn partitions_are_sorted_where_the_partitioner_puts_them() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, partitions) = (case.input(), case.partitions());
        let (by, rows) = (HashPartitioner::new(partitions), stably_sorted(&rows, |row| row.0));
        let part = |at| rows.iter().copied().filter(|row| by.partition(&row.0) == at).collect();
        let sorted = rdd.repartition_and_sort_within_partitions(by);
        assert_rows(&sorted.glom(), (0..partitions).map(part))
    });
}

#[test]
fn filter_by_range_includes_both_ends() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let (by_key, sorted_rows) = (rdd.sort_by_key(), stably_sorted(&rows, |row| row.0));
        for (lower, upper) in [(0, 0), (7, 9000), (9, 3)] {
            let is_within = |row: &Row| lower <= row.0 && row.0 <= upper;
            assert_rows(
                &rdd.filter_by_range(lower, upper),
                rows.iter().copied().filter(is_within),
            )?;
            let expected = sorted_rows.iter().copied().filter(is_within);
            assert_rows(&by_key.filter_by_range(lower, upper), expected)?;
        }
        Ok(())
    });
}

#[test]
fn ordered_floats_put_nan_last() {
    in_every_mode(|ctx| {
        let floats = ctx.parallelize([f64::NAN, 0.0, f64::INFINITY, -0.0, -2.5]);
        let sorted = floats.sort_by(|x| OrderedFloat(*x)).collect().unwrap();
        assert_eq!(format!("{sorted:?}"), "[-2.5, 0.0, -0.0, inf, NaN]");
    });
}
