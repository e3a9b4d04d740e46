//! The builder, the environment and the defaults.
#![cfg(unix)]

use rdd_engine::prelude::*;

use crate::support::spill_files;
use crate::{assert_fails, child};

#[test]
fn the_environment_is_read_and_a_bad_value_is_named() {
    if child::is_child() {
        let describe = |ctx: Context| format!("{ctx:?} {}", ctx.default_parallelism());
        println!("{:?}", LocalEngine::new().start().map(describe));
        return println!(
            "builder: {:?}",
            LocalEngine::new().threads(5).memory(80 << 20).start().map(describe)
        );
    }
    let with = |settings: &[(&str, &str)]| {
        child::output(child::command("").envs(settings.iter().copied()))
    };
    let printed = with(&[
        ("RDD_THREADS", "3"),
        ("RDD_MEMORY", "256MiB"),
        ("RDD_SHUFFLE", "Disk"),
        ("RDD_CODEC", ""),
    ]);
    assert!(printed.contains("slots: 3, memory: 268435456, .. } 3"), "{printed}");
    assert!(printed.contains("builder: Ok(\"Context { slots: 5, memory: 83886080"), "{printed}");

    for (name, value, reason) in [
        ("RDD_THREADS", "many", "\"many\" is not a whole number"),
        ("RDD_THREADS", "0", "it must be at least 1"),
        ("RDD_MEMORY", "lots", "\"lots\" is not a size such as 256MiB"),
        (
            "RDD_MEMORY",
            "256",
            "a memory budget of 256 bytes is too small; the smallest that works is 1MiB",
        ),
        ("RDD_SHUFFLE", "tape", "\"tape\" is not `auto` or `disk`"),
        ("RDD_CODEC", "json", "\"json\" is not `compact` or `self-describing`"),
        ("RDD_SPILL_DIR", "/dev/null/below", "cannot use the scratch folder /dev/null/below"),
    ] {
        let printed = with(&[(name, value)]);
        assert!(printed.contains(&format!("bad setting {name}: {reason}")), "{printed}");
    }
}

#[test]
fn a_bad_builder_value_is_named() {
    assert_fails(LocalEngine::new().threads(0).start(), &["bad setting threads"]);
    assert_fails(LocalEngine::new().memory(1000).start(), &["bad setting memory", "1MiB"]);
}

#[test]
fn fewer_tasks_run_at_once_when_the_budget_is_small() {
    let ctx = LocalEngine::new().threads(64).memory(2 << 20).start().unwrap();
    assert_eq!((ctx.budget().max_tasks(), ctx.default_parallelism()), (4, 4));
}

#[test]
fn every_block_can_be_sent_to_disk() {
    for on_disk in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let ctx =
            LocalEngine::new().spill_dir(folder.path()).shuffle_on_disk(on_disk).start().unwrap();
        let shuffled = ctx.range(0..100_000).repartition(3);
        assert_eq!(shuffled.count().unwrap(), 100_000);
        assert_eq!(
            (spill_files(folder.path()).len(), ctx.budget().reserved() < 10_000),
            (usize::from(on_disk), on_disk)
        );
    }
}

#[test]
fn the_self_describing_codec_carries_json_values() {
    let values = || [serde_json::json!({"a": [1, null]}), serde_json::json!("b")];
    let carry = |engine: LocalEngine| {
        engine.start()?.parallelize(values()).repartition(1).cache().collect()
    };
    assert_fails(
        carry(LocalEngine::new()),
        &["repartition at", "Value", "RDD_CODEC=self-describing"],
    );
    assert_eq!(carry(LocalEngine::new().codec(Codec::SelfDescribing)).unwrap(), values());
}
