//! Whatever the split size, each record is read once.

use fastrand::Rng;
use rdd_engine::prelude::*;

use crate::scratch::{Scratch, assert_fails};
use crate::support::{Mode, engine, engine_in};

const BREAKS: [&str; 3] = ["\n", "\r\n", "\r"];

fn random_text(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| *rng.choice(pieces).unwrap()).collect()
}

/// A partition count for each split size that a file of `len` bytes can be given.
fn every_split_size(len: usize) -> Vec<usize> {
    let mut counts: Vec<usize> = (1..=len.max(1)).map(|size| len.div_ceil(size).max(1)).collect();
    counts.dedup();
    counts
}

#[test]
fn lines_at_every_split_size() {
    let (ctx, scratch, mut rng) = (engine(), Scratch::new(), Rng::with_seed(1));
    for _ in 0..150 {
        let text = random_text(&mut rng, &["a", "bc", "é", "\n", "\r\n", "\r"], 16);
        let content = format!("{}{text}", if rng.bool() { "\u{feff}" } else { "" });
        let (path, skipped) = (scratch.file("a.txt", &content), rng.usize(..5).saturating_sub(2));
        let plain = text.replace("\r\n", "\n").replace('\r', "\n");
        let expected: Vec<&str> = plain.lines().skip(skipped).collect();
        for partitions in every_split_size(content.len()) {
            let lines = ctx.read(&path).partitions(partitions).skip_rows(skipped).text();
            assert_eq!(lines.collect().unwrap(), expected, "{content:?} in {partitions}");
        }
    }
}

#[test]
fn lines_and_breaks_that_straddle_the_read_buffer() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for first in [65_534, 65_535, 65_536, 200_000] {
        let lines = ["a".repeat(first), String::new(), "b".repeat(65_533), "c".into()];
        for line_break in BREAKS {
            let path = scratch.file("a.txt", lines.join(line_break));
            for partitions in [1, 2, 3, 11] {
                assert!(ctx.text_file_in(partitions, &path).collect().unwrap() == lines);
            }
        }
    }
}

fn random_field(rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => random_text(rng, &["a", "é", " "], 2),
        1 => format!("5{}", random_text(rng, &["\"", "x"], 3)),
        _ => format!("\"{}\"", random_text(rng, &["a", ",", "\"\"", "\n", "\r\n", "\n,"], 4)),
    }
}

fn one_reader(content: &str, has_header: bool) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(has_header).flexible(true).from_reader(content.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

#[test]
fn csv_at_every_split_size_gives_what_one_reader_gives() {
    let (scratch, mut rng) = (Scratch::new(), Rng::with_seed(2));
    for (mode, cases) in [(Mode::Memory, 200), (Mode::Bytes, 10)] {
        let ctx = engine_in(mode);
        for _ in 0..cases {
            let mut content = String::from(if rng.bool() { "\u{feff}" } else { "" });
            content += "\"a\nb\",c";
            for _ in 0..rng.usize(..6) {
                content += &rng.choice(BREAKS).unwrap().repeat(rng.usize(1..3));
                content += &[random_field(&mut rng), random_field(&mut rng)].join(",");
            }
            content += rng.choice(["", "\n", "\r\n"]).unwrap();
            let (path, has_header) = (scratch.file("a.csv", &content), rng.bool());
            for partitions in every_split_size(content.len()) {
                let file = ctx.read(&path).partitions(partitions).header(has_header);
                let rows = file.keep_empty_rows().csv::<Vec<String>>().collect().unwrap();
                assert_eq!(rows, one_reader(&content, has_header), "{content:?} in {partitions}");
            }
        }
    }
}

#[test]
fn quotes_at_any_place_in_a_block_give_what_one_reader_gives() {
    let (ctx, scratch, mut rng) = (engine(), Scratch::new(), Rng::with_seed(3));
    let mut content = String::new();
    for _ in 0..30_000 {
        let long = format!("\"{}\"", random_text(&mut rng, &["abcde", ",", "\n"], 40));
        let mut fields = [long, "\"\"".into(), "plain".into(), random_field(&mut rng)];
        rng.shuffle(&mut fields);
        content += &(fields[..3].join(",") + rng.choice(BREAKS).unwrap());
    }
    let (path, expected) = (scratch.file("a.csv", &content), one_reader(&content, false));
    for partitions in [1, 7] {
        let rows = ctx.read(&path).partitions(partitions).separator(',').csv::<Vec<String>>();
        assert!(rows.collect().unwrap() == expected, "in {partitions}");
    }
}

#[test]
fn a_quoted_field_that_looks_like_records_over_many_buffers() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let lookalike = "1,x\n".repeat(50_000);
    let content =
        format!("{lookalike}2,\"{lookalike}\"\n{lookalike}3,\"{}\"\n", "\"\"".repeat(70_000));
    let (path, expected) = (scratch.file("a.csv", &content), one_reader(&content, false));
    for partitions in [1, 2, 5, 23] {
        let rows = ctx.read(&path).partitions(partitions).csv::<Vec<String>>();
        assert!(rows.collect().unwrap() == expected, "in {partitions}");
    }
}

#[test]
fn an_unclosed_quote_is_an_error_at_every_split_size() {
    let (ctx, scratch, content) = (engine(), Scratch::new(), "a,b\nc,\"d\ne,f\ng,h\n");
    let path = scratch.file("a.csv", content);
    for partitions in every_split_size(content.len()) {
        let rows = ctx.read(&path).partitions(partitions).csv::<Vec<String>>();
        assert_fails(rows.collect(), &["a.csv, line 2 (byte 4)", "never closed"]);
    }
}

#[test]
fn json_lines_at_every_split_size() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let content = "\u{feff}[1]\r\n\r\n[2, 3]\n  \n[]\n[4]";
    let path = scratch.file("a.jsonl", content);
    for partitions in every_split_size(content.len()) {
        let rows = ctx.read(&path).partitions(partitions).json_lines::<Vec<u8>>();
        assert_eq!(rows.collect().unwrap(), [vec![1], vec![2, 3], vec![], vec![4]]);
    }
}
