//! The cost of placing a key, and of choosing range bounds.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rdd_engine::prelude::*;

const KEYS: u64 = 100_000;

fn measure<K: Key + Ord>(criterion: &mut Criterion, key_kind: &str, key: fn(u64) -> K) {
    let mut rng = fastrand::Rng::with_seed(1);
    let keys: Vec<K> = (0..KEYS).map(|_| key(rng.u64(..))).collect();
    let borrowed: Vec<&K> = keys.iter().collect();
    let sample = || keys.iter().map(|key| (key.clone(), 1.0)).collect();
    let mut group = criterion.benchmark_group(format!("partitioner/{key_kind}"));
    group.throughput(Throughput::Elements(KEYS));
    for partitions in [16, 1000] {
        let choose =
            |sample| RangePartitioner::from_sample(sample, partitions, Direction::Ascending);
        let both: [(&str, &dyn Partitioner<K>); 2] =
            [("hash", &HashPartitioner::new(partitions)), ("range", &choose(sample()))];
        for (name, partitioner) in both {
            let mut placed = Vec::new();
            group.bench_function(BenchmarkId::new(name, partitions), |bencher| {
                bencher.iter(|| {
                    placed.clear();
                    partitioner.partition_batch(black_box(&borrowed), &mut placed);
                });
            });
        }
        group.bench_function(BenchmarkId::new("bounds from a sample", partitions), |bencher| {
            bencher.iter_batched(sample, choose, BatchSize::PerIteration);
        });
    }
}

fn partitioners(criterion: &mut Criterion) {
    measure(criterion, "integers", |n| n);
    measure(criterion, "strings", |n| format!("customer/{n}"));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = partitioners
}
criterion_main!(benches);
