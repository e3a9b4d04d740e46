use std::collections::BTreeMap;
use std::fs;

use chrono::NaiveDate;
use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::scratch::{Sale, Scratch, assert_fails, sale, sales, utf16};
use crate::support::{engine, in_every_mode};

fn expected() -> [Sale; 2] {
    [sale("Köln", 1), sale("Oslo", -2)]
}

#[test]
fn rows_read_back_by_name_and_by_position() {
    in_every_mode(|ctx| {
        let (scratch, rows) = (Scratch::new(), ctx.parallelize_in(3, sales(100)));
        rows.save_as_csv(scratch.path("named")).unwrap();
        assert_eq!(ctx.csv_file::<Sale>(scratch.path("named")).collect().unwrap(), sales(100));
        let pairs = rows.map(|sale| (sale.city, sale.amount));
        pairs.save_as_csv(scratch.path("pairs.tsv")).unwrap();
        let read = ctx.csv_file::<(String, i64)>(scratch.path("pairs.tsv"));
        assert_eq!(read.collect().unwrap(), pairs.collect().unwrap());
    });
}

#[test]
fn files_as_people_save_them_read_as_a_clean_one() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let files: [(&str, Vec<u8>); 8] = [
        ("a.csv", "\u{feff}city,amount\r\nKöln,1\r\nOslo,-2".into()),
        ("a.csv", "AMOUNT, City ,Note\n1,Köln,\n -2 ,Oslo,x\n".into()),
        ("a.csv", "\n,\ncity,amount\n\nKöln,1\n,\n  \nOslo,-2\n,\n".into()),
        ("a.csv", "\"city\",\"amount\"\n\"Köln\",\"1\"\n\"Oslo\",\"-2\"\n".into()),
        ("a.csv", ",city,amount,,\n0,Köln,1,,\n1,Oslo,-2,,,\n".into()),
        ("a.csv", "city,amount\rKöln,1\rOslo,-2\r".into()),
        ("A.TSV", "city\tamount\nKöln\t1\nOslo\t-2\n".into()),
        ("a.tsv", utf16("city\tamount\r\nKöln\t1\r\nOslo\t-2\r\n")),
    ];
    for (name, content) in files {
        let rows = ctx.read(scratch.file(name, &content)).partitions(3).csv::<Sale>();
        assert_eq!(rows.collect().unwrap(), expected(), "{}", String::from_utf8_lossy(&content));
    }
    for empty in ["", "\u{feff}", "city,amount"] {
        assert_eq!(ctx.csv_file::<Sale>(scratch.file("a.csv", empty)).count().unwrap(), 0);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Optional {
    #[serde(skip_serializing_if = "Option::is_none")]
    city: Option<String>,
    amount: Option<f64>,
}

#[test]
fn another_separator_or_a_title_is_named_with_its_option() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let path = scratch.file("a.csv", "Sales, May\n\n\"City\";\"Amount\"\nKöln;1\nOslo;-2\n");
    let causes = ["a.csv", "on line 3, so set `skip_rows` to 2", "';', so set `separator`"];
    assert_fails(ctx.csv_file::<Sale>(&path).count(), &causes);
    assert_fails(ctx.csv_file::<Optional>(&path).count(), &causes);
    let below_title = || ctx.read(&path).skip_rows(2);
    assert_fails(below_title().csv::<Sale>().count(), &causes[2..]);
    assert_fails(below_title().csv::<Vec<String>>().count(), &causes[2..]);
    assert_fails(below_title().csv::<BTreeMap<String, String>>().count(), &causes[2..]);
    assert_eq!(below_title().separator(';').csv::<Sale>().collect().unwrap(), expected());
    assert_fails(below_title().separator('"').csv::<Sale>().count(), &["`separator`"]);
}

#[test]
fn types_that_name_no_columns_are_not_misled_either() {
    let (ctx, scratch) = (engine(), Scratch::new());
    for european in ["Köln;2,5\nOslo;3,25\n", "\nSales\nKöln;2\nOslo;3\n"] {
        let rows = ctx.csv_file::<Vec<String>>(scratch.file("a.csv", european));
        assert_fails(rows.count(), &["';', so set `separator`"]);
    }
    for (name, clean) in [("a.tsv", "Paris, Texas, US\t3\n"), ("a.csv", "a;b,3\n")] {
        assert_eq!(ctx.csv_file::<(String, u8)>(scratch.file(name, clean)).count().unwrap(), 1);
    }
    let maps = |text| ctx.csv_file::<BTreeMap<String, String>>(scratch.file("a.csv", text)).count();
    for titled in ["Sales,,\ncity,day,amount\n", "Sales,\ncity,amount\n"] {
        assert_fails(maps(titled), &["column 2 has a value but no name", "`skip_rows`"]);
    }
    assert_eq!((maps(",city\n0,Oslo\n").unwrap(), maps("city,,\nOslo,,\n").unwrap()), (1, 1));
}

#[test]
fn what_does_not_fit_is_an_error_with_its_place_and_cause() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let cases: [(&[u8], &[&str]); 9] = [
        (b"city,amount\na,1\nb,x\n", &["a.csv, line 3 (byte 16)", "column `amount`", "\"x\""]),
        (b"city,amount\na,\n", &["line 2", "`Option`"]),
        (b"city,amount\na,1,5\n", &["line 2", "3 fields and the header has 2"]),
        (b"city,amount\na\n", &["line 2", "1 fields"]),
        (b"city,amount\n\"K\xF6ln\",1\n", &["line 2 (byte 14)", "`encoding`"]),
        (b"city,amount\n\"\xC3\",\xB6\n", &["line 2", "UTF-8"]),
        (b"city,amount\n\"a \\\"b\\\"\",1\n", &["line 2", "`backslash_escapes`"]),
        (b"city,total\na,1\n", &["no column `amount`", "\"total\""]),
        (b"city,amount,amount\na,1,2\n", &["columns 2 and 3 are both called `amount`"]),
    ];
    for (content, parts) in cases {
        assert_fails(ctx.csv_file::<Sale>(scratch.file("a.csv", content)).count(), parts);
    }
    let path = scratch.file("a.csv", "city,amount\na,1\n");
    assert_fails(ctx.csv_file::<(String, i64)>(&path).count(), &["line 1", "`header`"]);
    assert_fails(ctx.csv_file::<(String,)>(&path).count(), &["2 fields", "takes fewer"]);
    assert_fails(ctx.read(&path).select(["sum"]).csv::<i64>().count(), &["no column `sum`"]);
}

#[test]
fn dialects_are_options() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let read = |content: &str| ctx.read(scratch.file("a.csv", content)).separator(';');
    let escaped = read("\"a \\\"b\\\";\n\";1\n").backslash_escapes().header(false);
    assert_eq!(escaped.csv::<Sale>().collect().unwrap(), [sale("a \"b\";\n", 1)]);
    let unclosed = read("\"a;1\n\"b\";2\n").backslash_escapes().header(false);
    assert_fails(unclosed.csv::<Sale>().count(), &["never closed"]);
    let literal = read("city;amount\n\"a;1\nb;2\n").literal_quotes();
    assert_eq!(literal.csv::<Sale>().collect().unwrap(), [sale("\"a", 1), sale("b", 2)]);
    assert_fails(read("2,5\n").csv::<f64>().count(), &["`decimal_comma`"]);
    assert_eq!(read("2,5\n3\n").decimal_comma().csv::<f64>().collect().unwrap(), [2.5, 3.0]);
    assert_fails(read("1.234\n").decimal_comma().csv::<f64>().count(), &["\"1.234\""]);
    assert_fails(read("01/02/2024\n").csv::<NaiveDate>().count(), &["line 1", "\"01/02/2024\""]);
}

#[test]
fn aliases_enums_and_flattened_fields() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum State {
        Open,
        Paid,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Order {
        #[serde(alias = "status", alias = "State")]
        state: State,
        is_gift: bool,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Wide {
        is_gift: bool,
        #[serde(flatten)]
        sale: Sale,
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    scratch.file("orders/a.csv", "status,Is Gift\nOpen,TRUE\n");
    scratch.file("orders/b.csv", "STATE,is_gift\nPaid,0\n");
    let orders =
        [Order { state: State::Open, is_gift: true }, Order { state: State::Paid, is_gift: false }];
    assert_eq!(ctx.csv_file::<Order>(scratch.path("orders")).collect().unwrap(), orders);

    let wide = || Wide { is_gift: true, sale: sale("007", 3) };
    ctx.range(0..1).map(move |_| wide()).save_as_csv(scratch.path("wide")).unwrap();
    let read = ctx.csv_file::<Wide>(scratch.path("wide")).map(|it| (it.is_gift, it.sale));
    assert_eq!(read.collect().unwrap(), [(true, wide().sale)]);
}

#[test]
fn rows_of_nothing_survive_and_skipped_fields_keep_their_column() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let rows = ctx.range(0..2).map(|n| Optional { city: None, amount: (n > 0).then_some(0.1) });
    let path = scratch.path("a.csv");
    rows.write(&path).single_file().csv().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "city,amount\n\"\",\n,0.1\n");
    let read = ctx.csv_file::<Optional>(&path).map(|row| row.amount);
    assert_eq!(read.collect().unwrap(), [None, Some(0.1)]);

    let texts = ["\u{feff}a", "", " "].map(String::from);
    ctx.parallelize(texts.clone()).save_as_csv(scratch.path("texts")).unwrap();
    assert_eq!(ctx.csv_file::<String>(scratch.path("texts")).collect().unwrap(), texts);
}

#[test]
fn text_for_spreadsheets_stays_text() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let (path, rows) = (scratch.path("a.csv"), [sale("=1+1", -1), sale("007", 2), sale("Köln", 3)]);
    ctx.parallelize(rows)
        .write(&path)
        .single_file()
        .for_spreadsheets()
        .separator(';')
        .csv()
        .unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "\u{feff}city;amount\n'=1+1;-1\n'007;2\nKöln;3\n"
    );
    let texts = ["1/2", "50%", "$5", "(3)", "TRUE", "SEPT2", "A4", "March"].map(String::from);
    ctx.parallelize(texts).write(&path).single_file().overwrite().for_spreadsheets().csv().unwrap();
    let guarded = ["'1/2", "'50%", "'$5", "'(3)", "'TRUE", "'SEPT2", "A4", "March"];
    assert_eq!(ctx.text_file(&path).collect().unwrap(), guarded);
}

#[test]
fn rows_that_csv_cannot_hold_are_refused() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let out = scratch.path("out");
    assert_fails(ctx.range(0..2).map(|n| (n, vec![n])).save_as_csv(&out), &["one plain value"]);
    let maps = |partitions| ctx.range_in(partitions, 0..2).map(|n| BTreeMap::from([(n, n)]));
    assert_fails(maps(1).save_as_csv(&out), &["same columns"]);
    assert_fails(maps(2).write(&out).single_file().csv(), &["different columns"]);
    assert!(!out.exists());
}
