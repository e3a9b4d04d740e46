use std::fs;

use rdd_engine::io::Compression;
use rdd_engine::prelude::*;

use crate::scratch::{Scratch, assert_fails, names, utf16};
use crate::support::{Setup, TINY, engine, in_every_mode};

#[test]
fn compressed_text_reads_back() {
    in_every_mode(|ctx| {
        let (scratch, numbers) = (Scratch::new(), ctx.range_in(2, 0..3000));
        let expected = numbers.map(|n| n.to_string()).collect().unwrap();
        numbers.save_as_text_file(scratch.path("a.gz")).unwrap();
        numbers.write(scratch.path("b")).compression(Compression::Zstd).text().unwrap();
        assert_eq!(names(&scratch.path("a.gz")), ["_SUCCESS", "part-00000.gz", "part-00001.gz"]);
        assert_eq!(names(&scratch.path("b")), ["_SUCCESS", "part-00000.zst", "part-00001.zst"]);
        for name in ["a.gz", "b"] {
            assert_eq!(ctx.text_file_in(9, scratch.path(name)).collect().unwrap(), expected);
        }
    });
}

#[test]
fn a_damaged_compressed_file_is_an_error_that_names_it() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for name in ["a.gz", "a.zst"] {
        let path = scratch.path(name);
        ctx.range_in(1, 0..5000).write(&path).single_file().text().unwrap();
        let whole = fs::read(&path).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in
            [&flipped, &whole[..whole.len() / 2], &whole[..whole.len() - 1], b"text", b""]
        {
            scratch.file(name, damaged);
            assert_fails(ctx.text_file(&path).count(), &[name]);
        }
    }
}

#[test]
fn whole_files_include_empty_ones() {
    in_every_mode(|ctx| {
        let scratch = Scratch::new();
        let (a, b) = (scratch.file("a", "\u{feff}x\r\ny"), scratch.file("b", ""));
        let texts = ctx.whole_text_files(scratch.root()).collect().unwrap();
        assert_eq!(texts, [(a.clone(), "x\r\ny".into()), (b.clone(), String::new())]);
        let c = scratch.file("c.gz", [0xFF]);
        let bytes = ctx.binary_files(scratch.root()).collect().unwrap();
        assert_eq!(bytes, [(a, "\u{feff}x\r\ny".into()), (b, vec![]), (c, vec![0xFF])]);
    });
}

#[test]
fn other_encodings_are_marked_or_named_and_never_guessed() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let marked = scratch.file("marked.txt", utf16("Köln\r\nOslo\r\n"));
    assert_eq!(ctx.text_file_in(5, &marked).collect().unwrap(), ["Köln", "Oslo"]);
    let ansi = scratch.file("ansi.txt", b"Oslo\r\nK\xF6ln\r\n");
    assert_fails(
        ctx.text_file(&ansi).count(),
        &["ansi.txt, line 2 (byte 7)", "UTF-8", "`encoding`"],
    );
    assert_fails(ctx.whole_text_files(&ansi).count(), &["ansi.txt, line 2 (byte 7)"]);
    assert_eq!(
        ctx.read(&ansi).encoding("windows-1252").text().collect().unwrap(),
        ["Oslo", "Köln"]
    );
    assert_fails(ctx.read(&ansi).encoding("nope").text().count(), &["\"nope\" is unknown"]);
    let broken = scratch.file("broken.txt", [utf16("a\n"), vec![0x00, 0xD8, b'b', 0]].concat());
    assert_fails(ctx.text_file(&broken).count(), &["broken.txt, line 2"]);
}

#[test]
fn a_record_past_the_limit_is_refused_with_its_position() {
    let (ctx, scratch) = (Setup { memory: TINY, ..Setup::default() }.start(), Scratch::new());
    let line = scratch.file("a.txt", format!("a\n{}\nb\n", "x".repeat(3 * TINY)));
    let quoted = scratch.file("a.csv", format!("a\n\"{}\"\n", "x\n".repeat(TINY)));
    let limit = "limit of 262144 bytes";
    assert_fails(ctx.text_file_in(7, &line).count(), &["a.txt, line 2 (byte 2)", limit]);
    assert_fails(
        ctx.read(&quoted).partitions(1).csv::<String>().count(),
        &["a.csv, line 2", limit],
    );
    assert_fails(ctx.binary_files(&line).count(), &["a.txt", "memory budget of 1048576 bytes"]);
}
