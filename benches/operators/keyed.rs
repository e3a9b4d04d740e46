//! Operators that shuffle.

use std::cmp::Reverse;

use hashbrown::HashMap;
use rayon::prelude::*;
use rdd_engine::prelude::*;

use crate::digest::{of_all, of_parallel, of_rdd};
use crate::input::{BenchKey, Input};
use crate::plain;
use crate::suite::Cases;

pub fn main<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add("reduce_by_key", |i| of_rdd(i.facts.rdd.reduce_by_key(|a, b| a + b)), sums);
    cases.add("group_by_key", |i| of_rdd(i.facts.rdd.group_by_key()), groups);
    cases.add("join", |i| of_rdd(i.facts.rdd.join(&i.dimension.rdd)), inner_join);
    cases.add("sort_by_key", |i| of_rdd(i.facts.rdd.sort_by_key()), sort);
}

pub fn others<K: BenchKey>(cases: &mut Cases<K>) {
    combines(cases);
    groupings(cases);
    joins(cases);
    sets(cases);
    placements(cases);
}

fn combines<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add("fold_by_key", |i| of_rdd(i.facts.rdd.fold_by_key(0, |a, b| a + b)), sums);
    cases.add(
        "aggregate_by_key",
        |i| of_rdd(i.facts.rdd.aggregate_by_key(0, |a, b| a + b, |a, b| a + b)),
        sums,
    );
    cases.add(
        "combine_by_key",
        |i| of_rdd(i.facts.rdd.combine_by_key(|first| first, |a, b| a + b, |a, b| a + b)),
        sums,
    );
    cases.add(
        "reduce_by_key_locally",
        |i| i.facts.rdd.reduce_by_key_locally(|a, b| a + b).map(of_all),
        sums,
    );
    let counts = |i: &Input<K>| of_all(plain::sums(i.facts.rows().map(|(key, _)| (key, 1))));
    cases.add("count_by_key", |i| i.facts.rdd.count_by_key().map(of_all), counts);
    cases.add("count_by_value", |i| i.facts.rdd.keys().count_by_value().map(of_all), counts);
    cases.add(
        "top_by_key",
        |i| of_rdd(i.facts.rdd.top_by_key(3)),
        |i| {
            let keep = |top: &mut Vec<u64>, value| {
                top.insert(top.partition_point(|&kept| kept >= value), value);
                top.truncate(3);
            };
            let merge = |top: &mut _, more: Vec<u64>| more.into_iter().for_each(|v| keep(top, v));
            of_parallel(plain::combine(i.facts.rows(), keep, merge))
        },
    );
    cases.add(
        "count_approx_distinct_by_key",
        |i| i.facts.rdd.count_approx_distinct_by_key(0.2).count(),
        |i| {
            let count = |(_, mut values): (K, Vec<u64>)| {
                values.sort_unstable();
                std::hint::black_box(values.chunk_by(u64::eq).count())
            };
            plain::groups(i.facts.rows()).into_par_iter().map(count).count() as u64
        },
    );
}

fn groupings<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "group_by",
        |i| of_rdd(i.facts.rdd.group_by(|row| row.1)),
        |i| of_parallel(plain::groups(i.facts.rows().map(|row| (row.1, row)))),
    );
    cases.add(
        "map_groups",
        |i| of_rdd(i.facts.rdd.map_groups(|_, values| values.sum::<u64>())),
        groups,
    );
    cases.add(
        "map_groups_sorted_by",
        |i| of_rdd(i.facts.rdd.map_groups_sorted_by(u64::cmp, |_, values| values.last())),
        |i| {
            of_parallel(plain::groups(i.facts.rows()).into_par_iter().map(|(key, mut values)| {
                values.sort();
                (key, values.pop())
            }))
        },
    );
    cases.add(
        "cogroup",
        |i| of_rdd(i.facts.rdd.cogroup(&i.dimension.rdd)),
        |i| {
            let (left, right) = (plain::groups(i.facts.rows()), plain::groups(i.dimension.rows()));
            let only_right = right.par_iter().filter(|(key, _)| !left.contains_key(*key));
            of_parallel(only_right)
                + of_parallel(left.par_iter().map(|(key, values)| (key, (values, right.get(key)))))
        },
    );
}

fn joins<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "left_outer_join",
        |i| of_rdd(i.facts.rdd.left_outer_join(&i.dimension.rdd)),
        left_join,
    );
    cases.add(
        "right_outer_join",
        |i| of_rdd(i.dimension.rdd.right_outer_join(&i.facts.rdd)),
        left_join,
    );
    cases.add(
        "full_outer_join",
        |i| of_rdd(i.facts.rdd.full_outer_join(&i.dimension.rdd)),
        |i| {
            let seen = plain::set(i.facts.rows().map(|(key, _)| key));
            left_join(i) + of_parallel(i.dimension.rows().filter(|row| !seen.contains_key(&row.0)))
        },
    );
    cases.add(
        "broadcast_join",
        |i| of_rdd(i.facts.rdd.broadcast_join(&i.dimension.rdd)),
        inner_join,
    );
    cases.add(
        "broadcast_left_outer_join",
        |i| of_rdd(i.facts.rdd.broadcast_left_outer_join(&i.dimension.rdd)),
        left_join,
    );
    cases.add("semi_join", |i| of_rdd(i.facts.rdd.semi_join(&i.dimension.rdd)), |i| known(i, true));
    cases.add(
        "subtract_by_key",
        |i| of_rdd(i.facts.rdd.subtract_by_key(&i.dimension.rdd)),
        |i| known(i, false),
    );
}

fn sets<K: BenchKey>(cases: &mut Cases<K>) {
    cases.add(
        "distinct",
        |i| of_rdd(i.facts.rdd.distinct()),
        |i| of_parallel(plain::set(i.facts.rows()).into_par_iter().map(|(row, ())| row)),
    );
    cases.add(
        "intersection",
        |i| of_rdd(i.facts.rdd.intersection(&i.dimension.rdd)),
        |i| {
            let wanted = plain::set(i.dimension.rows());
            let found = i.facts.rows().filter(|row| wanted.contains_key(row));
            of_all(found.collect::<hashbrown::HashSet<_>>())
        },
    );
    cases.add(
        "subtract",
        |i| of_rdd(i.facts.rdd.subtract(&i.dimension.rdd)),
        |i| {
            let unwanted = plain::set(i.dimension.rows());
            of_parallel(i.facts.rows().filter(|row| !unwanted.contains_key(row)))
        },
    );
}

fn placements<K: BenchKey>(cases: &mut Cases<K>) {
    fn placed<K: BenchKey>(i: &Input<K>) -> u64 {
        plain::partition(i.facts.rows()).into_par_iter().map(of_all).sum()
    }
    fn by<K>(i: &Input<K>) -> HashPartitioner {
        HashPartitioner::new(i.facts.rdd.num_partitions())
    }
    cases.add("repartition", |i| of_rdd(i.facts.rdd.repartition(by(i).num_partitions())), placed);
    cases.add("partition_by", |i| of_rdd(i.facts.rdd.partition_by(by(i))), placed);
    cases.add(
        "repartition_and_sort_within_partitions",
        |i| of_rdd(i.facts.rdd.repartition_and_sort_within_partitions(by(i))),
        |i| {
            let sort = |mut part: Vec<(K, u64)>| {
                part.sort_by(|a, b| a.0.cmp(&b.0));
                of_all(part)
            };
            plain::partition(i.facts.rows()).into_par_iter().map(sort).sum()
        },
    );
    cases.add("sort_by_key_descending", |i| of_rdd(i.facts.rdd.sort_by_key_descending()), sort);
    cases.add(
        "sort_by",
        |i| of_rdd(i.facts.rdd.sort_by(|row| Reverse(row.1))),
        |i| {
            let mut rows: Vec<_> = i.facts.rows().collect();
            rows.par_sort_by_key(|row| Reverse(row.1));
            of_parallel(rows)
        },
    );
}

fn sums<K: BenchKey>(i: &Input<K>) -> u64 {
    of_parallel(plain::sums(i.facts.rows()))
}

fn groups<K: BenchKey>(i: &Input<K>) -> u64 {
    of_parallel(plain::groups(i.facts.rows()))
}

fn sort<K: BenchKey>(i: &Input<K>) -> u64 {
    let mut rows: Vec<_> = i.facts.rows().collect();
    rows.par_sort_by(|a, b| a.0.cmp(&b.0));
    of_parallel(rows)
}

/// Unlike the engine, this counts on the dimension's keys being distinct.
fn table<K: BenchKey>(i: &Input<K>) -> HashMap<K, u64> {
    i.dimension.vec.iter().cloned().collect()
}

fn inner_join<K: BenchKey>(i: &Input<K>) -> u64 {
    let table = table(i);
    of_parallel(i.facts.rows().filter_map(|(key, v)| table.get(&key).map(|&w| (key, (v, w)))))
}

fn left_join<K: BenchKey>(i: &Input<K>) -> u64 {
    let table = table(i);
    of_parallel(i.facts.rows().map(|(key, v)| ((v, table.get(&key).copied()), key)))
}

fn known<K: BenchKey>(i: &Input<K>, is_known: bool) -> u64 {
    let table = table(i);
    of_parallel(i.facts.rows().filter(|(key, _)| table.contains_key(key) == is_known))
}
