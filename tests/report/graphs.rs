use std::io::Write;
use std::process::{Command, Stdio};

use rdd_engine::prelude::*;
use serde_json::Value;

use crate::{AWKWARD, list};

/// Two stages, where the source is in both, and a join has one wide and one narrow input.
fn plan(name: &str) -> Rdd<(u64, (u64, u64))> {
    let ctx = LocalEngine::new().start().unwrap();
    let pairs = ctx.parallelize_in(2, [(1, 2)]).set_name(name);
    let placed = pairs.partition_by(4).cache();
    placed.join(&pairs)
}

#[test]
fn mermaid_has_a_box_for_each_stage_and_thick_wide_edges() {
    let expected = r#"flowchart TD
  subgraph stage1["Stage 1: 2 tasks, shuffled into Hash(4)"]
    s1r0["parallelize #34;a_b #95;c#95; #60;i#62;#34;<br>tests/report/graphs.rs:12"]
  end
  subgraph stage2["Stage 2: 2 tasks, shuffled into Hash(4)"]
    s2r0["parallelize #34;a_b #95;c#95; #60;i#62;#34;<br>tests/report/graphs.rs:12"]
  end
  subgraph stage3["Stage 3: 4 tasks"]
    s3r1["partition_by, cached<br>tests/report/graphs.rs:13"]
    s3r2["join<br>tests/report/graphs.rs:14"]
  end
  s1r0 ==>|"shuffle: its rows have no partitioner"| s3r1
  s3r1 --> s3r2
  s2r0 ==>|"shuffle: its rows have no partitioner"| s3r2"#;
    assert_eq!(plan("a_b\n_c_ <i>").to_mermaid(), expected);
}

#[test]
fn a_deep_lineage_is_drawn_without_recursion() {
    let ctx = LocalEngine::new().start().unwrap();
    let deep = (0..5000).fold(ctx.range(0..1), |rdd, _| rdd.repartition(1));
    assert_eq!(deep.to_dot().matches("penwidth=3").count(), 5000);
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_the_plan_with_names_as_they_are() {
    let mut dot = Command::new("dot");
    let mut dot = dot.arg("-Tjson").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    dot.stdin.take().unwrap().write_all(plan(AWKWARD).to_dot().as_bytes()).unwrap();
    let drawing: Value = serde_json::from_slice(&dot.wait_with_output().unwrap().stdout).unwrap();

    assert_eq!(drawing["_subgraph_cnt"], 3);
    let strokes = list(&drawing["objects"]).iter().flat_map(|object| list(&object["_ldraw_"]));
    let texts: Vec<_> = strokes.filter_map(|stroke| stroke["text"].as_str()).collect();
    assert!(texts.contains(&&*format!("parallelize \"{AWKWARD}\"")), "{texts:?}");
    let is_wide = |edge: &&Value| edge["penwidth"] == "3";
    let edges = list(&drawing["edges"]);
    assert_eq!((edges.len(), edges.iter().filter(is_wide).count()), (3, 2));
}
