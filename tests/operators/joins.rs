use std::collections::BTreeSet;

use crate::cases::{Input, for_each_case, for_each_case_with_spills};
use crate::model::{Row, assert_rows, assert_rows_in_any_order, groups};

type Sides = (Option<u64>, Option<u64>);

/// A left outer join, in the order of the left rows.
fn left_outer(left: &[Row], right: &[Row]) -> Vec<(u64, (u64, Option<u64>))> {
    let right = groups(right);
    let joined = |&(key, value): &Row| match right.get(&key) {
        Some(partners) => partners.iter().map(|&partner| (key, (value, Some(partner)))).collect(),
        None => vec![(key, (value, None))],
    };
    left.iter().flat_map(joined).collect()
}

fn inner(left: &[Row], right: &[Row]) -> Vec<(u64, Row)> {
    left_outer(left, right).into_iter().filter_map(|(k, (v, w))| Some((k, (v, w?)))).collect()
}

/// The rows of `left` that have a partner, and those that have none.
fn matched(left: &[Row], right: &[Row]) -> (Vec<Row>, Vec<Row>) {
    let keys = groups(right);
    left.iter().partition(|(key, _)| keys.contains_key(key))
}

#[test]
fn joins_match_nested_loops() {
    for_each_case_with_spills(|case| {
        let (a, b) = (case.input(), case.other_input());
        let (join, full) = (a.rdd.join(&b.rdd), a.rdd.full_outer_join(&b.rdd));
        assert_rows_in_any_order(&join, inner(&a.rows, &b.rows))?;
        let left = left_outer(&a.rows, &b.rows);
        assert_rows_in_any_order(&a.rdd.left_outer_join(&b.rdd), left.clone())?;
        let right = b.rdd.right_outer_join_in(case.partitions(), &a.rdd);
        assert_rows_in_any_order(&right.map_values(|(w, v)| (v, w)), left.clone())?;
        let mut all: Vec<(u64, Sides)> =
            left.iter().map(|&(k, (v, w))| (k, (Some(v), w))).collect();
        all.extend(matched(&b.rows, &a.rows).1.iter().map(|&(k, w)| (k, (None, Some(w)))));
        assert_rows_in_any_order(&full, all)
    });
}

#[test]
fn semi_join_and_subtract_by_key_split_the_rows() {
    for_each_case(|case| {
        let (mut a, mut b) = (case.input(), case.other_input());
        if case.rng.bool() {
            (a, b) = (b, a);
        }
        let (with_partner, without) = matched(&a.rows, &b.rows);
        assert_rows_in_any_order(&a.rdd.semi_join(&b.rdd), with_partner)?;
        assert_rows_in_any_order(&a.rdd.subtract_by_key(&b.rdd), without)
    });
}

#[test]
fn broadcast_joins_keep_the_order_of_the_large_side() {
    for_each_case(|case| {
        let (a, b) = (case.input(), case.other_input());
        assert_rows(&a.rdd.broadcast_join(&b.rdd), inner(&a.rows, &b.rows))?;
        assert_rows(&a.rdd.broadcast_left_outer_join(&b.rdd), left_outer(&a.rows, &b.rows))
    });
}

/// Each key of any input, with its values in each.
fn cogrouped<const N: usize>(inputs: [&Input; N]) -> Vec<(u64, [Vec<u64>; N])> {
    let mut all = inputs.map(|input| groups(&input.rows));
    let keys: BTreeSet<u64> = all.iter().flat_map(|groups| groups.keys().copied()).collect();
    let values = |key| (key, all.each_mut().map(|groups| groups.remove(&key).unwrap_or_default()));
    keys.into_iter().map(values).collect()
}

#[test]
fn cogroup_keeps_its_inputs_apart() {
    for_each_case_with_spills(|case| {
        let [a, b, c, d] =
            [case.input(), case.small_input(), case.other_input(), case.small_input()];
        let two = a.rdd.cogroup(&c.rdd).map_values(<[_; 2]>::from);
        assert_rows_in_any_order(&two, cogrouped([&a, &c]))?;
        let three = b.rdd.cogroup3(&d.rdd, &a.rdd).map_values(<[_; 3]>::from);
        assert_rows_in_any_order(&three, cogrouped([&b, &d, &a]))?;
        let four = a.rdd.cogroup4(&b.rdd, &c.rdd, &d.rdd).map_values(<[_; 4]>::from);
        assert_rows_in_any_order(&four, cogrouped([&a, &b, &c, &d]))
    });
}
