//! Sorts the lines of text files, of any size: `sort INPUT OUTDIR`

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rdd_engine::prelude::*;

/// Sorts lines by their bytes, into part files that concatenate to the whole.
#[derive(Parser)]
struct Arguments {
    /// A file, a folder or a glob
    input: PathBuf,
    /// A folder that is new or empty
    outdir: PathBuf,
}

fn main() -> ExitCode {
    let Arguments { input, outdir } = Arguments::parse();
    common::run(|ctx| {
        let sorted = ctx.text_file(input).map(|line| (line, ())).sort_by_key().keys();
        Ok(sorted.save_as_text_file(outdir)?)
    })
}
