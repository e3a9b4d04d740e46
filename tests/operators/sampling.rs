//! Seeds are fixed, and each bound is five standard deviations wide.

use std::collections::BTreeSet;

use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::cases::{Input, for_each_case};
use crate::model::{Row, assert_rows, assert_rows_in_any_order, assert_same, per_key};
use crate::support::{engine, in_every_mode, sorted};

#[track_caller]
fn assert_binomial(successes: u64, trials: u64, chance: f64) {
    let mean = trials as f64 * chance;
    let allowed = 5.0 * (mean * (1.0 - chance)).sqrt();
    assert!((successes as f64 - mean).abs() <= allowed, "{successes} is far from {mean}");
}

fn is_subsequence(picked: &[Row], rows: &[Row]) -> bool {
    let mut rows = rows.iter();
    picked.iter().all(|pick| rows.any(|row| row == pick))
}

/// Every sampling transformation of rows whose keys are 0.
fn samples(rdd: &Rdd<Row>, seed: u64) -> Vec<Rdd<Row>> {
    let mut all = rdd.random_split(&[1.0, 1.0], seed);
    for with_replacement in [false, true] {
        all.push(rdd.sample(with_replacement, 0.5, seed));
        all.push(rdd.sample_by_key(with_replacement, [(0, 0.5)], seed));
        all.push(rdd.sample_by_key_exact(with_replacement, [(0, 0.5)], seed));
    }
    all
}

#[test]
fn a_seed_gives_the_same_rows_and_each_partition_its_own_stream() {
    let draw = |ctx: &Context, seed| {
        let equal_partitions = ctx.range_in(4, 0..400).map(|n| (0, n % 100));
        let evaluate_twice = |sample: Rdd<Row>| {
            let parts = sample.glom().collect().unwrap();
            assert_eq!(sample.glom().collect().unwrap(), parts);
            assert_eq!(BTreeSet::from_iter(&parts).len(), 4);
            parts
        };
        Vec::from_iter(samples(&equal_partitions, seed).into_iter().map(evaluate_twice))
    };
    let expected = draw(&engine(), 1);
    in_every_mode(|ctx| assert_eq!(draw(ctx, 1), expected));
    // A stream that was seeded with seed + partition would come up again here.
    for (parts, next_seed) in expected.iter().zip(draw(&engine(), 2)) {
        assert!(parts.iter().all(|part| !next_seed.contains(part)));
    }
}

#[test]
fn samples_and_splits_come_from_the_input() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, seed) = (case.input(), case.rng.u64(..));
        assert_rows(&rdd.sample(false, 1.0, seed), rows.clone())?;
        assert_rows(&rdd.sample(true, 0.0, seed), [])?;
        assert!(is_subsequence(&rdd.sample(false, 0.3, seed).collect()?, &rows));
        let by_parity = rdd.map(|(key, value)| (key % 2, value));
        let odd = rows.iter().filter(|row| row.0 % 2 == 1).map(|row| (1, row.1));
        assert_rows(&by_parity.sample_by_key(false, [(0, 0.0), (1, 1.0)], seed), odd)?;
        let splits = rdd.random_split(&[0.1, 0.0, 0.2, 0.3], seed);
        assert_rows(&splits[1], [])?;
        assert_rows_in_any_order(&case.ctx.union(&splits), rows)
    });
}

#[test]
fn exact_samples_have_their_size() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, seed) = (case.input(), case.rng.u64(..));
        let (all, count) = (BTreeSet::from_iter(rows.clone()), case.rng.usize(..50));
        let with = rdd.take_sample(true, count, seed)?;
        assert_eq!(with.len(), if rows.is_empty() { 0 } else { count });
        assert!(with.iter().all(|row| all.contains(row)));
        let without = rdd.take_sample(false, count, seed)?;
        assert_eq!(without.len(), count.min(rows.len()));
        assert_eq!(rdd.take_sample(false, count, seed)?, without);
        assert!(is_subsequence(&sorted(without), &sorted(rows.clone())));
        assert_same(&sorted(rdd.take_sample(false, usize::MAX, seed)?), &sorted(rows));
        Ok(())
    });
}

#[test]
fn exact_samples_by_key_round_each_key_up() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, with_replacement) = (case.input(), case.rng.bool());
        let few_keys = |(key, value)| (key % 3, value);
        let (rdd, rows) = (rdd.map(few_keys), Vec::from_iter(rows.into_iter().map(few_keys)));
        let fractions = [0.25, 1.0, if with_replacement { 1.5 } else { 0.5 }];
        let sample =
            rdd.sample_by_key_exact(with_replacement, (0..).zip(fractions), 5).collect()?;
        let expected = per_key(&rows, |values| values.len())
            .into_iter()
            .map(|(key, rows)| (key, (rows as f64 * fractions[key as usize]).ceil() as usize));
        assert_eq!(per_key(&sample, |values| values.len()), Vec::from_iter(expected));
        assert!(with_replacement || is_subsequence(&sample, &rows));
        Ok(())
    });
}

#[test]
fn rows_are_picked_at_the_rate_asked_for() -> Result<()> {
    const ROWS: u64 = 40_000;
    let ctx = engine();
    let rdd = ctx.range_in(5, 0..ROWS).key_by(|n| n % 2);
    assert_binomial(rdd.sample(false, 0.3, 1).count()?, ROWS, 0.3);
    for (split, share) in rdd.random_split(&[1.0, 3.0, 6.0], 2).iter().zip([0.1, 0.3, 0.6]) {
        assert_binomial(split.count()?, ROWS, share);
    }
    let by_key = rdd.sample_by_key(false, [(0, 0.1), (1, 0.8)], 3).count_by_key()?;
    assert_binomial(by_key[&0], ROWS / 2, 0.1);
    assert_binomial(by_key[&1], ROWS / 2, 0.8);
    Ok(())
}

#[test]
fn copies_with_replacement_are_poisson() -> Result<()> {
    const ROWS: u64 = 20_000;
    let ctx = engine();
    let rdd = ctx.range_in(5, 0..ROWS).key_by(|_| 0);
    for sample in [rdd.sample(true, 2.0, 1), rdd.sample_by_key_exact(true, [(0, 2.0)], 1)] {
        let copies = sample.values().count_by_value()?;
        let mut chance = (-2.0f64).exp();
        for count in 1..7 {
            chance *= 2.0 / count as f64;
            assert_binomial(copies.values().filter(|&&n| n == count).count() as u64, ROWS, chance);
        }
    }
    Ok(())
}

#[test]
fn take_sample_fails_if_rows_vanish_after_they_were_counted() {
    let (ctx, seen) = (engine(), std::sync::atomic::AtomicU64::new(0));
    let once = move |_: &u64| seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 10;
    let error = ctx.range_in(1, 0..10).filter(once).take_sample(false, 3, 1).unwrap_err();
    assert!(error.to_string().contains("has changed since"), "{error}");
}

#[test]
fn take_sample_favours_no_row_and_no_place() -> Result<()> {
    const DRAWS: u64 = 600;
    let ctx = engine();
    let uneven = ctx.union(&[0..1, 1..1, 1..7, 7..10].map(|rows| ctx.range_in(1, rows)));
    for with_replacement in [false, true] {
        let (mut picked, mut first) = ([0; 10], [0; 10]);
        for seed in 0..DRAWS {
            let sample = uneven.take_sample(with_replacement, 3, seed)?;
            first[sample[0] as usize] += 1;
            sample.iter().for_each(|&row| picked[row as usize] += 1);
        }
        picked.iter().for_each(|&times| assert_binomial(times, 3 * DRAWS, 0.1));
        first.iter().for_each(|&times| assert_binomial(times, DRAWS, 0.1));
    }
    Ok(())
}
