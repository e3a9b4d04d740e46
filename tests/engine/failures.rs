//! Panics, misuse and cancellation.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;

use rdd_engine::Error;
use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Setup, engine, in_every_mode};
use crate::{Calls, assert_fails};

#[test]
fn a_panic_names_its_operator_and_partition_and_the_context_goes_on() {
    in_every_mode(|ctx| {
        let (numbers, line) = (ctx.range_in(4, 0..40), line!());
        let checked = numbers.map(|n| if n == 25 { panic!("bad row {n}") } else { (n, n) });
        let sums = checked.filter(|_| true).reduce_by_key(|a, b| a + b);
        let expected =
            format!("map at {}:{} panicked in partition 2: bad row 25", file!(), line + 1);
        assert_eq!(sums.count().unwrap_err().to_string(), expected);
        assert_eq!(numbers.count().unwrap(), 40);
    });
}

#[test]
fn a_failed_job_leaves_no_file_or_reservation() {
    let ctx = Setup { memory: crate::support::TINY, ..Setup::default() }.start();
    let rows = ctx.range_in(8, 0..200_000).inspect(|n| assert!(*n < 199_999));
    assert_fails(rows.map(crate::scramble).repartition(3).count(), &["panicked in partition 7"]);
    assert!(ctx.backend.scratch_usage().files_written > 0);
    ctx.assert_holds_nothing();
}

#[test]
fn a_failure_stops_tasks_that_would_never_end() {
    let ctx = engine();
    let endless = ctx.range_in(2, 0..u64::MAX).inspect(|n| assert_ne!(*n, 1_000_000));
    assert_fails(
        endless.filter(|_| false).map_partitions(|rows| [rows.count()]).count(),
        &["partition 0"],
    );
}

/// Panics in the trait that its number names.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", from = "u8")]
struct Hostile(u8);

impl Hash for Hostile {
    fn hash<H: Hasher>(&self, _: &mut H) {
        assert!(self.0 != 0, "in Hash");
    }
}

impl Ord for Hostile {
    fn cmp(&self, _: &Self) -> Ordering {
        panic!("in Ord")
    }
}

impl PartialOrd for Hostile {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Hostile> for u8 {
    fn from(hostile: Hostile) -> u8 {
        assert!(hostile.0 != 1, "in Serialize");
        hostile.0
    }
}

impl From<u8> for Hostile {
    fn from(number: u8) -> Self {
        assert!(number != 2, "in Deserialize");
        Self(number)
    }
}

#[test]
fn a_panic_in_a_rows_own_code_is_an_error() {
    let ctx = engine();
    let pairs = |number| ctx.range(0..10).map(move |n| (Hostile(number), n));
    for (number, place) in [(0, "in Hash"), (1, "in Serialize"), (2, "in Deserialize")] {
        assert_fails(
            pairs(number).group_by_key().count(),
            &["group_by_key at", "in partition", place],
        );
    }
    assert_fails(pairs(3).sort_by_key().count(), &["sort_by_key at", "in Ord"]);
    assert_fails(
        pairs(3).repartition_and_sort_within_partitions(1).count(),
        &["in partition 0", "in Ord"],
    );
    assert_fails(ctx.range_in(2, 0..2).reduce(|_, _| panic!("merging")), &["reduce at", "merging"]);
}

#[test]
fn a_failed_input_never_looks_like_its_end() {
    let (ctx, ends) = (engine(), Calls::default());
    let failing =
        ctx.range_in(1, 0..5000).try_map(|n| if n < 4000 { Ok(n) } else { Err("upstream".into()) });
    let seen = ends.clone();
    let counted = failing.for_each_partition(move |rows| _ = (rows.count(), seen.add()));
    assert_fails(counted, &["try_map at", "upstream"]);
    assert_eq!(ends.count(), 0);

    let hiding = failing
        .map_partitions(|rows| panic::catch_unwind(AssertUnwindSafe(|| rows.count())).ok())
        .cache();
    (0..2).for_each(|_| assert_fails(hiding.collect(), &["try_map at", "upstream"]));
}

#[test]
fn an_action_inside_a_task_fails_at_once() {
    let ctx = Setup { threads: 1, ..Setup::default() }.start();
    let inner = ctx.range(0..3);
    let outer = ctx.range(0..1).try_map(move |_| Ok(inner.count()?));
    assert_fails(outer.collect(), &["count at tests/engine/failures.rs", "inside a task"]);
}

#[derive(Debug)]
struct OffByOne;

impl Partitioning for OffByOne {
    fn num_partitions(&self) -> usize {
        2
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref::<Self>().is_some()
    }
}

impl Partitioner<u64> for OffByOne {
    fn partition(&self, key: &u64) -> usize {
        *key as usize
    }
}

#[test]
fn a_partitioner_out_of_range_is_named() {
    let ctx = engine();
    let placed = |keys| ctx.range(0..keys).key_by(|n| *n).group_by_key_in(OffByOne);
    assert_fails(placed(3).count(), &["OffByOne chose partition 2, but it has 2"]);
    assert_fails(placed(2).lookup(&5), &["OffByOne chose partition 5"]);
    let borrowed = placed(2).partitioner().unwrap();
    assert_fails(
        ctx.parallelize([('a', 1)]).partition_by(borrowed).count(),
        &["OffByOne", "`char`"],
    );
}

#[test]
fn another_thread_can_cancel_a_job() {
    let (ctx, (started, has_started)) = (engine(), mpsc::sync_channel(1));
    let endless = ctx.range(0..u64::MAX).inspect(move |_| _ = started.try_send(()));
    thread::scope(|scope| {
        let job = scope.spawn(|| {
            ctx.with_job_name("endless", || endless.key_by(|_| 0).reduce_by_key(u64::max).count())
        });
        has_started.recv().unwrap();
        ctx.cancel_jobs_named("endless");
        assert!(matches!(job.join().unwrap(), Err(Error::Cancelled)));
    });
    assert_eq!(ctx.range(0..3).count().unwrap(), 3);
}
