//! Whole jobs, on every executor and backend.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Barrier;
use std::thread;

use rdd_engine::prelude::*;

use crate::support::{MODES, Setup, TINY, engine, in_every_mode, sorted};
use crate::{Calls, assert_fails, scramble};

#[test]
fn words_are_counted_and_lines_are_sorted() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input.txt");
    let lines: Vec<String> =
        (0..5000).map(|n| format!("w{} é{}", scramble(n) % 300, n % 7)).collect();
    fs::write(&input, lines.join("\n")).unwrap();
    let mut expected = BTreeMap::new();
    lines
        .iter()
        .flat_map(|line| line.split(' '))
        .for_each(|word| *expected.entry(word.to_owned()).or_default() += 1);

    in_every_mode(|ctx| {
        let text = ctx.text_file_in(5, &input);
        let words = text.flat_map_into(|line, out| {
            out.extend(line.split(' ').map(|word| (word.to_owned(), 1u64)))
        });
        let counts = words.reduce_by_key(|a, b| a + b).sort_by_key().collect().unwrap();
        assert!(counts.into_iter().eq(expected.clone()));

        let output = tempfile::tempdir_in(&folder).unwrap();
        text.sort_by(String::clone).save_as_text_file(output.path()).unwrap();
        assert_eq!(ctx.text_file(output.path()).collect().unwrap(), sorted(lines.clone()));
    });
}

#[test]
fn a_cached_input_feeds_joins_cogroups_and_actions() {
    in_every_mode(|ctx| {
        let pairs = ctx.range_in(3, 0..12).map(|n| (n % 4, n)).cache();
        let sums = pairs.combine_by_key(|n| n, |sum, n| sum + n, |a, b| a + b);
        let shares = pairs.join(&sums).map_values(|(n, sum)| sum - n).values();
        assert_eq!(shares.fold(0, |a, b| a + b).unwrap(), 2 * 66);
        assert_eq!(shares.top(2).unwrap(), [18, 16]);
        let groups = pairs.filter_by_range(3, 9).cogroup(&sums.filter(|(key, _)| *key > 1));
        assert_eq!(
            sorted(groups.collect().unwrap()),
            [(2, (vec![], vec![18])), (3, (vec![3, 7, 11], vec![21]))]
        );
    });
}

#[test]
fn row_order_does_not_depend_on_the_executor_the_backend_or_timing() {
    let run = |mode| {
        let ctx = Setup { mode, memory: TINY, ..Setup::default() }.start();
        let pairs = ctx.range_in(7, 0..60_000).map(|n| (scramble(n) % 20_000, n)).cache();
        let sums = pairs.reduce_by_key_in(3, |a, b| a + b).cache();
        pairs.repartition(4).join(&sums).group_by_key_in(2).collect().unwrap()
    };
    let first = run(MODES[0]);
    assert!(MODES.into_iter().all(|mode| run(mode) == first));
}

#[test]
fn repeating_an_action_or_mutating_its_inputs_changes_nothing() {
    let ctx = engine();
    let grow = |mut all: Vec<u64>, more: Vec<u64>| {
        all.extend(more);
        all
    };
    let cached = ctx.range_in(2, 0..4).map(|n| vec![n]).cache();
    for _ in 0..3 {
        assert_eq!(
            cached.map(move |row| grow(row, vec![9])).fold(vec![], grow).unwrap(),
            [0, 9, 1, 9, 2, 9, 3, 9]
        );
    }
}

#[test]
fn concurrent_jobs_compute_what_they_share_once() {
    let (ctx, mapped, cached) =
        (Setup { threads: 4, ..Setup::default() }.start(), Calls::default(), Calls::default());
    let sums =
        mapped.on_rows(&ctx.range_in(8, 0..8000)).key_by(|n| n % 100).reduce_by_key(|a, b| a + b);
    let shared = cached.on_rows(&sums).cache();
    let start = Barrier::new(8);
    thread::scope(|scope| {
        for offset in 0..8 {
            let (shared, start) = (&shared, &start);
            scope.spawn(move || {
                start.wait();
                assert_eq!(
                    shared.map(move |(_, sum)| sum + offset).sum().unwrap(),
                    7999 * 4000 + 100 * offset
                );
            });
        }
    });
    assert_eq!((mapped.count(), cached.count()), (8000, 100));
}

#[test]
fn a_long_narrow_lineage_plans_runs_prints_and_drops() {
    check_long_lineage(|rdd| rdd.map_values(|n| n + 1));
}

#[test]
fn a_long_wide_lineage_plans_runs_prints_and_drops() {
    check_long_lineage(|rdd| rdd.map(|(key, n)| (key, n + 1)).partition_by(1));
}

#[test]
fn a_long_lineage_of_iterators_and_caches_plans_runs_prints_and_drops() {
    check_long_lineage(|rdd| {
        let next = rdd.map_partitions(|rows| rows.map(|(key, n)| (key, n + 1)));
        if next.id() % 7 == 0 { next.cache() } else { next }
    });
}

type Pairs = Rdd<(u8, u64)>;

fn check_long_lineage(step: fn(&Pairs) -> Pairs) {
    in_every_mode(|ctx| {
        let rdd = (0..10_000).fold(ctx.parallelize_in(1, [(0, 0)]), |rdd, _| step(&rdd));
        assert_eq!(rdd.collect().unwrap(), [(0, 10_000)]);
        assert!(
            rdd.to_debug_string().lines().count() > 10_000 && rdd.explain().starts_with("Stage 1")
        );
    });
}

#[test]
fn what_goes_wrong_while_building_comes_back_from_the_first_action() {
    let ctx = engine();
    let pairs = ctx.parallelize([(1, 2)]);
    let missing = ctx.text_file("no/such/*.txt").map(|line| (line.len() as i32, 0));
    assert_fails(
        pairs.union(&missing).join(&pairs).count(),
        &["text_file at tests/engine/jobs.rs", "no/such/*.txt"],
    );
    assert_fails(missing.sort_by_key().first(), &["no/such/*.txt"]);
    assert_fails(pairs.group_by_key_in(0).first(), &["group_by_key at", "zero partitions"]);
    assert_fails(ctx.parallelize_in(0, [1]).count(), &["zero partitions"]);
    assert_fails(
        pairs.inspect(|_| panic!("sampled")).sort_by_key().count(),
        &["inspect at", "sampled"],
    );
    assert_fails(pairs.union(&engine().parallelize([(1, 2)])).count(), &["different contexts"]);
}
