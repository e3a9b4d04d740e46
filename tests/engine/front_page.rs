//! The program that shows the API at a glance compiles and runs as it is written.
#![cfg(unix)]

use rdd_engine::prelude::*;

use crate::child;

#[rustfmt::skip]
fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().threads(2).memory(256 << 20).start()?; // every setting is optional
    let totals = ctx
        .parallelize_in(3, vec![(1u64, 2u64), (2, 3), (1, 3)])
        .filter(|(_, v)| *v > 0)
        .reduce_by_key_in(HashPartitioner::new(4), |a, b| a + b);
    let lengths = ctx.text_file("logs/*.txt").map(|line| (line.len() as u64, line));
    let joined = totals.join(&lengths).sort_by_key();
    println!("{}", joined.explain());
    let rows: Vec<(u64, (u64, String))> = joined.collect()?;
    println!("{rows:?}");
    Ok(())
}

#[test]
fn it_explains_its_plan_and_prints_its_rows() {
    if child::is_child() {
        return main().unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("logs")).unwrap();
    std::fs::write(folder.path().join("logs/a.txt"), "bb\nccc\na\n").unwrap();
    let printed = child::output(child::command("").current_dir(&folder));
    assert!(printed.contains("input 1 is narrow: its rows are already in Hash(4)"), "{printed}");
    assert!(printed.contains(r#"[(1, (5, "a")), (2, (3, "bb"))]"#), "{printed}");
}
