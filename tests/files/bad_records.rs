use rdd_engine::io::{BadRecords, Position};
use rdd_engine::prelude::*;

use crate::scratch::{Sale, Scratch, assert_fails, sale};
use crate::support::{Mode, engine, engine_in, in_every_mode};

const DIRTY: &[u8] = b"city,amount\na,1\nb,x\n\xFF,3\n\"d\"d,4\ne\nf,6\n";

fn positions(bad: &BadRecords) -> Vec<Position> {
    bad.records().unwrap().iter().map(|record| record.position).collect()
}

#[test]
fn skipped_records_are_listed_once_with_file_and_position() {
    in_every_mode(|ctx| {
        let (scratch, bad) = (Scratch::new(), BadRecords::skip_up_to(ctx, 4));
        let path = scratch.file("a.csv", DIRTY);
        for partitions in [1, 3, 40] {
            let sales = ctx.read(&path).partitions(partitions).bad_records(&bad).csv::<Sale>();
            assert_eq!(sales.collect().unwrap(), [sale("a", 1), sale("f", 6)]);
        }
        assert_eq!(positions(&bad), [16, 20, 24, 31].map(Position::Byte));
        assert!(bad.records().unwrap().iter().all(|record| record.path == path));
    });
}

#[test]
fn the_limit_holds_for_all_partitions_together() {
    let scratch = Scratch::new();
    let path = scratch.file("a.csv", DIRTY);
    for mode in [Mode::Memory, Mode::Bytes] {
        let ctx = engine_in(mode);
        let bad = BadRecords::skip_up_to(&ctx, 3);
        let count = ctx.read(&path).partitions(40).bad_records(&bad).csv::<Sale>().count();
        let cause = ["a.csv", "more bad records than the 3 allowed"];
        match count {
            Ok(_) if mode == Mode::Bytes => assert_fails(bad.records(), &cause),
            count => assert_fails(count, &cause),
        }
    }
}

#[test]
fn invalid_text_is_skipped_or_replaced_and_counted() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let path = scratch.file("a.csv", b"a,1\r\nb\xFF,2\r\nc,3");
    let skipped = BadRecords::skip_up_to(&ctx, 1);
    assert_eq!(ctx.read(&path).bad_records(&skipped).text().collect().unwrap(), ["a,1", "c,3"]);
    let replaced = BadRecords::skip_up_to(&ctx, 1).replacing_invalid_text();
    let file = ctx.read(&path).bad_records(&replaced);
    assert_eq!(file.clone().text().collect().unwrap(), ["a,1", "b\u{fffd},2", "c,3"]);
    assert_eq!(file.header(false).csv::<Sale>().collect().unwrap()[1], sale("b\u{fffd}", 2));
    assert_eq!([positions(&skipped), positions(&replaced)], [[Position::Byte(6)]; 2]);
}

#[test]
fn a_fault_of_the_whole_file_is_never_skipped() {
    let (ctx, scratch) = (engine(), Scratch::new());
    let cases: [(&[u8], &str); 4] = [
        (b"city,amount\n\"a,1\nb,2\n\"c\",3\n", "never closed"),
        (b"city,total\na,1\n", "no column `amount`"),
        (b"city,amount\n\"a,1\nb,2\n", "never closed"),
        (b"city,amount,\xFF\na,1,\n", "header is a bad record"),
    ];
    for (content, cause) in cases {
        let file = ctx.read(scratch.file("a.csv", content));
        assert_fails(
            file.bad_records(&BadRecords::skip_up_to(&ctx, 9)).csv::<Sale>().count(),
            &[cause],
        );
    }
}
