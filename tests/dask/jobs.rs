//! What works when nothing goes wrong.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, process};

use rdd_engine::prelude::*;
use rdd_engine::scheduler::conformance::check_executor;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cluster::{Cluster, eventually};
use crate::{process_ids, scramble};

type Rows = (Vec<(u64, u64)>, Vec<(u64, (u64, String))>, Vec<(u64, Vec<u64>)>, Vec<u64>);

fn shuffle_in_many_ways(ctx: &Context) -> Rows {
    let pairs = ctx.range_in(7, 0..150_000).map(|n| (scramble(n) % 40_000, scramble(n + 1)));
    let names = ctx.range_in(3, 0..5000).map(|n| (n * 7, format!("name {n}")));
    (
        pairs.reduce_by_key_in(3, |a, b| a ^ b).collect().unwrap(),
        pairs.join_in(2, &names).collect().unwrap(),
        pairs.group_by_key_in(5).collect().unwrap(),
        pairs.values().repartition(4).coalesce(1).sort_by(|n| n % 1000).collect().unwrap(),
    )
}

#[test]
fn rows_come_in_the_order_of_the_local_engine_in_memory_and_on_disk() {
    let cluster = Cluster::with_workers(3);
    for (memory, on_disk) in [(64 << 20, false), (1 << 20, true)] {
        let ctx = cluster.engine().memory(memory).shuffle_on_disk(on_disk).start().unwrap();
        let local = LocalEngine::new().threads(1).memory(memory).start().unwrap();
        assert!(shuffle_in_many_ways(&ctx) == shuffle_in_many_ways(&local));
        assert_eq!((ctx.default_parallelism(), ctx.budget().peak_reserved()), (3, 0));
    }
}

#[test]
fn the_executor_conforms() {
    let cluster = Cluster::with_workers(2);
    check_executor(|_| cluster.engine().connect().unwrap().0);
}

#[test]
fn tasks_go_to_the_worker_that_has_cached_their_input() {
    let cluster = Cluster::with_workers(2);
    let ctx = cluster.engine().report(cluster.shared("report.html")).start().unwrap();
    let makers = ctx.range_in(20, 0..20).map(|_| process::id()).cache();
    assert_eq!(BTreeSet::from_iter(makers.collect().unwrap()).len(), 2);
    let readers = makers.map(|maker| maker == process::id());
    assert_eq!(readers.run_job((0..20).rev(), |mut rows| rows.all(|it| it)).unwrap(), [true; 20]);
    assert!(fs::read_to_string(cluster.shared("report.html")).unwrap().contains("run_job"));
}

#[test]
fn cached_and_checkpointed_rows_are_fetched_not_computed_again() {
    let cluster = Cluster::with_workers(2);
    let engine = cluster.engine().memory(4 << 20).codec(Codec::SelfDescribing);
    let ctx = engine.locality_wait(Duration::ZERO).start().unwrap();
    let made = ctx.accumulator(0);
    let random = || {
        ctx.range_in(4, 0..40_000).with(made.clone(), |rdd, made| {
            rdd.inspect(move |_| made.add(1))
                .map(|n| (process::id(), RandomState::new().hash_one(n)))
        })
    };
    for kept in [random().cache(), random().checkpoint().unwrap()] {
        let rows = kept.collect().unwrap();
        assert_eq!(BTreeSet::from_iter(rows.iter().map(|(maker, _)| maker)).len(), 2);
        assert!(kept.coalesce(1).collect().unwrap() == rows);
    }
    assert_eq!(made.value(), 80_000);
}

static DECODED: AtomicUsize = AtomicUsize::new(0);

/// Knows how many of its kind this process had decoded before it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "()", into = "()")]
struct Counted(usize);

impl From<()> for Counted {
    fn from((): ()) -> Self {
        Self(DECODED.fetch_add(1, Relaxed))
    }
}

impl From<Counted> for () {
    fn from(_: Counted) {}
}

#[test]
fn a_broadcast_reaches_each_worker_once_even_one_that_joins_later() {
    let mut cluster = Cluster::with_workers(1);
    let ctx = cluster.engine().start().unwrap();
    let shared = ctx.broadcast((Counted(0), vec![7u8; 1 << 20]));
    let read = || {
        let rows = ctx.range_in(6, 0..6).with(shared.clone(), |rdd, shared| {
            rdd.map(move |_| (process::id(), shared.0.0, shared.1.len()))
        });
        let job = rdd_engine::Job::new(&rows, [0], |rows| rows.count()).unwrap();
        assert!(job.stage.shipment().unwrap().bytes().len() < 10_000, "the stage holds the value");
        let rows = BTreeSet::from_iter(rows.collect().unwrap());
        Vec::from_iter(rows.into_iter().map(|(_, earlier, len)| (earlier, len)))
    };
    assert_eq!([read(), read()], [[(0, 1 << 20)]; 2]);

    cluster.add_worker(json!({ "nthreads": 2, "memory_limit": "8GiB" }));
    eventually("the new worker has joined", || ctx.default_parallelism() == 3);
    assert_eq!(read(), [(0, 1 << 20); 2]);
}

#[test]
fn two_drivers_share_a_cluster_and_nothing_else() {
    let cluster = Cluster::with_workers(2);
    let [first, second] = [(); 2].map(|()| cluster.engine().start().unwrap());
    let pids = [&first, &second].into_iter().flat_map(|ctx| process_ids(ctx, 2));
    assert_eq!(BTreeSet::from_iter(pids).len(), 4);
    let shuffled = [(&first, 10), (&second, 20)].map(|(ctx, end)| ctx.range(0..end).repartition(2));
    assert_eq!(shuffled.each_ref().map(|rdd| rdd.sum().unwrap()), [45, 190]);
    let [gone, kept] = shuffled;
    drop((gone, first));
    assert_eq!(kept.sum().unwrap(), 190);
}
