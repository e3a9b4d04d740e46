use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use rdd_engine::prelude::*;

use crate::{Reported, list};

impl Reported {
    /// The words of each finding of this kind in the last job.
    fn findings(&self, kind: &str) -> Vec<String> {
        let job = self.jobs().pop().unwrap();
        let found = list(&job["findings"]).iter().filter(|finding| finding["kind"] == kind);
        let parts = ["title", "evidence", "advice"];
        found.map(|finding| parts.map(|part| finding[part].as_str().unwrap()).join(" ")).collect()
    }

    #[track_caller]
    fn assert_finds(&self, kind: &str, parts: &[&str]) {
        let found = self.findings(kind);
        assert!(found.len() == 1 && parts.iter().all(|part| found[0].contains(part)), "{found:?}");
    }

    #[track_caller]
    fn assert_no(&self, kind: &str) {
        assert_eq!(self.findings(kind), [""; 0]);
    }
}

#[test]
fn a_hot_key_is_skew() {
    let ctx = Reported::new();
    let rows = ctx.range_in(1, 0..40_000).map(|n| (if n % 4 > 0 { 0 } else { n }, n));
    rows.partition_by(8).count().unwrap();
    ctx.assert_finds(
        "skew",
        &["Stage 2, from partition_by at tests/report/findings.rs:", "is skewed", "has 31,"],
    );
}

#[test]
fn a_slow_partition_is_skew_even_with_few_rows() {
    let ctx = Reported::new();
    ctx.range_in(8, 0..8).for_each(|n| sleep(Duration::from_millis(n / 7 * 300))).unwrap();
    ctx.assert_finds("skew", &["Partition 7"]);
}

#[test]
fn one_partition_is_too_few_for_two_threads() {
    let ctx = Reported::new();
    let slow = |partitions| {
        ctx.range_in(partitions, 0..2).for_each(|_| sleep(Duration::from_millis(15))).unwrap();
    };
    slow(1);
    ctx.assert_finds(
        "few-partitions",
        &["too few partitions for the cores", "1 partition", "2 tasks"],
    );
    slow(2);
    ctx.assert_no("few-partitions");
}

#[test]
fn a_shuffle_is_avoidable_only_if_map_values_would_remove_it() {
    let ctx = Reported::new();
    let placed = ctx.range(0..100).map(|n| (n % 9, n)).partition_by(4);
    let (doubled, line) = (placed.map(|(k, v)| (k, v * 2)), line!());
    doubled.reduce_by_key(|a, b| a + b).count().unwrap();
    let culprit = format!("the map at tests/report/findings.rs:{line} dropped");
    ctx.assert_finds("avoidable-shuffle", &["would go away with map_values", &culprit]);

    doubled.reduce_by_key_in(5, |a, b| a + b).count().unwrap();
    ctx.assert_no("avoidable-shuffle");
    placed.map_values(|v| v * 2).reduce_by_key(|a, b| a + b).count().unwrap();
    ctx.assert_no("avoidable-shuffle");
}

#[test]
fn the_last_rdd_of_a_repeated_chain_is_the_one_to_cache() {
    let ctx = Reported::new();
    let parse = || ctx.range_in(4, 0..100).map(|n| n + 1).filter(|n| n % 2 == 0).set_name("parsed");
    let use_three_times = |parsed: Rdd<u64>| {
        parsed.count().unwrap();
        parsed.map(|n| n * 2).union(&parsed).count().unwrap();
    };
    use_three_times(parse());
    ctx.assert_finds("recomputed", &["\"parsed\" from filter at", "computed 3 times, so cache it"]);
    use_three_times(parse().cache());
    ctx.assert_no("recomputed");

    use_three_times(ctx.range_in(4, 0..100));
    ctx.assert_no("recomputed");

    // Three looks at one partition of four are not three computations of the RDD.
    let parsed = parse();
    (0..3).for_each(|_| drop(parsed.take(1)));
    ctx.assert_no("recomputed");
}

#[test]
fn spills_and_retries_are_told() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let ctx = Reported::on(LocalEngine::new().shuffle_on_disk(true).attempts(2));
    let flaky =
        ctx.range_in(1, 0..100).try_map(|n| match HAS_FAILED.swap(true, Ordering::Relaxed) {
            true => Ok(n),
            false => Err("not yet".into()),
        });
    flaky.repartition(2).count().unwrap();
    ctx.assert_finds("spill", &["Stage 1", "to disk"]);
    ctx.assert_finds("retries", &["ran 1 task again", "not yet"]);
}
