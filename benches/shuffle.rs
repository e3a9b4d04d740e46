//! Shuffle write, read and round trip, with no scheduler or threads.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rdd_engine::shuffle::{Layout, MemoryBudget, Shuffle, SortShuffle, route};
use rdd_engine::{BATCH_ROWS, Batches, HashPartitioner, Key, Workspace};

const ROWS: u64 = 500_000;

fn write<K: Key>(rows: Vec<(K, u64)>, partitions: usize, workspace: &Workspace) -> Shuffle {
    let layout = Layout::fine(partitions);
    let shuffle = Shuffle::new(0, 1, layout, workspace);
    let route = route::by_key(Arc::new(HashPartitioner::new(partitions)), layout);
    shuffle.write(0, Batches::from_rows(rows), route, workspace).unwrap().commit().unwrap();
    shuffle
}

fn read<K: Key>(shuffle: &Shuffle, partitions: usize, workspace: &Workspace) {
    let mut buffer = Vec::new();
    for partition in 0..partitions {
        let mut rows = shuffle.read::<(K, u64)>(partition, workspace).unwrap().whole().unwrap();
        while let Some(batch) = rows.lend(&mut buffer, BATCH_ROWS).unwrap() {
            black_box(batch);
        }
    }
}

fn measure<K: Key>(criterion: &mut Criterion, row_kind: &str, key: fn(u64) -> K) {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows: Vec<_> = (0..ROWS).map(|_| (key(rng.u64(..ROWS)), rng.u64(..1000))).collect();
    for (place, on_disk) in [("memory", false), ("spilled", true)] {
        let budget = MemoryBudget::new(1 << 30, 1).unwrap();
        let backend = SortShuffle::new(budget.clone(), &[env!("CARGO_TARGET_TMPDIR")]).unwrap();
        let workspace = Workspace::new(Arc::new(backend), budget).with_shuffle_on_disk(on_disk);
        let mut group = criterion.benchmark_group(format!("shuffle/{row_kind}/{place}"));
        group.throughput(Throughput::Elements(ROWS));
        for partitions in [16, 200, 1000] {
            let write = |rows| write(rows, partitions, &workspace);
            let read = |shuffle: &Shuffle| read::<K>(shuffle, partitions, &workspace);
            group.bench_function(BenchmarkId::new("write", partitions), |bencher| {
                bencher.iter_batched(|| rows.clone(), write, BatchSize::PerIteration);
            });
            group.bench_function(BenchmarkId::new("read", partitions), |bencher| {
                let shuffle = write(rows.clone());
                bencher.iter(|| read(&shuffle));
            });
            group.bench_function(BenchmarkId::new("round trip", partitions), |bencher| {
                bencher.iter_batched(
                    || rows.clone(),
                    |rows| read(&write(rows)),
                    BatchSize::PerIteration,
                );
            });
        }
    }
}

fn shuffles(criterion: &mut Criterion) {
    measure(criterion, "integers", |n| n);
    measure(criterion, "strings", |n| format!("customer/{n}/orders"));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = shuffles
}
criterion_main!(benches);
