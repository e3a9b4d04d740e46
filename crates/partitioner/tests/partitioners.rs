//! Placement, equality and the default rule.

use std::cmp::Reverse;

use rdd_partitioner::Direction::{Ascending, Descending};
use rdd_partitioner::*;

#[test]
fn hash_partitioners_are_equal_when_their_counts_are() {
    assert_eq!(AnyPartitioner::hash(3), AnyPartitioner::new::<String>(HashPartitioner::new(3)));
    assert_ne!(AnyPartitioner::hash(3), AnyPartitioner::hash(1));
}

#[test]
fn hashing_spreads_patterned_keys_evenly() {
    for stride in [1u64, 16, 1000, 1 << 32] {
        let mut counts = [0; 16];
        (0..16_000).for_each(|i| counts[HashPartitioner::new(16).partition(&(i * stride))] += 1);
        assert!(counts.iter().all(|count| (850..1150).contains(count)), "{stride}: {counts:?}");
    }
}

#[test]
fn a_multiple_of_the_count_refines_hash_partitions() {
    for key in 0..10_000u32 {
        let fine = HashPartitioner::new(7 * 37).partition(&key);
        assert_eq!(fine / 37, HashPartitioner::new(7).partition(&key));
    }
}

#[test]
fn range_partitioners_differ_by_bounds_direction_and_ordering() {
    let range = |bounds, direction| AnyPartitioner::new(RangePartitioner::new(bounds, direction));
    let reversed = RangePartitioner::new(vec![Reverse(1), Reverse(5)], Ascending);
    let base = range(vec![1, 5], Ascending);
    assert_eq!(base, range(vec![5, 1, 5], Ascending));
    assert_ne!(base, range(vec![1, 6], Ascending));
    assert_ne!(base, range(vec![1, 5], Descending));
    assert_ne!(base, reversed);
    assert_ne!(base, HashPartitioner::new(3));
}

#[test]
fn a_bound_belongs_to_the_range_below_it() {
    let place = |direction| {
        let ranges = RangePartitioner::new(vec![10, 20], direction);
        [9, 10, 11, 20, 21].map(|key| ranges.partition(&key))
    };
    assert_eq!(place(Ascending), [0, 0, 1, 1, 2]);
    assert_eq!(place(Descending), [2, 2, 1, 1, 0]);
}

#[test]
fn bounds_follow_the_weights() {
    let bounds = |sample, n| RangePartitioner::from_sample(sample, n, Ascending).bounds().to_vec();
    assert_eq!(bounds(vec![(4, 1.0), (3, 1.0), (2, 1.0), (1, 1.0)], 2), [2]);
    assert_eq!(bounds(vec![(4, 1.0), (3, 1.0), (2, 1.0), (1, 9.0)], 2), [1]);
    assert_eq!(bounds(vec![(7, 1.0); 10], 5), [7]);
    assert_eq!(bounds(vec![], 5), [0; 0]);
}

#[test]
fn the_key_type_is_checked_when_it_is_restored() {
    let ranges = AnyPartitioner::new(RangePartitioner::new(vec![1u8], Ascending));
    assert_eq!(ranges.for_key::<u8>().map(|p| p.partition(&2)), Some(1));
    assert!(ranges.for_key::<u16>().is_none());
    assert!(AnyPartitioner::hash(2).for_key::<String>().is_some());
}

#[test]
fn the_default_rule_reuses_a_partitioner_that_is_large_enough() {
    let ranges = AnyPartitioner::new(RangePartitioner::new(vec![1, 2], Ascending));
    let beside = |partitions, parallelism| {
        let inputs =
            [(3, Some(ranges.clone())), (3, Some(AnyPartitioner::hash(3))), (partitions, None)];
        default_partitioner(&inputs, parallelism)
    };
    assert_eq!(beside(29, None), ranges);
    assert_eq!(beside(30, None), HashPartitioner::new(30));
    assert_eq!(beside(31, Some(3)), ranges);
    assert_eq!(beside(31, Some(4)), HashPartitioner::new(4));
    assert_eq!(default_partitioner(&[(5, None), (8, None)], None), HashPartitioner::new(8));
}
