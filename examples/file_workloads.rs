//! Our side of `benches/peers/files.py`: `file_workloads WORKLOAD DIR RUNS`

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use compact_str::CompactString;
use rdd_engine::BoxError;
use rdd_engine::io::Paths;
use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MODULUS: i64 = 1_000_003;

/// Prints `result SECONDS ANSWER` for each run.
#[derive(Parser)]
struct Arguments {
    workload: String,
    /// Where the inputs are
    dir: PathBuf,
    runs: usize,
}

/// The two columns of [`Order`] that are summed by key.
#[derive(Deserialize)]
struct Sale {
    store: CompactString,
    quantity: i64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    id: i64,
    store: CompactString,
    product: CompactString,
    quantity: i64,
    price: f64,
    note: CompactString,
}

fn digest(sales: &Rdd<Sale>) -> Result<i64, BoxError> {
    let totals = sales.map(|sale| (sale.store, sale.quantity)).reduce_by_key(|a, b| a + b);
    Ok(totals.map(|(_, total)| total % MODULUS).fold(0, |a, b| a + b)?)
}

fn parse_line(line: String) -> Result<Sale, BoxError> {
    let mut words = line.split_ascii_whitespace();
    let (store, quantity) = words.nth(1).zip(words.nth(1)).ok_or("too few words")?;
    Ok(Sale { store: store.into(), quantity: quantity.parse()? })
}

fn time(run: impl FnOnce() -> Result<i64, BoxError>) -> Result<(), BoxError> {
    let start = Instant::now();
    let answer = run()?;
    println!("result {:.4} {answer}", start.elapsed().as_secs_f64());
    Ok(())
}

fn read(ctx: &Context, Arguments { workload, dir, runs }: &Arguments) -> Result<(), BoxError> {
    let input = dir.join(workload);
    let sales = || match workload.as_str() {
        "text" => ctx.text_file(&input).try_map(parse_line),
        "json" => ctx.json_lines_file(&input),
        "parquet" => ctx.parquet_file(&input),
        _ => ctx.csv_file(&input),
    };
    (0..*runs).try_for_each(|_| time(|| digest(&sales())))
}

/// Times `save`, which gives the answer, and removes what it wrote.
fn time_saving(
    Arguments { dir, runs, .. }: &Arguments,
    save: impl Fn(&Path) -> Result<i64, BoxError>,
) -> Result<(), BoxError> {
    let out = dir.join("written");
    for _ in 0..*runs {
        time(|| save(&out))?;
        fs::remove_dir_all(&out)?;
    }
    Ok(())
}

fn save(
    format: &str,
    orders: &Rdd<Order>,
    lines: &Rdd<String>,
    out: &Path,
) -> rdd_engine::Result<()> {
    match format {
        "text" => lines.save_as_text_file(out),
        "json" => orders.save_as_json_lines(out),
        "parquet" => orders.save_as_parquet(out),
        _ => orders.save_as_csv(out),
    }
}

/// Saves a table that is in memory.
fn write(ctx: &Context, format: &str, arguments: &Arguments) -> Result<(), BoxError> {
    let orders = ctx.parallelize(ctx.parquet_file::<Order>(arguments.dir.join("table")).collect()?);
    let notes = ctx.parallelize(orders.map(|order| String::from(order.note)).collect()?);
    let count = orders.count()? as i64;
    time_saving(arguments, |out| Ok(save(format, &orders, &notes, out).map(|()| count)?))
}

/// Streams 1 GB from file to file, to show what memory that takes. The answer is the bytes written.
fn copy(ctx: &Context, format: &str, arguments: &Arguments) -> Result<(), BoxError> {
    let orders = ctx.parquet_file(arguments.dir.join("parquet"));
    let lines = ctx.text_file(arguments.dir.join("text"));
    time_saving(arguments, |out| {
        save(format, &orders, &lines, out)?;
        out.files()?.iter().map(|file| Ok(file.metadata()?.len() as i64)).sum()
    })
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    common::run(|ctx| match arguments.workload.split_once('-') {
        Some(("write", format)) => write(ctx, format, &arguments),
        Some(("copy", format)) => copy(ctx, format, &arguments),
        _ => read(ctx, &arguments),
    })
}
