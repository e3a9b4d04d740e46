//! The cache and checkpoints.

use std::sync::LazyLock;

use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Mode, Setup, TINY, engine, engine_in, in_every_mode};
use crate::{Calls, scramble};

#[test]
fn cached_rows_count_against_the_budget_until_they_are_freed() {
    let (ctx, rows) = (engine(), Calls::default());
    let cached = rows.on_rows(&ctx.range_in(4, 0..1000)).cache();
    assert_eq!((cached.first().unwrap(), rows.count()), (Some(0), 250));
    (0..2).for_each(|_| assert_eq!(cached.count().unwrap(), 1000));
    assert_eq!((rows.count(), ctx.budget().reserved()), (1000, 8000));
    cached.unpersist();
    ctx.assert_holds_nothing();
    assert_eq!((cached.count().unwrap(), rows.count()), (1000, 2000));
}

fn check_under_pressure<T: Data + PartialEq>(row: fn(u64) -> T) {
    for level in [StorageLevel::Memory, StorageLevel::MemoryAndDisk, StorageLevel::Disk] {
        let (ctx, rows) = (Setup { memory: TINY, ..Setup::default() }.start(), Calls::default());
        let cached = rows.on_rows(&ctx.range_in(10, 0..150_000).map(row)).persist(level);
        (0..2)
            .for_each(|_| assert!(cached.collect().unwrap().into_iter().eq((0..150_000).map(row))));
        assert_eq!(cached.count().unwrap(), 150_000);
        let uses_disk = level != StorageLevel::Memory;
        assert_eq!(
            (rows.count() == 150_000, !ctx.spill_files().is_empty()),
            (uses_disk, uses_disk),
            "{level:?}"
        );
        assert!(ctx.budget().peak_reserved() < ctx.budget().pool() + TINY / 10);
    }
}

#[test]
fn plain_rows_move_to_disk_or_are_dropped_as_their_level_says() {
    check_under_pressure(scramble);
}

#[test]
fn encoded_rows_move_to_disk_or_are_dropped_as_their_level_says() {
    check_under_pressure(|n| n.to_string());
}

#[test]
fn counting_leaves_stored_rows_encoded() {
    static DECODED: LazyLock<Calls> = LazyLock::new(Calls::default);

    #[derive(Clone, Serialize, Deserialize)]
    #[serde(from = "String")]
    struct Text(String);

    impl From<String> for Text {
        fn from(text: String) -> Self {
            DECODED.add();
            Self(text)
        }
    }

    let rows = engine().range_in(2, 0..20_000).map(|n| Text(n.to_string()));
    assert_eq!(rows.cache().count().unwrap(), 20_000);
    // Each writer reads back one row, to check the type.
    assert_eq!(DECODED.count(), 2);
}

#[test]
fn a_shuffle_pushes_out_rows_that_may_be_dropped() {
    let (ctx, rows) = (Setup { memory: TINY, ..Setup::default() }.start(), Calls::default());
    let cached = rows.on_rows(&ctx.range_in(4, 0..60_000)).persist(StorageLevel::Memory);
    (0..2).for_each(|_| assert_eq!((cached.count().unwrap(), rows.count()), (60_000, 60_000)));
    ctx.range(0..100_000).repartition(2).count().unwrap();
    assert_eq!(cached.sum().unwrap(), 59_999 * 30_000);
    assert!(rows.count() > 60_000);
}

#[test]
fn a_checkpoint_cuts_the_lineage_and_outlasts_unpersist() {
    in_every_mode(|ctx| {
        let sums = ctx.range(0..10).key_by(|n| n % 2).reduce_by_key_in(3, |a, b| a + b);
        let child = sums.map_values(|sum| sum * 2);
        sums.checkpoint().unwrap().unpersist();
        assert_eq!((sums.dependencies().len(), child.to_debug_string().lines().count()), (0, 2));
        assert_eq!(child.lookup(&1).unwrap(), [50]);
    });
}

#[test]
fn a_thousand_shuffles_that_are_dropped_or_checkpointed_leave_scratch_level() {
    let ctx = engine_in(Mode::Disk);
    let mut state = ctx.range_in(2, 0..100).map(|n| (n, 0u64));
    for round in 1..=1000 {
        assert_eq!(ctx.range(0..10).repartition(2).count().unwrap(), 10);
        state = state.map(|(key, n)| ((key + 1) % 100, n + 1)).partition_by(2);
        if round % 10 == 0 {
            state.checkpoint().unwrap();
            assert_eq!((ctx.spill_files().len(), ctx.budget().reserved()), (0, 1600));
        }
    }
    assert_eq!(state.values().sum().unwrap(), 100_000);
}
