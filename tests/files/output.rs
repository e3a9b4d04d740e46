use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, thread};

use rdd_engine::io::Compression;
use rdd_engine::prelude::*;

use crate::scratch::{Sale, Scratch, assert_fails, names, sales};
use crate::support::{Setup, engine, in_every_mode};

fn failing(ctx: &Context) -> Rdd<u64> {
    ctx.range_in(4, 0..8000).try_map(|n| if n == 7999 { Err("no luck".into()) } else { Ok(n) })
}

#[test]
fn a_failed_write_leaves_nothing() {
    let (ctx, scratch) = (engine(), Scratch::new());
    assert_fails(failing(&ctx).save_as_text_file(scratch.path("out")), &["no luck"]);
    assert_fails(failing(&ctx).write(scratch.path("out")).single_file().csv(), &["no luck"]);
    assert_eq!(names(scratch.root()), [""; 0]);
}

#[test]
fn a_retried_write_has_each_row_once() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let (ctx, scratch) = (Setup { attempts: 2, ..Setup::default() }.start(), Scratch::new());
    let flaky = ctx.range_in(2, 0..200_000).inspect(|&n| {
        assert!(n != 199_999 || HAS_FAILED.swap(true, Relaxed), "the first attempt fails");
    });
    flaky.save_as_json_lines(scratch.path("out")).unwrap();
    assert!(HAS_FAILED.load(Relaxed));
    assert_eq!(names(&scratch.path("out")), ["_SUCCESS", "part-00000.jsonl", "part-00001.jsonl"]);
    let read = ctx.json_lines_file::<u64>(scratch.path("out")).collect().unwrap();
    assert!(read.into_iter().eq(0..200_000));
}

#[test]
fn output_is_replaced_only_on_request_and_only_by_a_whole_one() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for single_file in [false, true] {
        let out = scratch.path(&single_file.to_string());
        let write = |rows: Rdd<u64>| {
            if single_file { rows.write(&out).single_file() } else { rows.write(&out) }
        };
        let read = || ctx.csv_file::<u64>(&out);
        write(ctx.range_in(3, 0..3)).csv().unwrap();
        assert_fails(write(ctx.range(5..6)).csv(), &["already exists", "`overwrite`"]);
        assert_fails(write(failing(&ctx)).overwrite().csv(), &["no luck"]);
        assert_eq!(read().collect().unwrap(), [0, 1, 2]);
        write(read().filter(|n| *n == 1)).overwrite().csv().unwrap();
        assert_eq!(read().collect().unwrap(), [1]);
    }
    assert_eq!(names(scratch.root()), ["false", "true"]);
}

#[test]
#[cfg(unix)]
fn a_private_destination_stays_private_during_and_after_a_write() {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let (ctx, scratch) = (engine(), Scratch::new());
    let (file, folder) = (scratch.file("a.txt", "old"), scratch.path("out"));
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    let root = scratch.root().to_owned();
    let rows =
        ctx.range(0..1).inspect(move |_| assert_eq!(mode(&root.join(&names(&root)[0])), 0o700));
    rows.write(&file).single_file().overwrite().text().unwrap();
    rows.save_as_text_file(&folder).unwrap();
    assert_eq!((mode(&file), mode(&folder)), (0o600, 0o700));
}

#[test]
fn what_is_not_output_is_never_replaced() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let (letter, rows) = (scratch.file("letters/a.txt", "dear"), ctx.range(0..1));
    let letters = scratch.path("letters");
    assert_fails(rows.write(&letters).overwrite().text(), &["_SUCCESS"]);
    assert_fails(rows.write(&letters).overwrite().single_file().text(), &["only a file"]);
    assert_fails(rows.write(&letter).overwrite().text(), &["only a folder"]);
    assert_eq!(fs::read_to_string(letter).unwrap(), "dear");

    let (late, appearing) = (scratch.path("late"), scratch.path("late"));
    let racing = rows.inspect(move |_| fs::write(&appearing, "first").unwrap());
    assert_fails(racing.write(&late).single_file().text(), &["already exists"]);
    assert_eq!(fs::read_to_string(late).unwrap(), "first");
}

/// Runs itself as a second process, which stops in the middle of a write until it is killed.
#[test]
fn a_killed_write_leaves_the_old_output_and_the_next_write_cleans_up() {
    const DESTINATION: &str = "RDD_TEST_DESTINATION";
    if let Some(out) = env::var_os(DESTINATION) {
        let ctx = LocalEngine::new().start().unwrap();
        let stalling = ctx.range_in(1, 0..200_000).inspect(|&n| {
            if n == 199_999 {
                println!("stalled");
                loop {
                    thread::park();
                }
            }
        });
        return stalling.write(out).overwrite().text().unwrap();
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    let (out, rows) = (scratch.path("out"), ctx.range(7..8));
    rows.save_as_text_file(&out).unwrap();
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["a_killed_write_leaves", "--nocapture"])
        .env(DESTINATION, &out)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let has_stalled = lines.any(|line| line.unwrap().ends_with("stalled"));
    let saved_beside = rows.save_as_text_file(scratch.path("second"));
    child.kill().unwrap();
    child.wait().unwrap();

    assert!(has_stalled && saved_beside.is_ok());
    assert_eq!(names(scratch.root()).len(), 3, "a live process keeps its staging folder");
    assert_eq!(ctx.text_file(&out).collect().unwrap(), ["7"]);
    rows.save_as_text_file(scratch.path("third")).unwrap();
    assert_eq!(names(scratch.root()), ["out", "second", "third"]);
}

#[test]
fn old_output_outlives_a_kill_between_the_two_renames() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let [_, old, _] = ["lock", "old/part-00000", "new/part-00000"]
        .map(|name| scratch.file(&format!(".rdd-unfinished-1/{name}"), "1"));
    ctx.range(0..1).save_as_text_file(scratch.path("out")).unwrap();
    assert!(old.exists());
}

#[test]
fn a_single_file_has_the_rows_in_order_under_one_header() {
    in_every_mode(|ctx| {
        let scratch = Scratch::new();
        let rows = ctx.parallelize_in(5, sales(100)).filter(|sale| sale.amount >= 30);
        for name in ["a.csv", "a.csv.gz", "a.tsv.zst"] {
            rows.write(scratch.path(name)).single_file().csv().unwrap();
            assert_eq!(
                ctx.csv_file::<Sale>(scratch.path(name)).collect().unwrap(),
                sales(100)[30..]
            );
        }
        let misnamed =
            rows.write(scratch.path("b.csv")).single_file().compression(Compression::Gzip);
        assert_fails(misnamed.csv(), &["`compression`"]);
    });
}

#[test]
fn no_rows_read_back_as_no_rows() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let nothing = ctx.parallelize(sales(0));
    nothing.save_as_csv(scratch.path("out")).unwrap();
    nothing.write(scratch.path("a.csv.gz")).single_file().csv().unwrap();
    assert_eq!(names(&scratch.path("out")), ["_SUCCESS"]);
    for name in ["out", "a.csv.gz"] {
        assert_eq!(ctx.csv_file::<Sale>(scratch.path(name)).count().unwrap(), 0);
    }
}
