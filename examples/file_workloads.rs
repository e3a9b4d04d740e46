//! Our side of `benches/peers/files.py`: `file_workloads WORKLOAD DIR RUNS`

mod common;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use compact_str::CompactString;
use rdd_engine::BoxError;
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

fn write(
    ctx: &Context,
    format: &str,
    Arguments { dir, runs, .. }: &Arguments,
) -> Result<(), BoxError> {
    let orders = ctx.parallelize(ctx.parquet_file::<Order>(dir.join("table")).collect()?);
    let notes = ctx.parallelize(orders.map(|order| String::from(order.note)).collect()?);
    let (count, out) = (orders.count()? as i64, dir.join("written"));
    for _ in 0..*runs {
        time(|| {
            match format {
                "text" => notes.save_as_text_file(&out),
                "json" => orders.save_as_json_lines(&out),
                "parquet" => orders.save_as_parquet(&out),
                _ => orders.save_as_csv(&out),
            }?;
            Ok(count)
        })?;
        fs::remove_dir_all(&out)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    common::run(|ctx| match arguments.workload.strip_prefix("write-") {
        Some(format) => write(ctx, format, &arguments),
        None => read(ctx, &arguments),
    })
}
