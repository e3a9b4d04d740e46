//! A wrong use does not compile, and the message says what to do. Only our own words are checked.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// Type-checks `statement` against a build of the library, and returns the compiler's errors.
fn compile(library: &Path, statement: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "use rdd_engine::prelude::*;
        #[derive(Clone)]
        pub struct NoSerde;
        pub fn job(numbers: Rdd<u64>, floats: Rdd<f64>) {{ {statement}; }}"
    );
    let path = folder.path().join("job.rs");
    fs::write(&path, source).unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--allow=warnings"])
        .arg(format!("--extern=rdd_engine={}", library.display()))
        .arg(format!("-Ldependency={}", library.parent().unwrap().display()))
        .arg("--out-dir")
        .args([folder.path(), &path])
        .output()
        .unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

/// The newest build beside this test that a right use compiles against. Others may be stale, or
/// from another toolchain.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let beside = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let mut builds: Vec<PathBuf> = beside.map(|entry| entry.unwrap().path()).collect();
    builds.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("librdd_engine-") && name.ends_with(".rlib")
    });
    builds.sort_by_key(|path| Reverse(path.metadata().unwrap().modified().unwrap()));
    let usable = builds.into_iter().find(|library| compile(library, "numbers.count()").is_ok());
    usable.expect("no usable build of rdd_engine lies beside this test")
});

fn assert_refused(statements: &[&str], advice: [&str; 2]) {
    for statement in statements {
        let errors = compile(&LIBRARY, statement).expect_err(statement);
        assert!(advice.iter().all(|words| errors.contains(words)), "{statement}:\n{errors}");
    }
}

#[test]
fn a_float_is_no_key() {
    assert_refused(
        &[
            "floats.map(|x| (x, 1)).reduce_by_key(|a, b| a + b)",
            "floats.map(|x| (x, 1)).group_by_key()",
            "numbers.group_by(|n| *n as f64)",
            "floats.distinct()",
        ],
        ["`f64` cannot be a key", "wrap it in `OrderedFloat`"],
    );
}

#[test]
fn a_float_is_no_sort_key() {
    assert_refused(
        &["floats.map(|x| (x, 1)).sort_by_key()", "floats.sort_by(|x| *x)", "floats.max()"],
        ["rows cannot be ordered by `f64`", "wrap it in `OrderedFloat`"],
    );
}

#[test]
fn a_row_without_serde_cannot_leave_a_task() {
    assert_refused(
        &[
            "numbers.map(|n| (n, NoSerde)).group_by_key()",
            "numbers.map(|n| (n, NoSerde)).join(&numbers.map(|n| (n, n)))",
            "numbers.map(|_| NoSerde).repartition(2)",
            "numbers.map(|_| NoSerde).cache()",
            "numbers.map(|_| NoSerde).collect()",
        ],
        ["`NoSerde` cannot leave a task", "derive(Clone, serde::Serialize, serde::Deserialize)"],
    );
}

#[test]
fn only_numbers_have_a_mean() {
    assert_refused(&["numbers.map(|_| 'a').mean()"], ["`char` is not a number", "`map` the rows"]);
}

#[test]
fn the_advice_compiles() {
    let advised = "
        let pairs = floats.map(|x| (OrderedFloat(x), 1));
        pairs.reduce_by_key(|a, b| a + b).sort_by_key();
        floats.max_by(f64::total_cmp);
        numbers.map(|_| NoSerde).filter(|_| true).count()";
    assert_eq!(compile(&LIBRARY, advised), Ok(()));
}
