use std::sync::mpsc::{self, Receiver};

use rdd_engine::TaskMetrics;
use rdd_engine::prelude::*;
use rdd_engine::scheduler::Event;

use crate::support::{Mode, TINY, engine_in};

/// A context, and the metrics of each stage as it ends.
fn start(engine: LocalEngine) -> (Context, Receiver<TaskMetrics>) {
    let (sender, stages) = mpsc::channel();
    let listener = move |event: &Event<'_>| {
        if let Event::StageEnded { metrics, .. } = *event {
            sender.send(metrics.clone()).unwrap();
        }
    };
    (engine.threads(2).listener(listener).start().unwrap(), stages)
}

fn next<const N: usize>(stages: &Receiver<TaskMetrics>) -> [TaskMetrics; N] {
    stages.try_iter().collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn rows_and_bytes_are_counted_on_both_sides_of_a_shuffle() {
    let (ctx, stages) = start(LocalEngine::new().shuffle_on_disk(false));
    let evens = ctx.range_in(4, 0..10_000).filter(|n| n % 2 == 0);
    let sums = evens.map(|n| (n % 100, n)).reduce_by_key_in(3, |a, b| a + b);
    assert_eq!(sums.filter(|(key, _)| *key < 10).count().unwrap(), 5);

    let [map, result] = next(&stages);
    assert_eq!((map.rows_in, map.rows_out, map.usage.shuffle_rows_written), (10_000, 5000, 200));
    assert_eq!((result.rows_in, result.rows_out), (200, 5));
    assert_eq!((map.rdds[&evens.id()].rows, map.rdds[&evens.id()].computed), (5000, 4));
    assert!(map.usage.shuffle_bytes_written >= 200 && map.usage.peak_memory >= 50 * 16);
    assert_eq!(result.usage.shuffle_bytes_read, map.usage.shuffle_bytes_written);
    assert_eq!((map.usage.spilled_bytes, map.cache_hits), (0, 0));
    assert!(!map.time.is_zero());
}

#[test]
fn a_cached_partition_is_a_hit_and_its_parents_are_not_read() {
    let (ctx, stages) = start(LocalEngine::new());
    let cached = ctx.range_in(3, 0..900).filter(|n| n % 3 == 0).cache();
    assert_eq!([cached.count().unwrap(), cached.count().unwrap()], [300; 2]);
    let figures = next(&stages).map(|m| (m.cache_hits, m.rows_in, m.rows_out, m.rdds.len()));
    assert_eq!(figures, [(0, 900, 300, 2), (3, 300, 300, 1)]);
}

#[test]
fn spills_and_peak_memory_follow_the_budget() {
    let run = |memory| {
        let (ctx, stages) = start(LocalEngine::new().memory(memory).shuffle_on_disk(false));
        let rows = ctx.range_in(2, 0..200_000).map(|n| (n.wrapping_mul(0x9E37_79B9_7F4A_7C15), n));
        assert_eq!(rows.group_by_key().count().unwrap(), 200_000);
        let [mut all, result] = next(&stages);
        all.add(&result);
        all.usage
    };
    let (tight, roomy) = (run(TINY), run(256 << 20));
    assert!(tight.spilled_bytes > 1 << 20 && roomy.spilled_bytes == 0, "{tight:?} {roomy:?}");
    assert!((1..TINY as u64 / 2).contains(&tight.peak_memory), "{tight:?}");
    assert!(roomy.peak_memory > 1_000_000, "{roomy:?}");
}

#[test]
fn a_task_that_is_shipped_has_the_same_metrics() {
    let [local, shipped] = [Mode::Memory, Mode::Bytes].map(|mode| {
        let (ctx, (sender, tasks)) = (engine_in(mode), mpsc::channel());
        ctx.scheduler.subscribe(move |event: &Event<'_>| {
            if let Event::TaskEnded { result: Ok(metrics), .. } = *event {
                sender.send((metrics.rows_in, metrics.rows_out, metrics.usage)).unwrap();
            }
        });
        ctx.range_in(1, 0..500)
            .with(7, |rows, n| rows.key_by(move |row| row % n))
            .repartition(1)
            .count()
            .unwrap();
        tasks.try_iter().collect::<Vec<_>>()
    });
    assert_eq!(local.iter().map(|task| (task.0, task.1)).collect::<Vec<_>>(), [(500, 500); 2]);
    assert_eq!(local, shipped);
}
