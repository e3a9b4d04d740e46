use rdd_engine::{Histogram, Result};

use crate::cases::{Input, for_each_case};
use crate::model::{Row, assert_fails};
use crate::support::engine;

fn number((_, value): Row) -> i64 {
    (value % 201) as i64 - 100
}

#[track_caller]
fn assert_close(actual: Option<f64>, expected: Option<f64>) {
    assert_eq!(actual.is_some(), expected.is_some());
    let (actual, expected) = actual.zip(expected).unwrap_or_default();
    assert!((actual - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{actual} != {expected}");
}

#[test]
fn statistics_match_their_definitions() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let (rdd, numbers) = (rdd.map(number), Vec::from_iter(rows.into_iter().map(number)));
        let (sum, count) = (numbers.iter().sum::<i64>(), numbers.len() as f64);
        let mean = sum as f64 / count;
        let squares: f64 = numbers.iter().map(|&n| (n as f64 - mean).powi(2)).sum();
        let variance = (count > 0.0).then_some(squares / count);
        let sample_variance = (count > 1.0).then_some(squares / (count - 1.0));

        assert_eq!(rdd.sum()?, sum);
        assert_close(rdd.mean()?, variance.and(Some(mean)));
        assert_close(rdd.variance()?, variance);
        assert_close(rdd.stdev()?, variance.map(f64::sqrt));
        assert_close(rdd.sample_variance()?, sample_variance);
        assert_close(rdd.sample_stdev()?, sample_variance.map(f64::sqrt));
        let stats = rdd.stats()?;
        assert_close(stats.map(|stats| stats.sum()), variance.and(Some(sum as f64)));
        assert_eq!(stats.map(|stats| stats.min as i64), numbers.iter().copied().min());
        assert_eq!(stats.map(|stats| stats.max as i64), numbers.iter().copied().max());
        Ok(())
    });
}

#[test]
fn histograms_count_each_number_once() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, buckets) = (case.input(), case.rng.usize(1..9));
        let numbers = Vec::from_iter(rows.into_iter().map(|row| number(row) as f64));
        let counts_between = |bounds: &[f64]| -> Vec<u64> {
            let count = |(at, ends): (usize, &[f64])| {
                let is_last = at + 2 == bounds.len();
                let holds = |&&n: &&f64| ends[0] <= n && (n < ends[1] || is_last && n == ends[1]);
                numbers.iter().filter(holds).count() as u64
            };
            bounds.windows(2).enumerate().map(count).collect()
        };
        let rdd = rdd.map(number);
        let given = [-50.0, 0.0, 0.5, 70.0];
        assert_eq!(rdd.histogram_with_bounds(given)?.counts, counts_between(&given));

        let Histogram { bounds, counts } = rdd.histogram(buckets)?;
        assert_eq!(counts, counts_between(&bounds));
        assert_eq!(counts.iter().sum::<u64>(), numbers.len() as u64);
        let all_equal = numbers.iter().all(|&n| n == numbers[0]);
        assert_eq!(counts.len(), if all_equal { numbers.len().min(1) } else { buckets });
        Ok(())
    });
}

#[test]
fn variance_is_accurate_far_from_zero() -> Result<()> {
    let ctx = engine();
    assert_close(ctx.range_in(3, 0..6000).map(|n| 1e9 + (n % 2) as f64).variance()?, Some(0.25));
    Ok(())
}

#[test]
fn a_histogram_spans_the_widest_finite_numbers() -> Result<()> {
    let ctx = engine();
    let histogram = ctx.parallelize([f64::MIN, -1.0, 1.0, 2.0, f64::MAX]).histogram(2)?;
    assert_eq!(histogram, Histogram { bounds: vec![f64::MIN, 0.0, f64::MAX], counts: vec![2, 3] });
    assert_eq!(ctx.parallelize([0.0, f64::MAX]).histogram(4)?.counts, [1, 0, 0, 1]);
    Ok(())
}

#[test]
fn an_integer_sum_is_exact_or_an_error() -> Result<()> {
    let ctx = engine();
    assert_eq!(ctx.parallelize([i64::MAX, 1, -2]).sum()?, i64::MAX - 1);
    assert_fails(ctx.parallelize([i64::MAX, 1]).sum(), &["sum", "does not fit"]);
    Ok(())
}

#[test]
fn nan_is_never_hidden() -> Result<()> {
    let ctx = engine();
    for at in 0..3 {
        let mut numbers = [1.0, 2.0, 3.0];
        numbers[at] = f64::NAN;
        let rdd = ctx.parallelize_in(2, numbers);
        let stats = rdd.stats()?.unwrap();
        assert!([stats.mean, stats.min, stats.max, stats.stdev()].iter().all(|x| x.is_nan()));
        assert_fails(rdd.histogram(2), &["NaN"]);
        assert_eq!(rdd.histogram_with_bounds([0.0, 9.0])?.counts, [2]);
    }
    Ok(())
}
