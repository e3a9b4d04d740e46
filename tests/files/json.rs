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
