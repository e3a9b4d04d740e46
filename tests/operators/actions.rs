use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use rdd_engine::{Codec, Result};

use crate::cases::{Input, for_each_case};
use crate::model::{IDENTITY, Row, assert_same, compose, compose_all};
use crate::support::{Mode, Setup, engine, in_every_mode, sorted};

#[test]
fn rows_come_back_in_order() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        assert_eq!(rdd.count()?, rows.len() as u64);
        assert_eq!(rdd.is_empty()?, rows.is_empty());
        assert_eq!(rdd.first()?, rows.first().copied());
        for count in [0, case.rng.usize(..=rows.len()), usize::MAX] {
            assert_same(&rdd.take(count)?, &rows[..count.min(rows.len())]);
        }
        assert_same(&rdd.to_local_iterator().collect::<Result<Vec<_>>>()?, &rows);
        Ok(())
    });
}

#[test]
fn reductions_meet_rows_in_order() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let (values, all) = (rdd.values(), compose_all(rows.iter().map(|row| row.1)));
        let if_any = rows.first().map(|_| all);
        assert_eq!(values.reduce(compose)?, if_any);
        assert_eq!(values.tree_reduce(compose)?, if_any);
        assert_eq!(values.fold(IDENTITY, compose)?, all);
        assert_eq!(rdd.aggregate(IDENTITY, |all, row| compose(all, row.1), compose)?, all);
        assert_eq!(values.tree_aggregate(IDENTITY, compose, compose)?, all);
        Ok(())
    });
}

#[test]
fn trees_of_any_depth_keep_the_order() {
    let line = |n: u64| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) | IDENTITY;
    in_every_mode(|ctx| {
        for (partitions, rows, depth) in [(7, 100, 2), (40, 9, 3), (33, 500, 9), (20, 50, 1)] {
            let values = ctx.range_in(partitions, 0..rows).map(line);
            let all = compose_all((0..rows).map(line));
            assert_eq!(values.tree_reduce_to_depth(depth, compose).unwrap(), Some(all));
            let folded = values.tree_aggregate_to_depth(depth, IDENTITY, compose, compose);
            assert_eq!(folded.unwrap(), all);
        }
    });
}

#[test]
fn of_equal_rows_the_earlier_comes_first() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let (mut ascending, mut descending) = (rows.clone(), rows.clone());
        ascending.sort_by_key(|row| row.0 % 5);
        descending.sort_by_key(|row| Reverse(row.0 % 5));
        assert_eq!(rdd.min_by_key(|row| row.0 % 5)?, ascending.first().copied());
        assert_eq!(rdd.max_by_key(|row| row.0 % 5)?, descending.first().copied());
        let compare = |a: &Row, b: &Row| (a.0 % 5).cmp(&(b.0 % 5));
        for count in [0, case.rng.usize(1..40)] {
            let kept = count.min(rows.len());
            assert_same(&rdd.take_ordered_by(count, compare)?, &ascending[..kept]);
            assert_same(&rdd.top_by(count, compare)?, &descending[..kept]);
        }
        Ok(())
    });
}

#[test]
fn extremes_match_a_sort() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let rows = sorted(rows);
        assert_eq!((rdd.min()?, rdd.max()?), (rows.first().copied(), rows.last().copied()));
        assert_same(&rdd.take_ordered(usize::MAX)?, &rows);
        assert_eq!(rdd.top(3)?, Vec::from_iter(rows.into_iter().rev().take(3)));
        Ok(())
    });
}

#[test]
fn visiting_actions_run_every_row() {
    for_each_case(|case| {
        let (Input { rdd, rows, .. }, seen) = (case.input(), case.ctx.accumulator(0u64));
        let counted = rdd.with(seen.clone(), |rdd, seen| rdd.inspect(move |_| seen.add(1)));
        counted.for_each(drop)?;
        counted.try_for_each(|_| Ok(()))?;
        counted.for_each_partition(|rows| rows.for_each(drop))?;
        assert_eq!(seen.value(), 3 * rows.len() as u64);
        Ok(())
    });
}

#[test]
fn for_each_partition_visits_empty_partitions_too() -> Result<()> {
    let (ctx, seen) = (engine(), Arc::new(Mutex::new(Vec::new())));
    let visited = seen.clone();
    ctx.range_in(3, 0..2)
        .for_each_partition(move |rows| visited.lock().unwrap().push(Vec::from_iter(rows)))?;
    assert_eq!(sorted(seen.lock().unwrap().clone()), [vec![], vec![0], vec![1]]);
    Ok(())
}

#[test]
fn optional_rows_are_reduced_under_any_codec() -> Result<()> {
    let ctx = Setup { mode: Mode::Bytes, codec: Codec::SelfDescribing, ..Setup::default() }.start();
    assert_eq!(ctx.parallelize([Some(1u64), None]).min()?, Some(None));
    Ok(())
}
