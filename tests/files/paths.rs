use std::fs;
use std::path::PathBuf;

use rdd_engine::prelude::*;

use crate::scratch::{Sale, Scratch, assert_fails};
use crate::support::engine;

#[test]
fn folders_globs_and_lists_have_a_stable_order_and_skip_hidden_names() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for name in
        ["b.txt", "a.txt", "c/d.txt", "_x=1/e.txt", "_SUCCESS", ".a.crc", "_temporary/f.txt"]
    {
        scratch.file(name, name);
    }
    let read = |name| ctx.text_file(scratch.path(name)).collect().unwrap();
    assert_eq!(read(""), ["_x=1/e.txt", "a.txt", "b.txt", "c/d.txt"]);
    assert_eq!(read("*.txt"), ["a.txt", "b.txt"]);
    assert_eq!(read("*/*.txt"), ["_x=1/e.txt", "c/d.txt"]);
    assert_eq!(read("_temporary/*"), ["_temporary/f.txt"]);
    for each_file_once in ["**", "**/*", "**/*.txt", "*"] {
        assert_eq!(read(each_file_once), read(""));
    }
    assert_eq!(read("**/d.txt"), ["c/d.txt"]);
    let list = ["b.txt", "_SUCCESS", "a.txt"];
    assert_eq!(ctx.text_file(list.map(|name| scratch.path(name))).collect().unwrap(), list);
}

#[test]
fn a_path_that_matches_nothing_is_an_error() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let there = scratch.file("a.txt", "a");
    scratch.file("failed/_temporary/part-00000", "a");
    for name in ["missing.txt", "*.csv", "a.txt/*", "failed"] {
        assert_fails(
            ctx.text_file([&there, &scratch.path(name)]).count(),
            &["no file matches", name],
        );
    }
    assert_fails(ctx.csv_file::<Sale>(Vec::<PathBuf>::new()).count(), &["no file matches"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_glob_matches_names_that_are_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let (ctx, scratch) = (engine(), Scratch::new());
    fs::write(scratch.root().join(std::ffi::OsStr::from_bytes(b"K\xF6ln.txt")), "a").unwrap();
    assert_eq!(ctx.text_file(scratch.path("*.txt")).collect().unwrap(), ["a"]);
}

#[test]
fn small_files_share_partitions_and_large_ones_are_split() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let numbers: Vec<String> = (0..200).map(|n| format!("{n:03}")).collect();
    for number in &numbers {
        scratch.file(&format!("small/{number}"), number);
    }
    let small = ctx.text_file(scratch.path("small"));
    assert_eq!((small.num_partitions(), small.collect().unwrap()), (2, numbers.clone()));
    let large = ctx.text_file_in(4, scratch.file("large", numbers.join("\n")));
    assert_eq!(large.run_job(0..4, Iterator::count).unwrap(), [50; 4]);
}

#[test]
fn a_file_that_changes_after_planning_is_an_error() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for (before, after) in [("a\nb\n", "a\n"), ("a\n", "a\nb\n"), ("", "a\n")] {
        let lines = ctx.text_file(scratch.file("a.txt", before));
        scratch.file("a.txt", after);
        assert_fails(lines.count(), &["a.txt has changed"]);
    }
    let lines = ctx.text_file(scratch.path("a.txt"));
    fs::remove_file(scratch.path("a.txt")).unwrap();
    assert_fails(lines.count(), &["a task cannot see", "a.txt"]);
}

#[test]
fn a_file_that_is_cut_short_while_it_is_read_is_an_error() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let path = scratch.file("a.csv", format!("city,amount\n{}", "Oslo,123\n".repeat(50_000)));
    let file = fs::File::options().write(true).open(&path).unwrap();
    let sales = ctx.read(&path).partitions(1).csv::<Sale>();
    let cutting = sales.inspect(move |_| file.set_len(200_000).unwrap());
    assert_fails(cutting.count(), &["a.csv has changed"]);
}
