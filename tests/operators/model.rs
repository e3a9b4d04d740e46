//! The plain code that operators are compared with.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::support::sorted;

pub type Row = (u64, u64);

/// What [`compose`] leaves unchanged.
pub const IDENTITY: u64 = 1 << 32;

/// Composes two functions `x * high + low`. That is associative but not commutative, so it shows a
/// value that is lost, repeated or out of order.
pub fn compose(first: u64, second: u64) -> u64 {
    let [(a, b), (c, d)] = [first, second].map(|line| ((line >> 32) as u32, line as u32));
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(b.wrapping_mul(c).wrapping_add(d))
}

pub fn compose_all(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(IDENTITY, compose)
}

pub fn groups(rows: &[Row]) -> BTreeMap<u64, Vec<u64>> {
    let mut groups = BTreeMap::<u64, Vec<u64>>::new();
    rows.iter().for_each(|&(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// Each key with what `f` makes of its values.
pub fn per_key<U>(rows: &[Row], f: impl Fn(Vec<u64>) -> U) -> Vec<(u64, U)> {
    groups(rows).into_iter().map(|(key, values)| (key, f(values))).collect()
}

/// Checks the rows and their order, and shows only the first difference.
#[track_caller]
pub fn assert_same<T: Debug + PartialEq>(actual: &[T], expected: &[T]) {
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert_eq!(actual, expected, "row {at}");
    }
    assert_eq!(actual.len(), expected.len(), "the number of rows");
}

#[track_caller]
pub fn assert_rows<T: Data + Debug + PartialEq>(
    rdd: &Rdd<T>,
    expected: impl IntoIterator<Item = T>,
) -> Result<()> {
    assert_same(&rdd.collect()?, &Vec::from_iter(expected));
    Ok(())
}

#[track_caller]
pub fn assert_rows_in_any_order<T: Data + Debug + Ord>(
    rdd: &Rdd<T>,
    expected: impl IntoIterator<Item = T>,
) -> Result<()> {
    assert_same(&sorted(rdd.collect()?), &sorted(Vec::from_iter(expected)));
    Ok(())
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
