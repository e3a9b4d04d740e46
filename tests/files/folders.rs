//! `name=value` folders.

use std::collections::BTreeMap;

use rdd_engine::prelude::*;

use crate::scratch::{Sale, Scratch, assert_fails, names, sale, sales};
use crate::support::{Setup, TINY, engine, in_every_mode, sorted};

#[test]
fn a_tree_reads_back() {
    in_every_mode(|ctx| {
        let scratch = Scratch::new();
        let writer = ctx.parallelize_in(2, sales(100)).write(scratch.root());
        writer
            .partition_by(|sale| [("two", sale.amount % 2), ("three", sale.amount % 3)])
            .csv()
            .unwrap();
        assert_eq!(names(scratch.root()), ["_SUCCESS", "two=0", "two=1"]);
        assert_eq!(names(&scratch.path("two=1/three=2")), ["part-00000.csv", "part-00001.csv"]);
        assert_eq!(
            sorted(ctx.csv_file::<Sale>(scratch.root()).collect().unwrap()),
            sorted(sales(100))
        );
        let one = ctx.read(scratch.path("two=1/three=2")).select(["two", "three", "amount"]);
        let expected: Vec<_> = (5..100).step_by(6).map(|amount| (1, 2, amount)).collect();
        assert_eq!(one.csv::<(u8, u8, u8)>().collect().unwrap(), expected);
    });
}

#[test]
fn a_value_stays_in_the_destination_and_reads_back_whatever_it_holds() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let values = [
        "../../x",
        "/etc",
        "..\\x",
        "..",
        "",
        "a=b",
        "%2F",
        "\0\n",
        "Köln *",
        "__HIVE_DEFAULT_PARTITION__",
    ];
    let values = sorted(values.map(String::from).to_vec());
    let (out, rows) = (scratch.path("deep/out"), ctx.parallelize(values.clone()).map(|it| (it,)));
    rows.write(&out).partition_by(|row| [("../n", row.0.clone())]).csv().unwrap();
    assert_eq!([names(scratch.root()), names(&scratch.path("deep"))], [["deep"], ["out"]]);
    assert_eq!(names(&out).len(), values.len() + 1);
    assert!(names(&out).contains(&"%2E.%2Fn=Köln %2A".into()));

    let pairs = ctx.parallelize(values.clone()).map(|city| Sale { city, amount: 0 }).write(&out);
    pairs.overwrite().partition_by(|sale| [("copy", sale.city.clone())]).json_lines().unwrap();
    let read = ctx.read(&out).select(["city", "copy"]).json_lines::<(String, String)>();
    let expected: Vec<_> = values.iter().map(|value| (value.clone(), value.clone())).collect();
    assert_eq!(sorted(read.collect().unwrap()), expected);
}

#[test]
fn a_value_too_long_for_a_name_is_an_error_and_leaves_nothing() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let writer =
        || ctx.range(0..2).write(scratch.path("out")).partition_by(|_| [("long", "x".repeat(300))]);
    assert_fails(writer().text(), &["cannot write", "long=xxx"]);
    assert_fails(writer().single_file().text(), &["`single_file`"]);
    assert_eq!(names(scratch.root()), [""; 0]);
}

#[test]
fn many_interleaved_values_make_one_file_each_under_a_tiny_budget() {
    let (ctx, scratch) = (Setup { memory: TINY, ..Setup::default() }.start(), Scratch::new());
    let writer = ctx.range_in(1, 0..60_000).write(scratch.root());
    writer.partition_by(|n| [("key", n % 1500)]).text().unwrap();
    let files = ctx.whole_text_files(scratch.root()).map(|(_, text)| text.lines().count());
    assert_eq!(files.collect().unwrap(), [40; 1500]);
}

#[test]
fn columns_that_spark_left_in_the_folder_names_are_filled_in() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let csv = scratch.file("city=New York%2FNY/a.csv", "amount\n1\n");
    let json =
        scratch.file("amount=2/a.json", "{\"city\":\"Oslo\"}\n{\"city\":\"Rome\",\"amount\":3}");
    assert_eq!(ctx.csv_file::<Sale>(&csv).collect().unwrap(), [sale("New York/NY", 1)]);
    assert_eq!(
        ctx.json_lines_file::<Sale>(json).collect().unwrap(),
        [sale("Oslo", 2), sale("Rome", 3)]
    );
    let maps = ctx.csv_file::<BTreeMap<String, String>>(&csv).collect().unwrap();
    assert_eq!(maps[0]["city"], "New York/NY");
    let null = scratch.file("city=__HIVE_DEFAULT_PARTITION__/a.csv", "amount\n1\n");
    assert_eq!(ctx.read(null).select(["city"]).csv::<Option<String>>().collect().unwrap(), [None]);
}
