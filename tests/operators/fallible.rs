use std::error::Error as _;
use std::num::TryFromIntError;

use rdd_engine::prelude::*;
use rdd_engine::{BoxError, Error, Result};

use crate::support::{MODES, Mode, engine_in};

fn as_byte(n: u64) -> Result<u64, BoxError> {
    Ok(u8::try_from(n)?.into())
}

/// Only partition 1 has a number above 255.
fn failures(ctx: &Context) -> [(&str, Result<()>); 7] {
    let rdd = ctx.range_in(2, 0..300);
    let whole = |rows: rdd_engine::Rows<u64>| rows.map(as_byte).collect::<Result<Vec<_>, _>>();
    let failing = rdd.try_map(as_byte);
    [
        ("try_map", failing.for_each(drop)),
        ("try_map", failing.map_partitions(|rows| [rows.count()]).for_each(drop)),
        ("try_map", failing.distinct().for_each(drop)),
        ("try_flat_map", rdd.try_flat_map(|n| Ok([as_byte(n)?])).for_each(drop)),
        ("try_map_partitions", rdd.try_map_partitions(whole).for_each(drop)),
        ("try_for_each", rdd.try_for_each(|n| as_byte(n).map(drop))),
        ("map_init", rdd.filter(|n| *n > 200).map_init(|| as_byte(256), |_, n| n).for_each(drop)),
    ]
}

#[test]
fn a_closures_error_is_the_source_of_the_actions() {
    for mode in MODES {
        let ctx = engine_in(mode);
        for (operator, result) in failures(&ctx) {
            let error = result.unwrap_err();
            assert!(matches!(error, Error::Failed { partition: Some(1), .. }), "{error}");
            let (message, source) = (error.to_string(), error.source().unwrap());
            assert!(message.starts_with(operator) && message.contains("fallible.rs"), "{error}");
            assert_eq!(source.to_string(), as_byte(256).unwrap_err().to_string());
            // From another process, only the message arrives.
            assert_eq!(source.is::<TryFromIntError>(), mode != Mode::Bytes);
        }
    }
}

#[test]
fn an_error_is_the_local_iterators_last_item() {
    for mode in MODES {
        let ctx = engine_in(mode);
        let mut items =
            Vec::from_iter(ctx.range_in(4, 0..600).try_map(as_byte).to_local_iterator());
        assert!(items.pop().unwrap().is_err());
        assert!((150..=256).contains(&items.len()));
        assert!(items.into_iter().zip(0..).all(|(item, n)| item.unwrap() == n));
    }
}
