//! Sources, and operators that keep rows in their task.

use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};

use fastrand::Rng;
use rayon::prelude::*;
use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::digest::{Digest, of_all, of_parallel, of_rdd};
use crate::input::{BenchKey, Input};
use crate::plain;
use crate::suite::Cases;

pub fn all<K: BenchKey>(cases: &mut Cases<K>) {
    chain(cases);
    row_by_row(cases);
    whole_partitions(cases);
    samples(cases);
    storage(cases);
}

pub fn chain<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "five_narrow_operators",
        |i| {
            let scaled = i.facts.rdd.map(|(key, v)| (key, v * 3 + 1)).filter(|row| row.1 % 7 > 0);
            let mixed = scaled.map_values(|v| v ^ (v >> 3)).filter(|row| row.1 > 40);
            of_rdd(mixed.map(|(key, v)| (v, key)))
        },
        |i| {
            let scaled =
                i.facts.rows().map(|(key, v)| (key, v * 3 + 1)).filter(|row| row.1 % 7 > 0);
            let mixed = scaled.map(|(key, v)| (key, v ^ (v >> 3))).filter(|row| row.1 > 40);
            of_parallel(mixed.map(|(key, v)| (v, key)))
        },
    );
}

fn row_by_row<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add("map", |i| of_rdd(i.facts.rdd.map(|(key, v)| (key, v + 1))), incremented);
    cases.add("map_values", |i| of_rdd(i.facts.rdd.map_values(|v| v + 1)), incremented);
    cases.add("try_map", |i| of_rdd(i.facts.rdd.try_map(|(key, v)| Ok((key, v + 1)))), incremented);
    cases.add(
        "map_init",
        |i| of_rdd(i.facts.rdd.map_init(|| Ok(1), |step, (key, v)| (key, v + *step))),
        incremented,
    );
    cases.add(
        "with",
        |i| of_rdd(i.facts.rdd.with(1, |rows, step| rows.map_values(move |v| v + step))),
        incremented,
    );
    cases.add(
        "broadcast",
        |i| {
            let step = i.facts.rdd.context().broadcast(1);
            of_rdd(i.facts.rdd.map_values(move |v| v + *step))
        },
        incremented,
    );
    cases.add("filter", |i| of_rdd(i.facts.rdd.filter(|row| row.1 < 500)), lower_half);
    cases.add(
        "filter_map",
        |i| of_rdd(i.facts.rdd.filter_map(|row| (row.1 < 500).then_some(row))),
        lower_half,
    );
    cases.add(
        "filter_by_range",
        |i| of_rdd(i.facts.rdd.filter_by_range(K::new(0), K::new(i.keys / 2))),
        |i| {
            let range = K::new(0)..=K::new(i.keys / 2);
            of_parallel(i.facts.rows().filter(|row| range.contains(&row.0)))
        },
    );
    cases.add(
        "inspect",
        |i| of_rdd(i.facts.rdd.inspect(|row| _ = black_box(row))),
        |i| of_parallel(i.facts.rows().inspect(|row| _ = black_box(row))),
    );
    cases.add(
        "keys",
        |i| of_rdd(i.facts.rdd.keys()),
        |i| of_parallel(i.facts.rows().map(|row| row.0)),
    );
    cases.add(
        "values",
        |i| of_rdd(i.facts.rdd.values()),
        |i| of_parallel(i.facts.rows().map(|row| row.1)),
    );
    cases.add(
        "key_by",
        |i| of_rdd(i.facts.rdd.key_by(|row| row.1 / 2)),
        |i| of_parallel(i.facts.rows().map(|row| (row.1 / 2, row))),
    );
    let twice = |i: &Input<K>| of_parallel(i.facts.rows().flat_map_iter(|row| [row.clone(), row]));
    cases.add("flat_map", |i| of_rdd(i.facts.rdd.flat_map(|row| [row.clone(), row])), twice);
    cases.add(
        "try_flat_map",
        |i| of_rdd(i.facts.rdd.try_flat_map(|row| Ok([row.clone(), row]))),
        twice,
    );
    cases.add(
        "flat_map_into",
        |i| of_rdd(i.facts.rdd.flat_map_into(|row, out| out.extend([row.clone(), row]))),
        twice,
    );
    cases.add("flat_map_values", |i| of_rdd(i.facts.rdd.flat_map_values(|v| [v, v])), twice);
}

fn whole_partitions<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "map_partitions",
        |i| of_rdd(i.facts.rdd.map_partitions(|rows| rows.map(|(key, v)| (key, v + 1)))),
        incremented,
    );
    cases.add(
        "map_partitions_with_index",
        |i| of_rdd(i.facts.rdd.map_partitions_with_index(|_, rows| rows)),
        unchanged,
    );
    cases.add("try_map_partitions", |i| of_rdd(i.facts.rdd.try_map_partitions(Ok)), unchanged);
    cases.add(
        "glom",
        |i| of_rdd(i.facts.rdd.glom()),
        |i| of_parallel(parts(&i.facts.vec).map(<[_]>::to_vec)),
    );
    cases.add(
        "coalesce",
        |i| of_rdd(i.facts.rdd.coalesce(1)),
        |i| of_all(i.facts.vec.iter().cloned()),
    );
    cases.add(
        "union",
        |i| of_rdd(i.facts.rdd.union(&i.dimension.rdd)),
        |i| of_parallel(i.facts.rows().chain(i.dimension.rows())),
    );
    let zipped = |i: &Input<K>| of_parallel(i.facts.rows().zip(i.facts.rows().map(|row| row.1)));
    cases.add("zip", |i| of_rdd(i.facts.rdd.zip(&i.facts.rdd.values())), zipped);
    cases.add(
        "zip_partitions",
        |i| of_rdd(i.facts.rdd.zip_partitions(&i.facts.rdd.values(), Iterator::zip)),
        zipped,
    );
    cases.add(
        "zip_with_index",
        |i| of_rdd(i.facts.rdd.zip_with_index()),
        |i| of_parallel(i.facts.rows().enumerate().map(|(at, row)| (row, at as u64))),
    );
    cases.add(
        "zip_with_unique_id",
        |i| of_rdd(i.facts.rdd.zip_with_unique_id()),
        |i| {
            let step = rayon::current_num_threads();
            let number = |(first, part): (usize, &[(K, u64)])| {
                of_all(part.iter().cloned().zip((first as u64..).step_by(step)))
            };
            parts(&i.facts.vec).enumerate().map(number).sum()
        },
    );
    cases.add(
        "cartesian",
        |i| of_rdd(i.dimension.rdd.cartesian(&i.facts.rdd.context().range_in(1, 0..10))),
        |i| {
            // Known only at run time, as an RDD's rows are.
            let right: Vec<u64> = black_box((0..10).collect());
            let pairs = |row: (K, u64)| right.iter().map(move |&other| (row.clone(), other));
            of_parallel(i.dimension.rows().flat_map_iter(pairs))
        },
    );
}

/// The two sides draw different rows, so each answers only whether it drew any.
fn samples<K: BenchKey>(cases: &mut Cases<K>) {
    fn any<T: Digest + 'static>(rows: Rdd<T>) -> Result<u64> {
        Ok(of_rdd(rows)?.min(1))
    }
    fn drawn<K: BenchKey>(i: &Input<K>, fraction: impl Fn(u64) -> f64 + Sync) -> u64 {
        let draw = |(seed, part): (usize, &[(K, u64)])| {
            let mut rng = Rng::with_seed(seed as u64);
            of_all(part.iter().filter(|row| rng.f64() < fraction(row.1 % 2)).cloned())
        };
        parts(&i.facts.vec).enumerate().map(draw).sum::<u64>().min(1)
    }
    fn tenth<K: BenchKey>(i: &Input<K>) -> u64 {
        drawn(i, |_| 0.1)
    }
    fn tenth_by_key<K: BenchKey>(i: &Input<K>) -> u64 {
        let fractions = hashbrown::HashMap::<_, _>::from(FRACTIONS);
        drawn(i, |stratum| fractions[&stratum])
    }
    fn strata<K: BenchKey>(i: &Input<K>) -> Rdd<(u64, K)> {
        i.facts.rdd.map(|(key, v)| (v % 2, key))
    }
    const FRACTIONS: [(u64, f64); 2] = [(0, 0.1), (1, 0.1)];
    cases.add("sample", |i| any(i.facts.rdd.sample(false, 0.1, 1)), tenth);
    cases.add("random_split", |i| any(i.facts.rdd.random_split(&[1.0, 9.0], 1).remove(0)), tenth);
    cases.add("sample_by_key", |i| any(strata(i).sample_by_key(false, FRACTIONS, 1)), tenth_by_key);
    cases.add(
        "sample_by_key_exact",
        |i| any(strata(i).sample_by_key_exact(false, FRACTIONS, 1)),
        |i| {
            black_box(plain::sums(i.facts.rows().map(|row| (row.1 % 2, 1))));
            tenth_by_key(i)
        },
    );
}

fn storage<K: BenchKey>(cases: &mut Cases<K>) {
    let kept = |i: &Input<K>| of_parallel(i.facts.rows().collect::<Vec<_>>().par_iter().cloned());
    cases.add("cache", |i| of_rdd(i.facts.rdd.map(|row| row).cache()), kept);
    cases.add("checkpoint", |i| of_rdd(i.facts.rdd.map(|row| row).checkpoint()?), kept);
    cases.add(
        "parallelize",
        |i| of_rdd(i.facts.rdd.context().parallelize(i.facts.vec.clone())),
        |i| of_parallel(i.facts.vec.clone()),
    );
}

pub fn on_lines(cases: &mut Cases<String>) {
    cases.add(
        "pipe",
        |i| of_rdd(i.facts.rdd.keys().pipe(["cat"])),
        |i| parts(&i.facts.vec).map(through_cat).sum(),
    );
}

fn through_cat(rows: &[(String, u64)]) -> u64 {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = BufWriter::new(cat.stdin.take().unwrap());
    let sum = std::thread::scope(|scope| {
        scope.spawn(move || rows.iter().try_for_each(|(line, _)| writeln!(input, "{line}")));
        of_all(BufReader::new(cat.stdout.take().unwrap()).lines().map(|line| line.unwrap()))
    });
    assert!(cat.wait().unwrap().success());
    sum
}

fn parts<T: Sync>(rows: &[T]) -> impl IndexedParallelIterator<Item = &[T]> {
    rows.par_chunks(rows.len().div_ceil(rayon::current_num_threads()))
}

fn unchanged<K: BenchKey>(i: &Input<K>) -> u64 {
    of_parallel(i.facts.rows())
}

fn incremented<K: BenchKey>(i: &Input<K>) -> u64 {
    of_parallel(i.facts.rows().map(|(key, v)| (key, v + 1)))
}

fn lower_half<K: BenchKey>(i: &Input<K>) -> u64 {
    of_parallel(i.facts.rows().filter(|row| row.1 < 500))
}
