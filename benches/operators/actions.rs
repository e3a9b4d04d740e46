//! Operators that give their result to the caller.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hint::black_box;

use rayon::prelude::*;

use crate::digest::{Digest, of_all, of_parallel, of_rdd};
use crate::input::{BenchKey, Input};
use crate::plain;
use crate::suite::Cases;

pub fn all<K: BenchKey>(cases: &mut Cases<K>) {
    rows(cases);
    reductions(cases);
    extremes(cases);
}

fn rows<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "collect",
        |i| i.facts.rdd.collect().map(of_all),
        |i| of_all(i.facts.rows().collect::<Vec<_>>()),
    );
    cases.add(
        "collect_as_map",
        |i| i.dimension.rdd.collect_as_map().map(of_all),
        |i| of_all(i.dimension.rows().collect::<HashMap<_, _>>()),
    );
    cases.add(
        "to_local_iterator",
        |i| i.facts.rdd.to_local_iterator().map(|row| Ok(row?.digest())).sum(),
        |i| of_all(i.facts.vec.iter().cloned()),
    );
    cases.add(
        "count",
        |i| i.facts.rdd.filter(|row| row.1 > 0).count(),
        |i| i.facts.rows().filter(|row| row.1 > 0).count() as u64,
    );
    cases.add(
        "take",
        |i| i.facts.rdd.take(i.keys as usize).map(of_all),
        |i| of_all(black_box(i.facts.vec[..i.keys as usize].to_vec())),
    );
    cases.add(
        "lookup",
        |i| i.facts.rdd.lookup(&K::new(1)).map(of_all),
        |i| {
            let key = K::new(1);
            i.facts.rows().filter(|row| row.0 == key).map(|row| row.1).sum()
        },
    );
    cases.add(
        "take_sample",
        |i| Ok(i.facts.rdd.take_sample(false, 100, 1)?.len() as u64),
        |i| {
            fastrand::Rng::with_seed(1).choose_multiple(i.facts.vec.iter().cloned(), 100).len()
                as u64
        },
    );
    let visit = |i: &Input<K>| {
        i.facts.rows().for_each(|row| drop(black_box(row)));
        0
    };
    cases.add("for_each", |i| i.facts.rdd.for_each(|row| drop(black_box(row))).map(|()| 0), visit);
    cases.add(
        "for_each_partition",
        |i| i.facts.rdd.for_each_partition(|rows| _ = black_box(rows.count())).map(|()| 0),
        visit,
    );
    cases.add(
        "try_for_each",
        |i| i.facts.rdd.try_for_each(|row| black_box(Ok(row)).map(drop)).map(|()| 0),
        visit,
    );
}

fn reductions<K: BenchKey>(cases: &mut Cases<K>) {
    let total = |i: &Input<K>| of_parallel(i.facts.rows());
    cases.add("aggregate", |i| of_rdd(i.facts.rdd.clone()), total);
    cases.add(
        "tree_aggregate",
        |i| i.facts.rdd.tree_aggregate(0, |sum, row| sum + row.digest(), |a, b| a + b),
        total,
    );
    cases.add(
        "accumulator",
        |i| {
            let sum = i.facts.rdd.context().accumulator(0);
            let adder = sum.clone();
            i.facts.rdd.for_each(move |row| adder.add(row.digest())).map(|()| sum.value())
        },
        total,
    );
    cases.add("fold", |i| i.facts.rdd.map(|row| row.digest()).fold(0, |a, b| a + b), total);
    fn add<K>(a: (K, u64), b: (K, u64)) -> (K, u64) {
        (a.0, a.1 + b.1)
    }
    let reduced = |i: &Input<K>| i.facts.rows().reduce_with(add).digest();
    cases.add("reduce", |i| Ok(i.facts.rdd.reduce(add)?.digest()), reduced);
    cases.add("tree_reduce", |i| Ok(i.facts.rdd.tree_reduce(add)?.digest()), reduced);
    // Plain code has no sketch, and counts exactly.
    cases.add(
        "count_approx_distinct",
        |i| Ok((i.facts.rdd.keys().count_approx_distinct(0.01)? + i.keys / 2) / i.keys),
        |i| (plain::set(i.facts.rows().map(|row| row.0)).len() as u64 + i.keys / 2) / i.keys,
    );
}

fn extremes<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add("min", |i| Ok(i.facts.rdd.min()?.digest()), |i| i.facts.rows().min().digest());
    cases.add("max", |i| Ok(i.facts.rdd.max()?.digest()), |i| i.facts.rows().max().digest());
    cases.add(
        "min_by_key",
        |i| Ok(i.facts.rdd.min_by_key(|row| row.1)?.digest()),
        |i| i.facts.rows().min_by_key(|row| row.1).digest(),
    );
    cases.add(
        "max_by_key",
        |i| Ok(i.facts.rdd.max_by_key(|row| row.1)?.map(|row| row.1).digest()),
        |i| i.facts.rows().max_by_key(|row| row.1).map(|row| row.1).digest(),
    );
    cases.add(
        "take_ordered",
        |i| i.facts.rdd.take_ordered(100).map(of_all),
        |i| of_all(least(i.facts.rows())),
    );
    cases.add(
        "top",
        |i| i.facts.rdd.top(100).map(of_all),
        |i| of_all(least(i.facts.rows().map(Reverse)).into_iter().map(|row| row.0)),
    );
}

fn least<T: Ord + Send>(rows: impl ParallelIterator<Item = T>) -> BinaryHeap<T> {
    let keep = |mut heap: BinaryHeap<T>, row| {
        if heap.len() < 100 {
            heap.push(row);
        } else if let Some(mut greatest) = heap.peek_mut().filter(|greatest| row < **greatest) {
            *greatest = row;
        }
        heap
    };
    rows.fold(BinaryHeap::new, keep).reduce(BinaryHeap::new, |a, b| b.into_iter().fold(a, keep))
}

pub fn on_numbers(cases: &mut Cases<u64>) {
    fn values(i: &Input<u64>) -> impl ParallelIterator<Item = u64> {
        i.facts.rows().map(|row| row.1)
    }
    cases.add(
        "range",
        |i| of_rdd(i.facts.rdd.context().range(0..10 * i.keys).map(black_box)),
        |i| of_parallel((0..10 * i.keys).into_par_iter().map(black_box)),
    );
    cases.add("sum", |i| i.facts.rdd.values().sum(), |i| values(i).sum());
    // The mean and each variance and deviation are read from this.
    cases.add(
        "stats",
        |i| Ok(i.facts.rdd.values().stats()?.map_or(0, |stats| stats.stdev() as u64)),
        |i| {
            let count = i.facts.vec.len() as f64;
            let mean = values(i).map(|v| v as f64).sum::<f64>() / count;
            (values(i).map(|v| (v as f64 - mean).powi(2)).sum::<f64>() / count).sqrt() as u64
        },
    );
    cases.add(
        "histogram",
        |i| Ok(i.facts.rdd.values().histogram(10)?.counts[0]),
        |i| {
            let span = |a: (u64, u64), b: (u64, u64)| (a.0.min(b.0), a.1.max(b.1));
            let (min, max) = values(i).map(|v| (v, v)).reduce(|| (u64::MAX, 0), span);
            let scale = 10.0 / (max - min) as f64;
            let count = |mut counts: [u64; 10], v: u64| {
                counts[(((v - min) as f64 * scale) as usize).min(9)] += 1;
                counts
            };
            values(i).fold(|| [0; 10], count).map(|counts| black_box(counts)[0]).sum()
        },
    );
}
