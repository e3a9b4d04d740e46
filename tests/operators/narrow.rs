use rdd_engine::StorageLevel;

use crate::cases::{Input, for_each_case};
use crate::model::{assert_rows, assert_rows_in_any_order, compose_all};

#[test]
fn sources_give_their_rows_in_even_slices() {
    for_each_case(|case| {
        let (partitions, rows) = (case.partitions(), case.input().rows);
        let edge = |at| rows.len() * at / partitions;
        let slices = (0..partitions).map(|at| rows[edge(at)..edge(at + 1)].to_vec());
        assert_rows(&case.ctx.parallelize_in(partitions, rows.clone()).glom(), slices)?;

        let (start, end) = (case.rng.u64(..50), case.rng.u64(..3000));
        assert_rows(&case.ctx.range_in(partitions, start..end), start..end)?;
        let (start, end, step) = (case.rng.i64(-50..50), case.rng.i64(-50..50), case.rng.i64(1..9));
        let up = (start..end).step_by(step as usize);
        assert_rows(&case.ctx.range_step_in(partitions, start, end, step), up)?;
        let down = (end + 1..=start).rev().step_by(step as usize);
        assert_rows(&case.ctx.range_step(start, end, -step), down)?;
        let widest = case.ctx.range_step(i64::MIN, i64::MAX, i64::MAX);
        assert_rows(&widest, [i64::MIN, -1, i64::MAX - 1])
    });
}

#[test]
fn row_operators_match_iterators() {
    for_each_case(|case| {
        let Input { rdd, rows, .. } = case.input();
        let rows = || rows.iter().copied();
        let halve = |(key, value)| (key % 2 == 0).then_some((key / 2, value));
        assert_rows(&rdd.filter_map(halve), rows().filter_map(halve))?;
        assert_rows(&rdd.filter(|row| row.0 > 3), rows().filter(|row| row.0 > 3))?;
        assert_rows(&rdd.flat_map_values(|v| [v, v]), rows().flat_map(|row| [row, row]))?;
        assert_rows(&rdd.inspect(|_| ()), rows())?;
        assert_rows(&rdd.keys(), rows().map(|row| row.0))?;
        assert_rows(&rdd.values().key_by(|v| v % 5), rows().map(|(_, v)| (v % 5, v)))?;
        assert_rows(&rdd.try_map(|(k, v)| Ok((v, k))), rows().map(|(k, v)| (v, k)))?;
        assert_rows(&rdd.map_init(|| Ok(3), |n, (k, _)| k + *n), rows().map(|(k, _)| k + 3))?;
        let counted = || rows().flat_map(|(key, _)| 0..key % 3);
        assert_rows(&rdd.flat_map_into(|(key, _), out| out.extend(0..key % 3)), counted())?;
        assert_rows(&rdd.try_flat_map(|(key, _)| Ok(0..key % 3)), counted())
    });
}

#[test]
fn partition_operators_see_each_partition_whole() {
    for_each_case(|case| {
        let Input { rdd, parts, rows } = case.input();
        assert_rows(&rdd.glom(), parts.clone())?;
        let digests = || parts.iter().map(|part| compose_all(part.iter().map(|row| row.1)));
        let values = rdd.values();
        assert_rows(&values.try_map_partitions(|rows| Ok([compose_all(rows)])), digests())?;
        let numbered =
            values.map_partitions_with_index(|at, rows| [(at as u64, compose_all(rows))]);
        assert_rows(&numbered, (0..).zip(digests()))?;
        let placed = rdd
            .map_partitions_with_index_keeping_keys(|at, rows| rows.map(move |r| (r.0, at as u64)));
        let places = (0..).zip(&parts).flat_map(|(at, part)| part.iter().map(move |r| (r.0, at)));
        assert_rows(&placed, places)?;
        assert_rows(&rdd.coalesce(case.partitions()), rows)
    });
}

#[test]
fn zips_pair_rows_by_position() {
    for_each_case(|case| {
        let Input { rdd, parts, rows } = case.input();
        let (keys, values) = (rdd.keys(), rdd.values());
        assert_rows(&keys.zip(&values), rows.clone())?;
        assert_rows(&keys.zip_partitions(&values, |a, b| a.zip(b)), rows.clone())?;
        let kept = rdd.zip_partitions_keeping_keys(&keys, |a, b| b.zip(a.map(|row| row.1)));
        assert_rows(&kept, rows.clone())?;
        assert_rows(&values.zip_with_index(), rows.iter().map(|row| row.1).zip(0..))?;
        let ids = (0..).zip(&parts).flat_map(|(first, part)| {
            part.iter().map(|row| row.1).zip((first..).step_by(parts.len()))
        });
        assert_rows(&values.zip_with_unique_id(), ids)
    });
}

#[test]
fn three_and_four_partitions_zip_in_argument_order() {
    for_each_case(|case| {
        let Input { rdd, parts, .. } = case.small_input();
        let (keys, values) = (rdd.keys(), rdd.values());
        let (ones, twos) = (rdd.map(|_| 1), rdd.map(|_| 2));
        let chained = |marks: &'static [u64]| {
            parts.iter().flat_map(move |part| {
                let (keys, values): (Vec<u64>, Vec<u64>) = part.iter().copied().unzip();
                let marks = marks.iter().flat_map(|&mark| vec![mark; part.len()]);
                keys.into_iter().chain(values).chain(marks)
            })
        };
        let three = keys.zip_partitions3(&values, &ones, |a, b, c| a.chain(b).chain(c));
        assert_rows(&three, chained(&[1]))?;
        let four =
            keys.zip_partitions4(&values, &ones, &twos, |a, b, c, d| a.chain(b).chain(c).chain(d));
        assert_rows(&four, chained(&[1, 2]))
    });
}

#[test]
fn union_has_the_rows_of_all() {
    for_each_case(|case| {
        let inputs = [case.input(), case.small_input(), case.small_input()];
        let union = case.ctx.union(inputs.iter().map(|input| &input.rdd));
        if union.partitioner().is_none() {
            assert_rows(&union.glom(), inputs.iter().flat_map(|input| input.parts.clone()))?;
        }
        assert_rows_in_any_order(&union, inputs.iter().flat_map(|input| input.rows.clone()))?;
        assert_rows(&case.ctx.union(&[]), [0u64; 0])
    });
}

#[test]
fn cartesian_has_every_pair() {
    for_each_case(|case| {
        let Input { rdd, rows, parts } = case.input();
        let (partitions, count) = (case.partitions(), case.rng.u64(..3));
        let (values, numbers) = (rdd.values(), case.ctx.range_in(partitions, 0..count));
        let pairs = || rows.iter().flat_map(|row| (0..count).map(|number| (row.1, number)));
        assert_eq!(values.cartesian(&numbers).num_partitions(), parts.len() * partitions);
        assert_rows_in_any_order(&values.cartesian(&numbers), pairs())?;
        assert_rows_in_any_order(&numbers.cartesian(&values), pairs().map(|(a, b)| (b, a)))
    });
}

#[test]
fn kept_rows_are_the_same_rows() {
    for_each_case(|case| {
        let Input { rdd, parts, .. } = case.input();
        assert_rows(&rdd.cache().glom(), parts.clone())?;
        assert_rows(&rdd.persist(StorageLevel::Disk).glom(), parts.clone())?;
        assert_rows(&rdd.unpersist().checkpoint()?.glom(), parts)
    });
}
