use rdd_engine::io::BadRecords;
use rdd_engine::prelude::*;

use crate::scratch::{Sale, Scratch, assert_fails, sales};
use crate::support::{engine, in_every_mode};

#[test]
fn rows_read_back() {
    in_every_mode(|ctx| {
        let scratch = Scratch::new();
        let rows = ctx
            .parallelize_in(3, sales(100))
            .map(|sale| (1.0 / (sale.amount + 1) as f64, vec![sale]));
        rows.save_as_json_lines(scratch.root()).unwrap();
        let read = ctx.json_lines_file::<(f64, Vec<Sale>)>(scratch.root());
        assert_eq!(read.collect().unwrap(), rows.collect().unwrap());
    });
}

#[test]
fn selected_keys_may_be_in_any_order_or_case_or_absent() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let lines = [r#"{"a":1,"b":"x","c":[{}]}"#, r#"{"B":"y","\u0061":2}"#, r#"{"a":3}"#];
    let file = ctx.read(scratch.file("a.jsonl", lines.join("\n"))).select(["b", "a"]);
    let rows = file.json_lines::<(Option<char>, u8)>().collect().unwrap();
    assert_eq!(rows, [(Some('x'), 1), (Some('y'), 2), (None, 3)]);
}

#[test]
fn a_struct_takes_keys_in_another_case_on_any_line() {
    #[derive(serde::Deserialize)]
    struct Optional {
        unit_price: Option<u8>,
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    let lines =
        [r#"{"unit_price":1}"#, r#"{"unitPrice":2}"#, r#"{"UnitPrice":9,"unit_price":3}"#, "{}"];
    let rows = ctx.json_lines_file::<Optional>(scratch.file("a.jsonl", lines.join("\n")));
    assert_eq!(
        rows.map(|row| row.unit_price).collect().unwrap(),
        [Some(1), Some(2), Some(3), None]
    );
}

/// Most lines share their keys with an earlier one, and so take the reader's short cut.
#[test]
fn each_line_is_read_or_refused_just_as_serde_json_does_it() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Row {
        count: Option<i16>,
        name: Option<String>,
        a_rather_long_key: Option<(f64, Vec<u8>)>,
    }
    // The first four of each kind fit their field.
    let pools = [
        r#"0 7 -12 32767 null 32768 -0 01 -01 1.0 1e2 1E+2 - 1. .5 +1 1.5e 1-1 "1" nul"#,
        r#""" "a" "é€" "0123456789abcdef0123456789" null "\"" "\\" "\u00e9\n" "\x" "\ud800" "a 1"#,
        r#"[1.5,[2]] null [-2e3,[]] [0,[1,2]] true [1,[256]] {"a":{}} [1,[2] false [1,[]]] tru"#,
    ]
    .map(|all| Vec::from_iter(all.split(' ')));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut line = || {
        let [count, name, long, unwanted] = [0, 1, 2, rng.usize(..3)].map(|kind| {
            let choices = if rng.u8(..8) == 0 { pools[kind].len() } else { 4 };
            pools[kind][rng.usize(..choices)]
        });
        let mut line = match rng.u8(..3) {
            0 => format!(r#"{{"x":{unwanted},"name":{name},"count":{count}}}"#),
            1 => format!(r#" {{"count": {count}, "a_rather_long_key": {long}, "x": {unwanted}}} "#),
            _ => format!(r#"{{"count":{count},"name":{name}}}"#),
        };
        if let (0, at) = (rng.u8(..10), line.floor_char_boundary(rng.usize(..=line.len()))) {
            line.insert(at, rng.choice(['\t', '"', ',', '0', '}']).unwrap());
        }
        line
    };
    let (ctx, scratch) = (engine(), Scratch::new());
    // Many files, since a reader keeps only the first few shapes that it meets.
    let lines: Vec<String> = (0..20_000).map(|_| line()).collect();
    for (number, part) in lines.chunks(200).enumerate() {
        scratch.file(&format!("{number:03}.jsonl"), part.join("\n"));
    }
    let bad = BadRecords::skip_up_to(&ctx, 20_000);
    let rows = ctx.read(scratch.root()).bad_records(&bad).json_lines::<Row>().collect().unwrap();
    let expected: Vec<Row> = lines.iter().filter_map(|it| serde_json::from_str(it).ok()).collect();
    assert!((12_000..18_000).contains(&expected.len()), "{}", expected.len());
    assert!(rows == expected);
}

#[test]
fn a_type_that_denies_unknown_keys_refuses_them_on_every_line() {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Strict {
        a: u8,
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    let file = scratch.file("a.jsonl", "{\"a\":1}\n{\"a\":2,\"b\":0}\n".repeat(3));
    let bad = BadRecords::skip_up_to(&ctx, 3);
    let rows = ctx.read(file).bad_records(&bad).json_lines::<Strict>();
    assert_eq!(rows.map(|row| row.a).collect().unwrap(), [1, 1, 1]);
}

#[test]
fn what_does_not_fit_is_an_error_with_its_place_and_cause() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let cases: [(&str, &[&str]); 4] = [
        (
            "\n{\"city\":\"a\",\"amount\":\"1\"}",
            &["a.jsonl, line 2 (byte 1)", "expected i64 at column 24"],
        ),
        ("{\"city\":\"a\"}", &["line 1", "missing field `amount`"]),
        ("[{\"city\":\"a\",\"amount\":1}]", &["no array around them"]),
        ("{\n  \"city\": \"a\"\n}", &["one whole record on each line"]),
    ];
    for (content, parts) in cases {
        assert_fails(ctx.json_lines_file::<Sale>(scratch.file("a.jsonl", content)).count(), parts);
    }
}
