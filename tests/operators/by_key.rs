use std::cmp::Reverse;

use crate::cases::{Input, for_each_case, for_each_case_with_spills};
use crate::model::{IDENTITY, assert_rows_in_any_order, compose, compose_all, groups, per_key};
use crate::support::{Setup, TINY, sorted};

#[test]
fn combining_meets_values_in_row_order() {
    for_each_case_with_spills(|case| {
        let Input { rdd, rows, .. } = case.input();
        let partitions = case.partitions();
        let all = [
            rdd.reduce_by_key(compose),
            rdd.fold_by_key(IDENTITY, compose),
            rdd.aggregate_by_key_in(partitions, IDENTITY, compose, compose),
            rdd.combine_by_key(|first| first, compose, compose),
        ];
        let expected = per_key(&rows, compose_all);
        all.iter().try_for_each(|combined| assert_rows_in_any_order(combined, expected.clone()))
    });
}

#[test]
fn groups_hold_values_in_row_order() {
    for_each_case_with_spills(|case| {
        let Input { rdd, rows, .. } = case.input();
        let (grouped, regrouped) = (rdd.group_by_key(), rdd.values().group_by(|value| value >> 52));
        let digests = rdd.map_groups_in(case.partitions(), |key, values| key ^ compose_all(values));
        assert_rows_in_any_order(&grouped, groups(&rows))?;
        let rekeyed: Vec<_> = rows.iter().map(|&(_, value)| (value >> 52, value)).collect();
        assert_rows_in_any_order(&regrouped, groups(&rekeyed))?;
        let expected = per_key(&rows, compose_all).into_iter().map(|(key, all)| (key, key ^ all));
        assert_rows_in_any_order(&digests, expected)
    });
}

#[test]
fn a_group_may_be_left_partly_unread() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let seconds = rdd.map_groups(|_, mut values| values.nth(1).unwrap_or(0));
        assert_rows_in_any_order(&seconds, per_key(&rows, |all| all.get(1).map_or(0, |v| *v)))
    });
}

#[test]
fn secondary_sort_is_stable() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let digests =
            rdd.map_groups_sorted_by(|a, b| (a % 16).cmp(&(b % 16)), |_, all| compose_all(all));
        let expected = per_key(&rows, |mut values| {
            values.sort_by_key(|value| value % 16);
            compose_all(values)
        });
        assert_rows_in_any_order(&digests, expected)
    });
}

#[test]
fn groups_beyond_the_budget_can_be_passed_on_as_iterators() -> rdd_engine::Result<()> {
    let ctx = Setup { memory: TINY, ..Setup::default() }.start();
    let rows = || (0..300_000).map(|n| (n % 2, n));
    let pairs = ctx.range_in(3, 0..300_000).key_by(|n| n % 2);
    let passed_on = pairs.map_groups_in(1, |_, values| values).flat_map_values(|values| values);
    assert_rows_in_any_order(&passed_on, rows())
}

#[test]
fn top_by_key_keeps_the_greatest() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, count) = (case.input(), case.rng.usize(..4));
        let expected = per_key(&rows, |mut values| {
            values.sort_by_key(|value| Reverse(*value));
            values.truncate(count);
            values
        });
        assert_rows_in_any_order(&rdd.top_by_key(count), expected)
    });
}

#[test]
fn pair_actions_match_a_map() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let listed = |map| sorted(Vec::from_iter(map));
        assert!(listed(rdd.collect_as_map()?) == per_key(&rows, |all| all[all.len() - 1]));
        assert!(listed(rdd.reduce_by_key_locally(compose)?) == per_key(&rows, compose_all));
        let counts = per_key(&rows, |values| values.len() as u64);
        assert!(listed(rdd.count_by_key()?) == counts);
        assert!(listed(rdd.keys().count_by_value()?) == counts);
        let groups = groups(&rows);
        for key in [0, 7, u64::MAX] {
            assert_eq!(rdd.lookup(&key)?, groups.get(&key).cloned().unwrap_or_default());
        }
        Ok(())
    });
}
