//! Renoir on the workloads: renoir-workloads WORKLOAD DIR SCALE SEED RUNS.

use std::time::Instant;

use compact_str::CompactString;
use renoir::operator::Operator;
use renoir::prelude::*;
use renoir::{Stream, StreamContext};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Pair = (u64, u64);

fn draw(seed: u64, stream: u64, i: u64, bound: u64) -> u64 {
    let z = (i + ((seed * 8 + stream) << 40)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((z ^ (z >> 31)) >> 1) % bound
}

fn source(ctx: &StreamContext, rows: &'static [Pair]) -> Stream<impl Operator<Out = Pair> + use<>> {
    ctx.stream_par_iter(move |id: u64, peers: u64| {
        let share = rows.len().div_ceil(peers as usize);
        rows.chunks(share).nth(id as usize).unwrap_or(&[]).iter().copied()
    })
    .batch_mode(BatchMode::fixed(4096))
}

fn digest(ctx: StreamContext, rows: Stream<impl Operator<Out = Pair> + 'static>) -> u64 {
    let sum = rows
        .fold_assoc(0, |sum, (k, v)| *sum += k * v % 1_000_003, |sum, part| *sum += part)
        .collect_vec();
    ctx.execute_blocking();
    sum.get().expect("the job has run").iter().sum()
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (workload, dir) = (args[0].as_str(), args[1].clone());
    let scale: f64 = args[2].parse().expect("SCALE is a number");
    let seed: u64 = args[3].parse().expect("SEED is an integer");
    let runs: u32 = args[4].parse().expect("RUNS is an integer");

    let scaled = |n: u64| ((n as f64 * scale) as u64).max(1);
    let pairs = |rows, keys| -> &'static [Pair] {
        Vec::leak((0..rows).map(|i| (draw(seed, 0, i, keys), draw(seed, 1, i, 1000))).collect())
    };
    let context = || StreamContext::new(RuntimeConfig::local(2).expect("two threads"));
    let reduce = move |t| {
        let ctx = context();
        let sums = source(&ctx, t).group_by_fold(|r| r.0, 0, |s, r| *s += r.1, |s, p| *s += p);
        digest(ctx, sums.unkey())
    };

    let rows = scaled(50_000_000);
    let job: Box<dyn Fn() -> u64> = match workload {
        "wordcount" => Box::new(move || {
            let ctx = context();
            let counts = ctx
                .stream_file(format!("{dir}/words.txt"))
                .batch_mode(BatchMode::fixed(4096))
                .flat_map(|l| l.trim_end().split(' ').map(CompactString::from).collect::<Vec<_>>())
                .group_by_count(CompactString::clone);
            digest(ctx, counts.unkey().map(|(word, n)| (word.len() as u64, n as u64)))
        }),
        "reduce-few" => {
            let t = pairs(rows, 1000);
            Box::new(move || reduce(t))
        }
        "reduce-many" => {
            let t = pairs(rows, scaled(10_000_000));
            Box::new(move || {
                let ctx = context();
                let sums = source(&ctx, t).group_by(|r| r.0).fold(0, |s, r| *s += r.1);
                digest(ctx, sums.unkey())
            })
        }
        "group" => {
            let t = pairs(rows, scaled(1_000_000));
            Box::new(move || {
                let ctx = context();
                let groups = source(&ctx, t).group_by(|r| r.0).fold(Vec::new(), |g, r| g.push(r.1));
                let medians = groups.unkey().map(|(k, mut g)| {
                    let middle = (g.len() - 1) / 2;
                    (k, *g.select_nth_unstable(middle).1)
                });
                digest(ctx, medians)
            })
        }
        "join" => {
            let keys = scaled(5_000_000);
            let t = pairs(rows, keys);
            let d: &[Pair] = Vec::leak(
                (0..keys).map(|i| (i * 2_654_435_761 % keys, draw(seed, 2, i, 1000))).collect(),
            );
            Box::new(move || {
                let ctx = context();
                let joined = source(&ctx, t).join(source(&ctx, d), |r| r.0, |r| r.0);
                digest(ctx, joined.unkey().map(|(k, (l, r))| (k, l.1 + r.1)))
            })
        }
        "tiny-jobs" => {
            let t = pairs(1000, 100);
            Box::new(move || (0..200).map(|_| reduce(t)).sum())
        }
        _ => return,
    };
    for _ in 0..runs {
        let start = Instant::now();
        let answer = job();
        println!("result {:.4} {answer}", start.elapsed().as_secs_f64());
    }
}
