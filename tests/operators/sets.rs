use std::collections::BTreeSet;

use crate::cases::{for_each_case, for_each_case_with_spills};
use crate::model::{assert_rows_in_any_order, per_key};
use crate::support::{in_every_mode, sorted};

#[test]
fn set_operators_match_a_set() {
    for_each_case_with_spills(|case| {
        let (a, b) = (case.input(), case.other_input());
        let [ours, theirs] = [&a, &b].map(|input| BTreeSet::from_iter(input.rows.clone()));
        assert_rows_in_any_order(&a.rdd.distinct(), ours.clone())?;
        assert_rows_in_any_order(&a.rdd.intersection(&b.rdd), &ours & &theirs)?;
        let rest = a.rows.iter().copied().filter(|row| !theirs.contains(row));
        assert_rows_in_any_order(&a.rdd.subtract(&b.rdd), rest)
    });
}

#[test]
fn repartition_deals_rows_evenly() {
    for_each_case(|case| {
        let (input, partitions) = (case.input(), case.partitions());
        let dealt = input.rdd.repartition(partitions);
        let sizes = sorted(dealt.map_partitions(|rows| [rows.count()]).collect()?);
        assert_eq!(sizes.len(), partitions);
        assert!(sizes[partitions - 1] - sizes[0] <= input.parts.len(), "{sizes:?}");
        assert_rows_in_any_order(&dealt, input.rows)
    });
}

fn assert_near(estimate: u64, exact: usize, relative_error: f64) {
    let allowed = 4.0 * relative_error * exact as f64;
    assert!((estimate as f64 - exact as f64).abs() <= allowed.ceil(), "{estimate} for {exact}");
}

#[test]
fn approximate_counts_are_near_the_exact_ones() {
    for_each_case(|case| {
        let input = case.input();
        let exact = BTreeSet::from_iter(&input.rows).len();
        assert_near(input.rdd.count_approx_distinct(0.02)?, exact, 0.02);

        let few_keys = |(key, value)| (key % 3, value);
        let estimates = input.rdd.map(few_keys).count_approx_distinct_by_key(0.05).collect()?;
        let rows: Vec<_> = input.rows.into_iter().map(few_keys).collect();
        let exact = per_key(&rows, |values| BTreeSet::from_iter(values).len());
        assert_eq!(estimates.len(), exact.len());
        for ((key, estimate), (exact_key, exact)) in sorted(estimates).into_iter().zip(exact) {
            assert_eq!(key, exact_key);
            assert_near(estimate, exact, 0.05);
        }
        Ok(())
    });
}

#[test]
fn approximate_counts_of_consecutive_numbers_have_the_promised_error() {
    let ctx = crate::support::engine();
    for count in [100, 2_000, 20_000] {
        let squared_error = |run: u64| {
            let estimate = ctx.range(run * count..(run + 1) * count).count_approx_distinct(0.05);
            (estimate.unwrap() as f64 / count as f64 - 1.0).powi(2)
        };
        let deviation = ((0..40).map(squared_error).sum::<f64>() / 40.0).sqrt();
        assert!(deviation < 0.065, "{deviation} for {count} rows");
    }
}

#[test]
fn rows_of_no_size_are_counted() {
    in_every_mode(|ctx| {
        let units = ctx.range_in(3, 0..5000).map(drop);
        assert_eq!(units.repartition(2).count().unwrap(), 5000);
        assert_eq!(units.distinct().collect().unwrap(), [()]);
        assert_eq!(units.take(1500).unwrap().len(), 1500);
    });
}
