//! Which operators keep the partitioner, and which shuffle.

use rdd_engine::prelude::*;
use rdd_engine::{AnyPartitioner, AnyRdd};

use crate::model::{Row, compose};
use crate::support::engine;

/// Each RDD with the text that made it.
macro_rules! named {
    ($($rdd:expr),* $(,)?) => { [$((stringify!($rdd), AnyRdd::clone(&$rdd))),*] };
}

/// Whether there is a shuffle on the way back to `input`.
fn shuffles(rdd: &AnyRdd, input: &AnyRdd) -> bool {
    let is_wide = |edge: &Dependency| edge.is_shuffle() || shuffles(edge.parent(), input);
    rdd.id() != input.id() && rdd.dependencies().iter().any(is_wide)
}

fn placed(ctx: &Context) -> Rdd<Row> {
    ctx.range_in(2, 0..50).key_by(|n| n % 10).partition_by(3)
}

#[test]
fn operators_that_cannot_change_keys_keep_it_and_do_not_shuffle() {
    let ctx = engine();
    let (rdd, fractions) = (placed(&ctx), (0..10).map(|key| (key, 0.5)));
    for (name, result) in named![
        rdd.filter(|_| true),
        rdd.inspect(|_| ()),
        rdd.map_values(|v| v),
        rdd.flat_map_values(|v| [v]),
        rdd.map_partitions_keeping_keys(|rows| rows),
        rdd.map_partitions_with_index_keeping_keys(|_, rows| rows),
        rdd.zip_partitions_keeping_keys(&rdd, |rows, _| rows),
        rdd.with(1, |rdd, n| rdd.map_values(move |v| v + n)),
        rdd.sample(false, 0.5, 1),
        rdd.random_split(&[1.0], 1)[0],
        rdd.sample_by_key(false, fractions.clone(), 1),
        rdd.sample_by_key_exact(false, fractions.clone(), 1),
        rdd.filter_by_range(1, 2),
        rdd.union(&rdd),
        rdd.distinct(),
        rdd.partition_by(3),
        rdd.repartition_and_sort_within_partitions(3),
        rdd.reduce_by_key(compose),
        rdd.fold_by_key(0, compose),
        rdd.aggregate_by_key(0, compose, compose),
        rdd.combine_by_key(|v| v, compose, compose),
        rdd.top_by_key(1),
        rdd.count_approx_distinct_by_key(0.1),
        rdd.group_by_key(),
        rdd.map_groups(|_, _| 0),
        rdd.map_groups_sorted_by(Ord::cmp, |_, _| 0),
        rdd.cogroup(&rdd),
        rdd.cogroup3(&rdd, &rdd),
        rdd.cogroup4(&rdd, &rdd, &rdd),
        rdd.join(&rdd),
        rdd.left_outer_join(&rdd),
        rdd.right_outer_join(&rdd),
        rdd.full_outer_join(&rdd),
        rdd.semi_join(&rdd),
        rdd.subtract_by_key(&rdd),
        rdd.broadcast_join(&rdd),
        rdd.broadcast_left_outer_join(&rdd),
        rdd.filter(|_| true).checkpoint().unwrap(),
    ] {
        assert_eq!(result.partitioner(), rdd.partitioner(), "{name}");
        assert!(!shuffles(&result, &rdd), "{name}");
    }
}

#[test]
fn narrow_operators_that_may_change_or_move_keys_drop_it() {
    let ctx = engine();
    let rdd = placed(&ctx);
    for (name, result) in named![
        rdd.map(|row| row),
        rdd.filter_map(Some),
        rdd.flat_map(|row| [row]),
        rdd.flat_map_into(|row, out| out.push(row)),
        rdd.map_init(|| Ok(()), |(), row| row),
        rdd.try_map(Ok),
        rdd.try_flat_map(|row| Ok([row])),
        rdd.map_partitions(|rows| rows),
        rdd.map_partitions_with_index(|_, rows| rows),
        rdd.try_map_partitions(Ok),
        rdd.with(1, |rdd, n| rdd.map(move |(k, v)| (k + n, v))),
        rdd.key_by(|row| row.0),
        rdd.keys(),
        rdd.values(),
        rdd.glom(),
        rdd.keys().pipe(["cat"]),
        rdd.zip(&rdd),
        rdd.zip_partitions(&rdd, |rows, _| rows),
        rdd.zip_partitions3(&rdd, &rdd, |rows, _, _| rows),
        rdd.zip_partitions4(&rdd, &rdd, &rdd, |rows, _, _, _| rows),
        rdd.zip_with_index(),
        rdd.zip_with_unique_id(),
        rdd.cartesian(&rdd),
        rdd.coalesce(3),
        rdd.union(&rdd.map(|row| row)),
    ] {
        assert_eq!(result.partitioner(), None, "{name}");
        assert!(!shuffles(&result, &rdd), "{name}");
    }
}

#[test]
fn wide_operators_on_whole_rows_drop_it() {
    let ctx = engine();
    let rdd = placed(&ctx);
    let in_three =
        named![rdd.intersection(&rdd), rdd.subtract(&rdd), rdd.sort_by_descending(|row| row.1)];
    let in_four = named![
        rdd.repartition(4),
        rdd.distinct_in(4),
        rdd.intersection_in(4, &rdd),
        rdd.subtract_in(4, &rdd),
        rdd.sort_by_in(4, |row| row.1),
        rdd.sort_by_descending_in(4, |row| row.1),
    ];
    for (results, partitions) in [(&in_three[..], 3), (&in_four[..], 4)] {
        for (name, result) in results {
            assert_eq!(
                (result.partitioner(), result.num_partitions()),
                (None, partitions),
                "{name}"
            );
            assert!(shuffles(result, &rdd), "{name}");
        }
    }
}

#[test]
fn in_forms_shuffle_into_the_partitioner_they_are_given() {
    let ctx = engine();
    let rdd = placed(&ctx);
    let by = &AnyPartitioner::new(RangePartitioner::new(vec![2u64, 6], Direction::Descending));
    for (name, result) in named![
        rdd.partition_by(by),
        rdd.repartition_and_sort_within_partitions(by),
        rdd.reduce_by_key_in(by, compose),
        rdd.fold_by_key_in(by, 0, compose),
        rdd.aggregate_by_key_in(by, 0, compose, compose),
        rdd.combine_by_key_in(by, |v| v, compose, compose),
        rdd.top_by_key_in(by, 1),
        rdd.count_approx_distinct_by_key_in(by, 0.1),
        rdd.values().group_by_in(by, |v| *v),
        rdd.group_by_key_in(by),
        rdd.map_groups_in(by, |_, _| 0),
        rdd.map_groups_sorted_by_in(by, Ord::cmp, |_, _| 0),
        rdd.cogroup_in(by, &rdd),
        rdd.cogroup3_in(by, &rdd, &rdd),
        rdd.cogroup4_in(by, &rdd, &rdd, &rdd),
        rdd.join_in(by, &rdd),
        rdd.left_outer_join_in(by, &rdd),
        rdd.right_outer_join_in(by, &rdd),
        rdd.full_outer_join_in(by, &rdd),
        rdd.semi_join_in(by, &rdd),
        rdd.subtract_by_key_in(by, &rdd),
    ] {
        assert_eq!(result.partitioner().as_ref(), Some(by), "{name}");
        assert!(shuffles(&result, &rdd), "{name}");
    }
}

#[test]
fn group_by_does_not_reuse_ranges_of_another_key_type() {
    let ctx = engine();
    let by_parity = placed(&ctx).sort_by_key().group_by(|row| row.0 % 2 == 0);
    assert_eq!(by_parity.partitioner(), Some(AnyPartitioner::hash(3)));
    assert_eq!(by_parity.count().unwrap(), 2);
}
