//! Actions that want a few rows read no more than they need.

use std::sync::{Arc, Mutex};

use rdd_engine::prelude::*;
use rdd_engine::{BATCH_ROWS, Result};

use crate::model::Row;
use crate::support::{engine, sorted};

/// The partitions of `rdd` that `action` opens.
fn partitions_read<R>(rdd: &Rdd<Row>, action: impl Fn(&Rdd<Row>) -> Result<R>) -> Vec<usize> {
    let read = Arc::new(Mutex::new(Vec::new()));
    let log = read.clone();
    let watched = rdd.map_partitions_with_index_keeping_keys(move |at, rows| {
        log.lock().unwrap().push(at);
        rows
    });
    action(&watched).unwrap();
    sorted(read.lock().unwrap().clone())
}

#[test]
fn take_and_first_stop_at_the_partition_that_completes_them() {
    let ctx = engine();
    let ten_each = ctx.range_in(20, 0..200).key_by(|n| *n);
    assert_eq!(partitions_read(&ten_each, Rdd::first), [0]);
    assert_eq!(partitions_read(&ten_each, Rdd::is_empty), [0]);
    assert_eq!(partitions_read(&ten_each, |rdd| rdd.to_local_iterator().nth(10).unwrap()), [0, 1]);
    for count in [0usize, 1, 10, 11, 35, 100, 200] {
        let needed = Vec::from_iter(0..count.div_ceil(10));
        assert_eq!(partitions_read(&ten_each, |rdd| rdd.take(count)), needed);
    }
    assert_eq!(partitions_read(&ten_each.filter(|row| row.0 >= 30), Rdd::first), [0, 1, 2, 3]);
}

#[test]
fn a_partitioner_narrows_a_search() {
    let ctx = engine();
    let pairs = ctx.range_in(4, 0..200).key_by(|n| *n);
    let home = HashPartitioner::new(9).partition(&42u64);
    assert_eq!(partitions_read(&pairs.partition_by(9), |rdd| rdd.lookup(&42)), [home]);
    let ranges = pairs.partition_by(RangePartitioner::new(vec![49, 99, 149], Direction::Ascending));
    assert_eq!(partitions_read(&ranges, |rdd| rdd.filter_by_range(60, 120).count()), [1, 2]);
}

#[test]
fn take_stops_within_an_endless_partition() -> Result<()> {
    let ctx = engine();
    let endless = ctx.range_in(1, 0..u64::MAX);
    let bounded = endless.inspect(|n| assert!(*n < 4 * BATCH_ROWS as u64, "read too far"));
    assert_eq!(bounded.filter(|n| n % 2 == 1).take(2)?, [1, 3]);
    assert_eq!(bounded.flat_map(|n| n..u64::MAX).take(2)?, [0, 1]);
    assert_eq!(bounded.flat_map_into(|n, out| out.extend([n, n])).take(3)?, [0, 0, 1]);
    assert_eq!(bounded.map_partitions(|rows| rows.skip(5)).first()?, Some(5));
    assert_eq!(bounded.zip(&bounded).first()?, Some((0, 0)));
    assert_eq!(bounded.union(&bounded).coalesce(1).first()?, Some(0));
    assert_eq!(bounded.sample(false, 1.0, 0).zip_with_index().first()?, Some((0, 0)));
    Ok(())
}
