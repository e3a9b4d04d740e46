use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rdd_engine::io::{BadRecords, Compression, Position};
use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::scratch::{Sale, Scratch, assert_fails, sales};
use crate::support::{Setup, TINY, engine, in_every_mode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    id: i64,
    name: Option<String>,
    score: Option<f64>,
    tags: Option<Vec<Option<String>>>,
    place: Option<Place>,
    day: Option<NaiveDate>,
    local: Option<NaiveDateTime>,
    instant: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    city: String,
    codes: Vec<i32>,
}

fn peers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/peers")
}

/// The rows that each peer's file was made from.
fn events(ctx: &Context) -> Rdd<Event> {
    ctx.read(peers().join("events.jsonl")).partitions(3).json_lines()
}

#[test]
fn files_from_duckdb_polars_and_spark() {
    let ctx = engine();
    for name in ["duckdb.parquet", "polars.parquet", "spark.parquet", "spark-tree"] {
        let read = ctx.parquet_file::<Event>(peers().join(name)).sort_by(|event| event.id);
        assert_eq!(read.collect().unwrap(), events(&ctx).collect().unwrap(), "{name}");
    }
}

#[test]
#[ignore = "peers/check.py runs this, and reads the files with DuckDB, Polars and Spark"]
fn write_for_the_peers() {
    let (ctx, out) = (engine(), PathBuf::from(env::var_os("RDD_TEST_DESTINATION").unwrap()));
    let events = events(&ctx);
    events.save_as_parquet(out.join("parts")).unwrap();
    events
        .write(out.join("single.parquet"))
        .single_file()
        .compression(Compression::Zstd)
        .parquet()
        .unwrap();
    let tree = events.write(out.join("tree"));
    tree.partition_by(|event| [("label", event.name.clone().unwrap_or_default())])
        .parquet()
        .unwrap();
    let flat =
        events.map(|event| Sale { city: event.name.unwrap_or("none".into()), amount: event.id });
    flat.write(out.join("single.csv.gz")).single_file().csv().unwrap();
    flat.write(out.join("single.jsonl.gz")).single_file().json_lines().unwrap();
    assert_eq!(
        ctx.parquet_file::<Event>(out.join("tree")).count().unwrap(),
        events.count().unwrap()
    );
}

#[test]
fn rows_read_back_from_parts_and_from_a_single_file() {
    in_every_mode(|ctx| {
        let scratch = Scratch::new();
        events(ctx).save_as_parquet(scratch.path("parts")).unwrap();
        let single = events(ctx).write(scratch.path("single")).single_file();
        single.compression(Compression::Gzip).parquet().unwrap();
        for name in ["parts", "single"] {
            let read = ctx.parquet_file::<Event>(scratch.path(name));
            assert_eq!(read.collect().unwrap(), events(ctx).collect().unwrap());
        }
    });
}

#[test]
fn tuples_maps_enums_bare_values_and_no_rows() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Side {
        Left,
        Right,
    }
    fn round_trip<T: Data + PartialEq + std::fmt::Debug>(rows: Vec<T>) {
        let (ctx, scratch) = (engine(), Scratch::new());
        ctx.parallelize(rows.clone()).save_as_parquet(scratch.root()).unwrap();
        assert_eq!(ctx.parquet_file::<T>(scratch.path("*.parquet")).collect().unwrap(), rows);
    }
    let map = BTreeMap::from([("a".to_owned(), vec![(1u8, -1.5f32)])]);
    round_trip(vec![(u64::MAX, ('é', true), map, Side::Right, NaiveTime::from_hms_opt(1, 2, 3))]);
    round_trip(vec![Some(i8::MIN), None]);
    round_trip(vec![vec![vec![1u16]], vec![]]);
    round_trip(vec![BTreeMap::from([(1u32, "a".to_owned())]), BTreeMap::new()]);
    round_trip(sales(0));

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(alias = "a", alias = "b", alias = "z")]
        name: Option<(bool, u8, NaiveDate)>,
        #[serde(alias = "y")]
        side: Side,
    }
    round_trip(vec![Renamed { name: None, side: Side::Left }]);
}

#[test]
fn row_groups_stay_within_the_budget_and_each_is_read_once_at_any_split() {
    let (ctx, scratch) = (Setup { memory: TINY, ..Setup::default() }.start(), Scratch::new());
    ctx.range_in(1, 0..50_000).save_as_parquet(scratch.root()).unwrap();
    for partitions in [1, 2, 3, 7, 100] {
        let read = ctx.read(scratch.root()).partitions(partitions).parquet::<u64>();
        assert!(read.collect().unwrap().into_iter().eq(0..50_000));
        let largest = read.run_job(0..partitions, Iterator::count).unwrap().into_iter().max();
        assert!(partitions < 7 || largest < Some(20_000), "{largest:?} rows in one partition");
    }
}

#[test]
fn columns_that_the_type_does_not_name_are_not_read() {
    #[derive(Deserialize)]
    struct Amount {
        amount: i64,
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    let path = scratch.path("a.parquet");
    ctx.parallelize_in(1, sales(100)).write(&path).single_file().parquet().unwrap();
    // The first column's first page starts after the four magic bytes.
    let mut bytes = fs::read(&path).unwrap();
    bytes[4..24].fill(0xFF);
    fs::write(&path, bytes).unwrap();
    assert_eq!(ctx.parquet_file::<Amount>(&path).map(|it| it.amount).sum().unwrap(), 4950);
    assert_fails(ctx.parquet_file::<Sale>(&path).count(), &["a.parquet"]);
}

#[test]
fn what_does_not_fit_is_an_error_with_its_place_and_cause() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let file = |column: &str| ctx.read(peers().join("duckdb.parquet")).select([column]);
    let null = ["duckdb.parquet, row 2", "null"];
    assert_fails(file("name").parquet::<String>().count(), &null);
    assert_fails(file("tags").parquet::<(Vec<Option<String>>,)>().count(), &null);
    assert_fails(file("place").parquet::<(Place,)>().count(), &null);
    assert_fails(file("id").parquet::<i32>().count(), &["row 4", "column `id`"]);
    assert_fails(file("sum").parquet::<i64>().count(), &["no column `sum`"]);
    for content in ["", "city,amount\nOslo,1\n"] {
        assert_fails(
            ctx.parquet_file::<Sale>(scratch.file("a.parquet", content)).count(),
            &["a.parquet"],
        );
    }
}

#[test]
fn a_skipped_row_has_its_number_in_the_file() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let (path, bad) = (scratch.path("a.parquet"), BadRecords::skip_up_to(&ctx, 2));
    let rows = ctx.range_in(4, 1..40_001).map(|n| (n % 19_999 > 0).then_some(n));
    rows.write(&path).single_file().parquet().unwrap();
    assert_eq!(ctx.read(&path).bad_records(&bad).parquet::<u64>().count().unwrap(), 39_998);
    let positions: Vec<_> = bad.records().unwrap().iter().map(|record| record.position).collect();
    assert_eq!(positions, [19_999, 39_998].map(Position::Row));
}

#[test]
fn decimals_and_dates_read_as_text_or_numbers() {
    let ctx = engine();
    let file = ctx.read(peers().join("duckdb.parquet")).select(["price", "price", "day", "day"]);
    let first = file.parquet::<(String, f64, Option<String>, Option<i32>)>().take(1).unwrap();
    assert_eq!(first, [("12.50".into(), 12.5, Some("2024-02-29".into()), Some(19_782))]);
}

#[test]
fn instants_as_numbers_are_microseconds_and_nested_names_match_loosely() {
    #[derive(Deserialize)]
    #[serde(rename_all = "UPPERCASE")]
    struct Loud {
        city: Option<String>,
    }
    let ctx = engine();
    let expected = events(&ctx).first().unwrap().unwrap();
    for name in ["duckdb.parquet", "polars.parquet", "spark.parquet"] {
        let file = ctx.read(peers().join(name)).select(["instant", "place"]);
        let read = file.parquet::<(Option<i64>, Option<Loud>)>();
        let first = read.map(|(instant, place)| (instant, place.and_then(|it| it.city))).first();
        let instant = expected.instant.unwrap().timestamp_micros();
        let city = expected.place.clone().unwrap().city;
        assert_eq!(first.unwrap(), Some((Some(instant), Some(city))), "{name}");
    }
}

#[test]
fn types_that_parquet_cannot_hold_are_refused() {
    #[derive(Default, Serialize, Deserialize)]
    struct Loose {
        extra: serde_json::Value,
    }
    #[derive(Default, Serialize, Deserialize)]
    struct Tree {
        children: Vec<Tree>,
    }
    #[derive(Default, Serialize, Deserialize)]
    struct OneWay {
        id: u8,
        #[serde(skip_deserializing)]
        derived: u8,
    }
    #[derive(Serialize, Deserialize)]
    enum Shape {
        Dot,
        Circle(f64),
    }
    let (ctx, scratch) = (engine(), Scratch::new());
    let (one, out) = (ctx.range(0..1), scratch.path("out"));
    assert_fails(one.map(|_| Loose::default()).save_as_parquet(&out), &["`row.extra`"]);
    assert_fails(one.map(|_| Tree::default()).save_as_parquet(&out), &["recursive"]);
    assert_fails(one.map(|_| vec![OneWay::default()]).save_as_parquet(&out), &["`derived`"]);
    assert_fails(one.map(|_| Shape::Circle(1.0)).save_as_parquet(&out), &["enum without data"]);
    let instants = one.map(|_| DateTime::from_timestamp_nanos(1));
    assert_fails(instants.save_as_parquet(&out), &["1970-01-01T00:00:00.000000001Z", "round it"]);
}

#[test]
fn a_damaged_file_never_fails_without_its_name() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let whole = fs::read(peers().join("spark.parquet")).unwrap();
    let mut failures = 0;
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        let rows = ctx.read(scratch.file("a.parquet", damaged)).partitions(1).parquet::<Event>();
        if let Err(error) = rows.count() {
            assert!(error.to_string().contains("a.parquet"), "byte {at}: {error}");
            failures += 1;
        }
    }
    assert!(failures > 0);
}
