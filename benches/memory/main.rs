//! Peak resident memory, time and scratch space of each operator, with a 256 MiB budget and ten
//! times as much data. Each case runs in a process of its own, with the system allocator, on Linux.
//!
//! `cargo bench --bench memory [-- [--gigabytes N] WORD...]` runs the cases that have every word.
//! With `--growth`, each is also timed with ten times that data.

mod input;

use std::marker::PhantomData;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Instant;

use clap::{Args, Parser};
use input::{Input, Record, Value};
use rdd_engine::prelude::*;
use rdd_engine::scheduler::DagScheduler;
use rdd_engine::shuffle::{MemoryBudget, SortShuffle};
use rdd_engine::{BoxError, ThreadPool, Workspace};

const BUDGET: usize = 256 << 20;
const LIMIT_MIB: u64 = 320;
/// The machine's speed drifts, so this many small runs come before a large one, and as many after.
const SMALL_RUNS: usize = 3;

/// The first six stand for their kinds, and meet every condition. The others meet the first two.
const OPERATORS: [&str; 19] = [
    "sort_by_key",
    "reduce_by_key",
    "map_groups",
    "join",
    "repartition",
    "cache",
    "group_by_key",
    "cogroup",
    "map_groups_sorted_by",
    "top_by_key",
    "repartition_and_sort_within_partitions",
    "distinct",
    "left_outer_join",
    "right_outer_join",
    "full_outer_join",
    "semi_join",
    "subtract_by_key",
    "cartesian",
    "chain",
];
const KINDS: usize = 6;
const CONDITIONS: [&str; 7] = [
    "integers",
    "structs",
    "skewed",
    "co-partitioned",
    "1-partition",
    "5000-partitions",
    "64-threads",
];
/// Where a skewed key or a narrow input takes a path of its own, or full shares add up.
const EXTRA_CASES: [(&str, &str); 7] = [
    ("group_by_key", "skewed"),
    ("cogroup", "skewed"),
    ("map_groups_sorted_by", "skewed"),
    ("subtract_by_key", "skewed"),
    ("distinct", "co-partitioned"),
    ("repartition_and_sort_within_partitions", "1-partition"),
    ("chain", "64-threads"),
];

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    load: Load,
    /// Compares each case's time with that for ten times the data
    #[arg(long)]
    growth: bool,
    /// Runs one operator under one condition, in this process
    #[arg(long, hide = true)]
    alone: bool,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
    words: Vec<String>,
}

#[derive(Args, Clone, Copy)]
struct Load {
    /// The encoded size of each case's input
    #[arg(long, default_value_t = 2.5)]
    gigabytes: f64,
    /// Cuts a shuffle's share of the page cache to the size of the budget, so that a small case too
    /// goes to the disk
    #[arg(long)]
    cold: bool,
}

/// Runs one operator over `bytes` of rows, and checks the count of its result where keys are distinct.
fn run<V: Value>(
    ctx: &Context,
    operator: &str,
    condition: &str,
    bytes: u64,
) -> rdd_engine::Result<()> {
    let partitions = match condition {
        "1-partition" => 1,
        "5000-partitions" => 5000,
        "64-threads" => 128,
        _ => 16,
    };
    let input = |rows, is_skewed| {
        ctx.rdd(
            "Input",
            Input::<V> {
                rows,
                partitions,
                is_skewed,
                is_partitioned: condition == "co-partitioned",
                value: PhantomData,
            },
        )
    };
    let (rows, is_skewed) = (bytes / V::ROW_BYTES, condition == "skewed");
    let (all, half, other_half) =
        (input(rows, is_skewed), input(rows / 2, is_skewed), input(rows / 2, false));
    let (count, expected) = match operator {
        "sort_by_key" => (all.sort_by_key().count()?, rows),
        "reduce_by_key" => (all.reduce_by_key(V::max).count()?, rows),
        "map_groups" => (all.map_groups(|_, values| values.count()).values().sum()?, rows),
        "join" => (half.join(&other_half).count()?, rows / 2),
        "repartition" => (all.repartition(partitions).keys().count()?, rows),
        "cache" => (all.cache().count()? + all.keys().count()?, 2 * rows),
        "group_by_key" => (all.group_by_key().count()?, rows),
        "cogroup" => (half.cogroup(&other_half).count()?, rows / 2),
        "map_groups_sorted_by" => {
            (all.map_groups_sorted_by(V::cmp, |_, values| values.count()).values().sum()?, rows)
        }
        "top_by_key" => (all.top_by_key(3).count()?, rows),
        "repartition_and_sort_within_partitions" => {
            (all.repartition_and_sort_within_partitions(partitions).count()?, rows)
        }
        "distinct" => (all.distinct().count()?, rows),
        "left_outer_join" => (half.left_outer_join(&other_half).count()?, rows / 2),
        "right_outer_join" => (half.right_outer_join(&other_half).count()?, rows / 2),
        "full_outer_join" => (half.full_outer_join(&other_half).count()?, rows / 2),
        "semi_join" => (half.semi_join(&other_half).count()?, rows / 2),
        "subtract_by_key" => (half.subtract_by_key(&other_half).count()?, 0),
        "cartesian" => (ctx.range_in(1, 0..2).cartesian(&all).count()?, 2 * rows),
        // Its second stage has three operators, an early combine and a shuffle writer.
        "chain" => {
            let joined = half.sort_by_key().reduce_by_key(V::max).join(&other_half);
            let rekeyed = joined.map(|(key, (value, _))| (!key, value));
            (rekeyed.reduce_by_key(V::max).count()?, rows / 2)
        }
        other => unreachable!("{other} is not in the list"),
    };
    assert!(
        count == expected || is_skewed && operator == "reduce_by_key",
        "{count} rows, not {expected}"
    );
    Ok(())
}

/// Prints one row of the table, and returns whether the case kept to the limit.
fn measure([operator, condition]: [&str; 2], load: Load) -> Result<bool, BoxError> {
    let bytes = (load.gigabytes * 1e9) as u64;
    let budget = MemoryBudget::new(BUDGET, if condition == "64-threads" { 64 } else { 2 })?;
    let backend = SortShuffle::new(budget.clone(), &[env!("CARGO_TARGET_TMPDIR")])?;
    let backend = if load.cold { backend.with_page_cache(BUDGET as u64) } else { backend };
    let scheduler = DagScheduler::new(ThreadPool::new(budget.max_tasks())?);
    let ctx =
        Context::new(Arc::new(scheduler), Workspace::new(Arc::new(backend.clone()), budget), None);

    let start = Instant::now();
    let has_structs = matches!(condition, "structs" | "64-threads");
    let result = if has_structs {
        run::<Record>(&ctx, operator, condition, bytes)
    } else {
        run::<u64>(&ctx, operator, condition, bytes)
    };
    let seconds = start.elapsed().as_secs_f64();
    let needs_a_vec = condition == "skewed" && matches!(operator, "group_by_key" | "cogroup");
    let note = match result {
        Err(error) if needs_a_vec && error.to_string().contains("map_groups") => ", refused",
        other => other.map(|()| "")?,
    };

    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let peak_mib = peak.ok_or("the system reports no peak")?.trim().parse::<u64>()?.div_ceil(1024);
    let scratch = backend.scratch_usage().peak_bytes as f64 / bytes as f64;
    println!("| `{operator}` | {condition}{note} | {peak_mib} | {seconds:.1} | {scratch:.2} |");
    Ok(peak_mib < LIMIT_MIB)
}

fn cases() -> impl Iterator<Item = [&'static str; 2]> {
    OPERATORS.into_iter().enumerate().flat_map(|(number, operator)| {
        let is_case = move |&(at, condition): &(usize, &str)| {
            number < KINDS || at < 2 || EXTRA_CASES.contains(&(operator, condition))
        };
        CONDITIONS.into_iter().enumerate().filter(is_case).map(move |(_, it)| [operator, it])
    })
}

/// One case, run in a process of its own.
struct Outcome {
    row: String,
    holds: bool,
    /// Until the process had ended, and so had removed its files.
    seconds: f64,
}

impl Outcome {
    fn of(case: [&str; 2], load: Load) -> Result<Self, BoxError> {
        let (mut command, start) = (Command::new(std::env::current_exe()?), Instant::now());
        command.args(["--alone", "--gigabytes", &load.gigabytes.to_string()]);
        command.args(load.cold.then_some("--cold")).args(case);
        let output = command.stderr(Stdio::inherit()).output()?;
        Ok(Self {
            seconds: start.elapsed().as_secs_f64(),
            row: String::from_utf8(output.stdout)?.trim_end().to_owned(),
            holds: output.status.success(),
        })
    }

    /// The outcome with ten times the data. Its row ends with the small runs' time, and the ratio.
    fn of_growth(case: [&str; 2], load: Load) -> Result<Self, BoxError> {
        let run_small = || (0..SMALL_RUNS).map(|_| Self::of(case, load));
        let before: Vec<_> = run_small().collect::<Result<_, _>>()?;
        let large = Self::of(case, Load { gigabytes: 10.0 * load.gigabytes, ..load })?;
        let small = before.into_iter().map(Ok).chain(run_small()).collect::<Result<Vec<_>, _>>()?;
        let mean = small.iter().map(|run| run.seconds).sum::<f64>() / small.len() as f64;
        Ok(Self {
            row: format!("{} {mean:.1} | {:.1} |", large.row, large.seconds / mean),
            holds: large.holds && small.iter().all(|run| run.holds),
            ..large
        })
    }
}

fn main() -> Result<ExitCode, BoxError> {
    let Arguments { load, growth, alone, words, .. } = Arguments::parse();
    let mut all_hold = true;
    if alone {
        all_hold = measure([&words[0], &words[1]], load)?;
    } else {
        let (more, rule) = if growth { (" with a tenth | ratio |", "--:|--:|") } else { ("", "") };
        println!("| operator | condition | peak MiB | seconds | scratch ÷ data |{more}");
        println!("|---|---|--:|--:|--:|{rule}");
        let run = if growth { Outcome::of_growth } else { Outcome::of };
        for case in cases().filter(|case| words.iter().all(|word| case.contains(&word.as_str()))) {
            let outcome = run(case, load)?;
            println!("{}", outcome.row);
            all_hold &= outcome.holds;
        }
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
