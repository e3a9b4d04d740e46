use std::collections::BTreeMap;
use std::fmt::Debug;

use rdd_shuffle::{Batches, BoxError, Codec, Data, Layout, Shuffle, route, weigh};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Bench;

fn carry<T: Data>(codec: Codec, rows: &[T]) -> Result<Vec<T>, BoxError> {
    let bench = Bench::new(1 << 20);
    let workspace = bench.workspace.clone().with_codec(codec);
    let shuffle = Shuffle::new(0, 1, Layout::coarse(1), &workspace);
    shuffle
        .write(0, Batches::from_rows(rows.to_vec()), route::round_robin(1, 0), &workspace)?
        .commit()?;
    shuffle.read(0, &workspace)?.whole()?.into_vec()
}

fn needs_self_describing<T: Data + PartialEq + Debug>(name: &str, rows: &[T]) {
    let error = carry(Codec::Compact, rows).unwrap_err().to_string();
    assert!(error.contains(name) && error.contains("RDD_CODEC=self-describing"), "{error}");
    assert_eq!(carry(Codec::SelfDescribing, rows).unwrap(), rows);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<u8>,
    second: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Address(std::net::IpAddr),
    Number(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Lopsided {
    #[serde(skip_serializing, default)]
    unwritten: String,
    number: u64,
}

#[test]
fn types_whose_shape_varies_name_the_setting_that_carries_them() {
    let sparse = [Some(1), None].map(|first| Sparse { first, second: 0 });
    needs_self_describing("Sparse", &sparse);
    needs_self_describing("Sparse", &[vec![], sparse.to_vec()]);
    needs_self_describing(
        "Untagged",
        &[Untagged::Number(1), Untagged::Address([127, 0, 0, 1].into())],
    );
    needs_self_describing("Flattened", &[Flattened { id: 1, rest: [("a".into(), 2)].into() }]);
    needs_self_describing("Value", &[None, Some(json!({"a": [1, null, "b", 2.5]}))]);
    needs_self_describing(
        "Lopsided",
        &[Lopsided { unwritten: String::new(), number: u64::MAX / 4 }],
    );
}

#[test]
fn nested_options_are_carried_or_refused_but_never_changed() {
    let rows = [None, Some(None), Some(Some(()))];
    assert_eq!(carry(Codec::Compact, &rows).unwrap(), rows);
    assert!(carry(Codec::SelfDescribing, &rows).unwrap_err().to_string().contains("`Some(None)`"));
}

#[test]
fn a_row_larger_than_the_budget_is_refused() {
    assert_eq!(carry(Codec::Compact, &["x".repeat(1_000_000)]).unwrap()[0].len(), 1_000_000);
    let error = carry(Codec::Compact, &["x".repeat(1_100_000)]).unwrap_err().to_string();
    assert!(error.starts_with("one row takes 1100008 bytes"), "{error}");
}

#[test]
fn weights_count_what_rows_own() {
    assert_eq!(weigh(&[(1u64, 2u64); 10]), 160);
    assert_eq!(weigh(&["x".repeat(100)]), 24 + 100 + 16);
    assert_eq!(weigh(&[vec![0u32; 100]]), 24 + 400 + 16);
    assert_eq!(weigh(&[vec!["x".repeat(100); 2]]), 24 + 16 + 2 * 140);
    assert_eq!(weigh(&[Box::new([0u64; 32])]), 256);
}
