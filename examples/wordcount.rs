//! Counts the words of text files: `wordcount [--top N] PATH...`
//!
//! With the `dask` feature, `RDD_DASK=tcp://scheduler:8786` runs it on that cluster.

mod common;

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use compact_str::CompactString;
use rdd_engine::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints the most frequent words, as `COUNT WORD` lines.
#[derive(Parser)]
struct Arguments {
    /// How many words to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Files, folders or globs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

fn main() -> ExitCode {
    common::serve_if_worker();
    let Arguments { top, paths } = Arguments::parse();
    let start = || common::start(None);
    common::run_on(start, |ctx| {
        let most_frequent = ctx
            .text_file(paths)
            // `String` works too. A `CompactString` holds a short word without allocating.
            .flat_map_into(|line, out| {
                out.extend(line.split_whitespace().map(|word| (CompactString::from(word), 1u64)));
            })
            .reduce_by_key(|a, b| a + b)
            .map(|(word, count)| (count, Reverse(word)))
            .top(top)?;

        let mut stdout = BufWriter::new(io::stdout().lock());
        for (count, Reverse(word)) in most_frequent {
            writeln!(stdout, "{count} {word}")?;
        }
        Ok(stdout.flush()?)
    })
}
