//! Sums a column for each key: `totals --key COLUMN --sum COLUMN PATH...`

#[path = "../common/mod.rs"]
mod common;
mod values;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use compact_str::CompactString;
use rdd_engine::BoxError;
use rdd_engine::io::{Compression, FileReader, Paths};
use rdd_engine::prelude::*;
use rust_decimal::Decimal;
use serde::de::IgnoredAny;
use values::{Amount, Label, Written};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Amounts = Rdd<(CompactString, Option<Decimal>)>;

/// Prints one `KEY<TAB>TOTAL` line for each key, sorted by key. Sums are decimal, so 0.1 + 0.2 is 0.3.
///
/// Each file is read by its extension: .csv, .tsv, .jsonl, .ndjson, .json or .parquet, and .gz or
/// .zst after any but the last. An error may name a reader option: `skip_rows` is --skip-rows here.
#[derive(Parser)]
struct Arguments {
    /// The column to group by
    #[arg(long, value_name = "COLUMN")]
    key: String,
    /// The column to add up. An empty value adds nothing
    #[arg(long, value_name = "COLUMN")]
    sum: String,
    /// CSV: the character between fields, or `\t` [default: a comma, or a tab in .tsv]
    #[arg(long, value_name = "CHARACTER", value_parser = |text: &str| text.replace("\\t", "\t").parse::<char>())]
    separator: Option<char>,
    /// Lines to skip at the top of each text file
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_rows: usize,
    /// Such as windows-1252
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    encoding: String,
    /// CSV: read 2,5 as two and a half
    #[arg(long)]
    decimal_comma: bool,
    /// CSV: take " as a character like any other
    #[arg(long)]
    literal_quotes: bool,
    /// CSV: read \" as a quote, as Spark writes it
    #[arg(long)]
    backslash_escapes: bool,
    /// Files, folders or globs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    Csv,
    JsonLines,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    fn of(path: &Path) -> Result<Self, String> {
        let problem = match Compression::inner_extension(path).as_deref() {
            Some("csv" | "tsv" | "tab") => return Ok(Self::Csv),
            Some("jsonl" | "ndjson" | "json") => return Ok(Self::JsonLines),
            #[cfg(feature = "parquet")]
            Some("parquet") => return Ok(Self::Parquet),
            #[cfg(not(feature = "parquet"))]
            Some("parquet") => "this build has no Parquet; add `--features parquet`",
            _ => "the name does not end in .csv, .tsv, .jsonl or .parquet; save it as one of those",
        };
        Err(format!("{}: {problem}", path.display()))
    }

    fn read(self, files: FileReader, decimal_comma: bool) -> Amounts {
        let pair = |(key, amount): (Option<Label>, Option<Amount>)| {
            (key.unwrap_or_default().0, amount.map(|amount| amount.0))
        };
        match self {
            Self::Csv if decimal_comma => read_csv::<true>(files),
            Self::Csv => read_csv::<false>(files),
            Self::JsonLines => files.json_lines().map(pair),
            #[cfg(feature = "parquet")]
            Self::Parquet => files.parquet().map(pair),
        }
    }
}

/// A CSV key is text as it stands: `1.50` is not `1.5`.
fn read_csv<const DECIMAL_COMMA: bool>(files: FileReader) -> Amounts {
    let amount = |Written::<DECIMAL_COMMA>(Amount(amount))| amount;
    files.csv().map(move |(key, written): (_, Option<_>)| (key, written.map(amount)))
}

/// JSON has no header, so a misspelt column shows only by being null on every line.
fn check_names(ctx: &Context, arguments: &Arguments, file: &PathBuf) -> Result<(), BoxError> {
    for column in [&arguments.key, &arguments.sum] {
        let values =
            arguments.reader(ctx, file).select([column]).json_lines::<Option<IgnoredAny>>();
        if values.filter(Option::is_some).is_empty()? && !values.is_empty()? {
            let file = file.display();
            return Err(
                format!("{file}: no record has a value in `{column}`; check the name").into()
            );
        }
    }
    Ok(())
}

impl Arguments {
    fn reader(&self, ctx: &Context, files: impl Paths) -> FileReader {
        let mut reader = (ctx.read(files).select([&self.key, &self.sum]))
            .skip_rows(self.skip_rows)
            .encoding(&self.encoding);
        if let Some(separator) = self.separator {
            reader = reader.separator(separator);
        }
        if self.literal_quotes {
            reader = reader.literal_quotes();
        }
        if self.backslash_escapes { reader.backslash_escapes() } else { reader }
    }
}

fn print_totals(ctx: &Context, arguments: &Arguments) -> Result<(), BoxError> {
    let mut files: BTreeMap<Format, Vec<PathBuf>> = BTreeMap::new();
    for file in arguments.paths.files()? {
        files.entry(Format::of(&file)?).or_default().push(file);
    }
    for file in files.get(&Format::JsonLines).into_iter().flatten() {
        check_names(ctx, arguments, file)?;
    }
    let sources = (files.iter())
        .map(|(format, files)| format.read(arguments.reader(ctx, files), arguments.decimal_comma));
    let Some(rows) = sources.reduce(|all, more| all.union(&more)) else { return Ok(()) };
    let totals = rows.reduce_by_key(|a, b| a.zip(b).map(|(a, b)| a + b).or(a).or(b)).sort_by_key();

    let mut stdout = BufWriter::new(io::stdout().lock());
    for row in totals.to_local_iterator() {
        let (key, total) = row?;
        let key = key.replace('\\', "\\\\").replace('\t', "\\t");
        let key = key.replace('\n', "\\n").replace('\r', "\\r");
        writeln!(stdout, "{key}\t{}", total.unwrap_or_default().normalize())?;
    }
    Ok(stdout.flush()?)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    common::run(|ctx| print_totals(ctx, &arguments))
}
