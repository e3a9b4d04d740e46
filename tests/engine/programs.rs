//! The command-line examples, run as users run them. `cargo test` builds them beside this test.
#![cfg(unix)]

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::scramble;
use crate::support::{sorted, spill_files};

fn example(name: &str, folder: &Path) -> Command {
    let program =
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(program.exists(), "run `cargo build --examples` first");
    let mut command = Command::new(program);
    command.current_dir(folder).env("RDD_SPILL_DIR", folder.join("scratch"));
    command
}

/// The exit code, stdout and stderr.
fn run(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn wordcount_prints_the_most_frequent_words_with_ties_by_word() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.txt"), "\u{feff}b a\tc\r\n\r\n  c\u{2003}é").unwrap();
    fs::write(
        folder.path().join("b.txt"),
        (0..30).map(|n| format!("z{n:02} ")).collect::<String>() + "b\n",
    )
    .unwrap();
    let wordcount = |arguments: &[&str]| run(example("wordcount", folder.path()).args(arguments));
    assert_eq!(
        wordcount(&["--top", "3", "a.txt", "b.txt"]),
        (Some(0), "2 b\n2 c\n1 a\n".into(), String::new())
    );
    assert_eq!(wordcount(&["*.txt"]).1.lines().count(), 20);

    let (code, stdout, stderr) = wordcount(&["a.txt", "missing.txt"]);
    assert_eq!((code, stdout.as_str(), stderr.lines().count()), (Some(1), "", 1));
    assert!(stderr.contains("missing.txt"), "{stderr}");
}

#[test]
fn totals_adds_exactly_across_formats_and_names_what_it_cannot_read() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("a.csv", "\u{feff}City,Amount\r\nOslo,0.1\r\n,\r\nKöln,12345678901234567.89\r\nRom,\r\n"),
        ("b.jsonl", "{\"city\":\"Oslo\",\"amount\":0.2}\n"),
        ("excel.csv", "Sales;\r\ncity;amount\r\nOslo;2,5\r\n"),
        ("other.jsonl", "{\"city\":\"Oslo\",\"total\":1}\n"),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let totals = |arguments: &str| {
        let arguments = "--key city --sum amount".split(' ').chain(arguments.split(' '));
        run(example("totals", folder.path()).args(arguments))
    };
    assert_eq!(totals("a.csv b.jsonl").1, "Köln\t12345678901234567.89\nOslo\t0.3\nRom\t0\n");
    assert_eq!(totals("--skip-rows 1 --separator ; --decimal-comma excel.csv").1, "Oslo\t2.5\n");
    let refusals = [
        ("excel.csv", "`skip_rows` to 1; the fields seem to be separated by ';'"),
        ("--skip-rows 1 --separator ; excel.csv", "`decimal_comma`"),
        ("a.csv other.jsonl", "other.jsonl: no record has a value in `amount`"),
    ];
    for (arguments, cause) in refusals {
        let (code, stdout, stderr) = totals(arguments);
        assert!(code == Some(1) && stdout.is_empty() && stderr.contains(cause), "{stderr}");
    }
}

fn write_lines(folder: &Path, count: u64) -> Vec<String> {
    let lines: Vec<String> = (0..count).map(|n| format!("{:x}\n", scramble(n))).collect();
    fs::write(folder.join("input.txt"), lines.concat()).unwrap();
    lines
}

#[test]
fn sort_writes_parts_that_concatenate_to_the_sorted_lines() {
    let folder = tempfile::tempdir().unwrap();
    let lines = write_lines(folder.path(), 100_000);
    let sort = || {
        run(example("sort", folder.path())
            .args(["input.txt", "out"])
            .env("RDD_MEMORY", "1MiB")
            .env("RDD_THREADS", "2"))
    };
    assert_eq!(sort(), (Some(0), String::new(), String::new()));
    let parts = ["part-00000", "part-00001"]
        .map(|part| fs::read_to_string(folder.path().join("out").join(part)).unwrap());
    assert!(parts.concat() == sorted(lines).concat());
    assert!(sort().2.contains("already exists"));
}

fn interrupt(program: &Child) {
    let kill = Command::new("sh").arg("-c").arg(format!("kill -INT {}", program.id())).status();
    assert!(kill.unwrap().success());
}

#[test]
fn a_second_ctrl_c_ends_a_program_that_is_stuck() {
    let folder = tempfile::tempdir().unwrap();
    write_lines(folder.path(), 50_000);
    let mut command = example("wordcount", folder.path());
    command.args(["--top", "50000", "input.txt"]).stdout(Stdio::piped());
    let mut wordcount = command.spawn().unwrap();
    // It prints more than the pipe holds, so only a signal can end it now.
    wordcount.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    interrupt(&wordcount);
    assert!(wordcount.try_wait().unwrap().is_none());
    // Two signals that come close together may count as one.
    while wordcount.try_wait().unwrap().is_none() {
        interrupt(&wordcount);
    }
    assert_eq!(wordcount.wait().unwrap().code(), Some(130));
}

#[test]
fn ctrl_c_removes_scratch_and_unfinished_output() {
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().join("scratch");
    fs::create_dir(&scratch).unwrap();
    write_lines(folder.path(), 1_000_000);
    let mut command = example("sort", folder.path());
    let mut sort = command
        .args(["input.txt", "out"])
        .env("RDD_MEMORY", "1MiB")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while spill_files(&scratch).is_empty() {
        assert!(sort.try_wait().unwrap().is_none(), "it ended before it spilled");
        std::thread::yield_now();
    }
    interrupt(&sort);
    assert_eq!(sort.wait().unwrap().code(), Some(130));
    assert_eq!(
        (scratch.read_dir().unwrap().count(), folder.path().read_dir().unwrap().count()),
        (0, 2)
    );
}
