//! The ten workloads of `benches/peers`: `workloads WORKLOAD DIR SCALE SEED RUNS`
//!
//! With the `dask` feature, `RDD_DASK=tcp://scheduler:8786` runs them on that cluster.

mod common;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use compact_str::CompactString;
use rdd_engine::prelude::*;
use rdd_engine::{BoxError, Result};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PARTITIONS: usize = 16;

type Pairs = Rdd<(u64, u64)>;
type Job = Box<dyn Fn() -> Result<u64>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    Wordcount,
    Sort,
    SortSpill,
    ReduceFew,
    ReduceMany,
    Group,
    Join,
    Pagerank,
    TinyJobs,
    Wide,
}

/// Prints `result SECONDS ANSWER` for each run of a workload.
#[derive(Parser)]
struct Arguments {
    workload: Workload,
    /// The folder with words.txt and records.txt
    dir: PathBuf,
    scale: f64,
    seed: u64,
    runs: u32,
    /// Counts words in the most obvious way, with `String` keys and `flat_map`
    #[arg(long)]
    plain_strings: bool,
}

/// Number `i` of a stream of random numbers below `bound`, the same in every engine.
fn draw(seed: u64, stream: u64, i: u64, bound: u64) -> u64 {
    let z = (i + ((seed * 8 + stream) << 40)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((z ^ (z >> 31)) >> 1) % bound
}

fn digest(rows: &Pairs) -> Result<u64> {
    rows.map(|(k, v)| k * v % 1_000_003).fold(0, |a, b| a + b)
}

fn cached(rows: Pairs) -> Result<Pairs> {
    rows.cache().count().map(|_| rows)
}

fn median(mut values: Vec<u64>) -> u64 {
    let middle = (values.len() - 1) / 2;
    *values.select_nth_unstable(middle).1
}

fn pagerank(edges: &Pairs) -> Result<u64> {
    let by = HashPartitioner::new(PARTITIONS);
    let links = edges.group_by_key_in(by).cache();
    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..10 {
        let shares = links.join(&ranks).values().flat_map(|(targets, rank)| {
            let share = rank / targets.len() as f64;
            targets.into_iter().map(move |target| (target, share))
        });
        ranks = shares.reduce_by_key_in(by, |a, b| a + b).map_values(|sum| 0.15 + 0.85 * sum);
    }
    Ok(ranks.values().map(|rank| rank * rank).sum()?.round() as u64)
}

/// Caches the workload's generated input, and returns what is timed.
fn prepare(ctx: Context, arguments: &Arguments) -> Result<Job> {
    let (dir, seed) = (arguments.dir.clone(), arguments.seed);
    let scaled = |n: u64| ((n as f64 * arguments.scale) as u64).max(1);
    let pairs = |rows, keys, values, partitions| {
        cached(ctx.range_in(partitions, 0..rows).with(
            (seed, keys, values),
            |numbers, (seed, keys, values)| {
                numbers.map(move |i| (draw(seed, 0, i, keys), draw(seed, 1, i, values)))
            },
        ))
    };
    let (rows, million) = (scaled(50_000_000), scaled(1_000_000));
    Ok(match arguments.workload {
        Workload::Wordcount if arguments.plain_strings => Box::new(move || {
            let lines = ctx.text_file(dir.join("words.txt"));
            let words =
                lines.flat_map(|line| Vec::from_iter(line.split_whitespace().map(String::from)));
            let counts = words.map(|word| (word, 1)).reduce_by_key(|a, b| a + b);
            digest(&counts.map(|(word, count)| (word.len() as u64, count)))
        }),
        Workload::Wordcount => Box::new(move || {
            let words = ctx.text_file(dir.join("words.txt")).flat_map_into(|line, out| {
                out.extend(
                    line.split_ascii_whitespace().map(|word| (CompactString::from(word), 1)),
                );
            });
            digest(
                &words.reduce_by_key(|a, b| a + b).map(|(word, count)| (word.len() as u64, count)),
            )
        }),
        Workload::Sort | Workload::SortSpill => {
            let lines = scaled(10_000_000);
            Box::new(move || {
                let parts = dir.join("sorted-parts");
                // If this fails for any reason but there being none, so does the save.
                let _ = fs::remove_dir_all(&parts);
                let keyed = ctx.text_file(dir.join("records.txt")).map(|line| (line, ()));
                keyed.sort_by_key().keys().save_as_text_file(parts).map(|()| lines)
            })
        }
        Workload::ReduceFew | Workload::ReduceMany => {
            let keys =
                if arguments.workload == Workload::ReduceFew { 1000 } else { scaled(10_000_000) };
            let table = pairs(rows, keys, 1000, PARTITIONS)?;
            Box::new(move || digest(&table.reduce_by_key(|a, b| a + b)))
        }
        Workload::Group => {
            let table = pairs(rows, million, 1000, PARTITIONS)?;
            Box::new(move || digest(&table.group_by_key().map_values(median)))
        }
        Workload::Join => {
            let keys = scaled(5_000_000);
            let facts = pairs(rows, keys, 1000, PARTITIONS)?;
            let dimension = cached(ctx.range_in(PARTITIONS, 0..keys).with(
                (seed, keys),
                |numbers, (seed, keys)| {
                    numbers.map(move |i| (i * 2_654_435_761 % keys, draw(seed, 2, i, 1000)))
                },
            ))?;
            Box::new(move || digest(&facts.join(&dimension).map_values(|(v, w)| v + w)))
        }
        Workload::Pagerank => {
            let edges = pairs(scaled(20_000_000), million, million, PARTITIONS)?;
            Box::new(move || pagerank(&edges))
        }
        Workload::TinyJobs => {
            let table = pairs(1000, 100, 1000, 4)?;
            Box::new(move || (0..200).map(|_| digest(&table.reduce_by_key(|a, b| a + b))).sum())
        }
        Workload::Wide => {
            let table = pairs(scaled(10_000_000), scaled(10_000_000), 1000, 1000)?;
            Box::new(move || digest(&table.partition_by(HashPartitioner::new(1000))))
        }
    })
}

fn main() -> Result<(), BoxError> {
    common::serve_if_worker();
    let arguments = Arguments::parse();
    let memory = (arguments.workload == Workload::SortSpill).then_some(256 << 20);
    let job = prepare(common::start(memory)?, &arguments)?;
    for _ in 0..arguments.runs {
        let start = Instant::now();
        let answer = job()?;
        println!("result {:.4} {answer}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
