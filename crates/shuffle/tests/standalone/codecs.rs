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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Tree {
    Unit,
    Nothing(std::marker::PhantomData<u8>, ()),
    Signed(i8, i16, i32, i64, i128, isize),
    Unsigned { small: (u8, u16, u32), large: (u64, u128, std::num::Wrapping<usize>) },
    Floats(f32, f64, bool),
    Text(char, String, std::ffi::CString, std::net::IpAddr),
    Optional(Option<Box<Tree>>),
    List(Vec<Tree>),
    Map(BTreeMap<String, Tree>),
}

fn text(rng: &mut fastrand::Rng) -> String {
    let most = ['~', '\u{7FF}', '\u{FFFF}', char::MAX][rng.usize(..4)];
    (0..rng.usize(..20)).map(|_| rng.char('\u{1}'..=most)).collect()
}

fn tree(rng: &mut fastrand::Rng) -> Tree {
    let n = rng.u128(..);
    match rng.u8(..9) {
        0 => Tree::Unit,
        1 => Tree::Nothing(std::marker::PhantomData, ()),
        2 => Tree::Signed(n as _, n as _, n as _, n as _, n as _, n as _),
        3 => Tree::Unsigned {
            small: (n as _, n as _, n as _),
            large: (n as _, n, std::num::Wrapping(n as _)),
        },
        4 => Tree::Floats(rng.f32(), rng.f64(), rng.bool()),
        5 => Tree::Text(
            text(rng).pop().unwrap_or_default(),
            text(rng),
            std::ffi::CString::new(text(rng)).unwrap(),
            n.to_le_bytes().into(),
        ),
        6 => Tree::Optional(rng.bool().then(|| Box::new(tree(rng)))),
        7 => Tree::List((0..rng.u8(..4)).map(|_| tree(rng)).collect()),
        _ => Tree::Map((0..rng.u8(..4)).map(|_| (text(rng), tree(rng))).collect()),
    }
}

#[test]
fn every_kind_of_value_comes_back_and_damaged_bytes_never_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows: Vec<Tree> = (0..2000).map(|_| tree(&mut rng)).collect();
    assert_eq!(carry(Codec::Compact, &rows).unwrap(), rows);
    for row in &rows {
        let mut bytes = Codec::Compact.encode_to_vec(row).unwrap();
        let at = rng.usize(..bytes.len());
        assert!(Codec::Compact.decode::<Tree>(&bytes[..at]).is_err());
        bytes[at] ^= 0x80;
        assert_ne!(Codec::Compact.decode::<Tree>(&bytes).ok().as_ref(), Some(row));
    }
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
