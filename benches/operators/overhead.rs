//! What a job and a task cost when they have next to no rows.

use criterion::{BenchmarkId, Criterion, Throughput};
use rdd_engine::prelude::*;

pub fn measure(ctx: &Context, criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("overhead");
    let one = ctx.range_in(1, 0..1);
    group.bench_function("first", |bencher| bencher.iter(|| one.first().unwrap()));
    group.bench_function("is_empty", |bencher| bencher.iter(|| one.is_empty().unwrap()));
    for tasks in [1, 2, 100, 100_000] {
        let rows = ctx.range_in(tasks, 0..tasks as u64);
        group.throughput(Throughput::Elements(tasks as u64));
        group.bench_function(BenchmarkId::new("tasks", tasks), |bencher| {
            bencher.iter(|| rows.count().unwrap());
        });
    }
}
