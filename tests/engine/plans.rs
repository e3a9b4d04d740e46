//! Dependencies, and plans as text.

use rdd_engine::prelude::*;

use crate::support::{engine, sorted};

fn kinds<T>(rdd: &Rdd<T>) -> Vec<&'static str> {
    let kind = |dependency: &Dependency| match dependency {
        Dependency::Shuffle(_) => "shuffle",
        Dependency::Narrow(NarrowDependency::OneToOne { .. }) => "one-to-one",
        Dependency::Narrow(NarrowDependency::Range { .. }) => "range",
        Dependency::Narrow(NarrowDependency::Prune { .. }) => "prune",
        Dependency::Narrow(NarrowDependency::ManyToOne { .. }) => "many-to-one",
    };
    rdd.dependencies().iter().map(kind).collect()
}

/// For each dependency, the parent partitions of each partition.
fn parents<T>(rdd: &Rdd<T>) -> Vec<Vec<Vec<usize>>> {
    let list = |dependency: &Dependency| {
        let Dependency::Narrow(narrow) = dependency else { panic!("{dependency:?} is wide") };
        (0..rdd.num_partitions()).map(|child| narrow.parent_partitions(child).collect()).collect()
    };
    rdd.dependencies().iter().map(list).collect()
}

#[test]
fn a_by_key_operator_is_narrow_exactly_when_the_partitioner_is_equal() {
    let ctx = engine();
    let two = ctx.parallelize([(1, 2), (2, 3), (1, 3), (3, 3), (4, 3)]).repartition(2);
    assert_eq!((two.partitioner(), kinds(&two)), (None, vec!["one-to-one"]));
    assert!(two.dependencies()[0].parent().dependencies()[0].is_shuffle());
    let one = two.repartition(1);
    assert_eq!((one.partitioner(), kinds(&one)), (None, vec!["one-to-one"]));

    let grouped = one.group_by_key_in(1);
    assert_eq!(grouped.partitioner().unwrap(), HashPartitioner::new(1));
    assert_eq!(kinds(&grouped), ["shuffle"]);
    let again = grouped.group_by_key_in(1);
    assert_eq!(kinds(&again), ["one-to-one"]);
    let wider = again.group_by_key_in(2);
    assert_eq!(wider.partitioner().unwrap(), HashPartitioner::new(2));
    assert_eq!(kinds(&wider), ["shuffle"]);
    assert_eq!(sorted(wider.keys().collect().unwrap()), [1, 2, 3, 4]);

    assert_eq!(HashPartitioner::new(3), HashPartitioner::new(3));
    assert_ne!(HashPartitioner::new(3), HashPartitioner::new(1));
}

#[test]
fn the_debug_string_has_sparks_layout_and_the_users_lines() {
    let (ctx, line) = (engine(), line!());
    let numbers = ctx.parallelize_in(3, [1, 2, 3, 4, 5]);
    let pairs = numbers.map(|x| (x, 1));
    let counts = pairs.reduce_by_key(|a, b| a + b);
    assert_eq!(
        [kinds(&numbers), kinds(&pairs), kinds(&counts)],
        [vec![], vec!["one-to-one"], vec!["shuffle"]]
    );
    let [first, second, third] = [1, 2, 3].map(|later| format!("{}:{}", file!(), line + later));
    let expected = [
        format!("(3) ShuffledRDD[2] at reduce_by_key at {third} []"),
        format!(" +-(3) MapPartitionsRDD[1] at map at {second} []"),
        format!("    |  ParallelCollectionRDD[0] at parallelize at {first} []"),
    ];
    assert_eq!(counts.to_debug_string(), expected.join("\n"));
}

#[test]
fn the_debug_string_draws_branches_and_shows_shared_lineage_once() {
    let ctx = engine();
    let pairs = ctx.range_in(12, 0..5).key_by(|n| *n).set_name("pairs").cache();
    let text = pairs.join_in(2, &pairs).to_debug_string();
    let starts: Vec<&str> = text.lines().map(|line| line.split(" at ").next().unwrap()).collect();
    let expected = [
        "(2) CoGroupedRDD[2]",
        " +-(12) pairs MapPartitionsRDD[1]",
        " |  |   ParallelCollectionRDD[0]",
        " +-(12) pairs MapPartitionsRDD[1]",
    ];
    assert_eq!(starts, expected);
    assert!(text.ends_with("[Disk Memory] (as above)"), "{text}");
}

#[test]
fn narrow_dependencies_list_their_parent_partitions() {
    let ctx = engine();
    let (two, five) = (ctx.range_in(2, 0..9), ctx.range_in(5, 0..100));
    assert_eq!(parents(&two.filter(|_| true)), [[[0], [1]]]);

    let union = two.union(&ctx.range_in(1, 0..1));
    assert_eq!(kinds(&union), ["range", "range"]);
    assert_eq!(parents(&union), [[vec![0], vec![1], vec![]], [vec![], vec![], vec![0]]]);

    assert_eq!(
        [kinds(&five.coalesce(2)), kinds(&two.cartesian(&two))].concat(),
        ["many-to-one"; 3]
    );
    assert_eq!(parents(&five.coalesce(2)), [[vec![0, 1], vec![2, 3, 4]]]);
    assert_eq!(parents(&two.cartesian(&two)), [[[0], [0], [1], [1]], [[0], [1], [0], [1]]]);

    let filtered = five.key_by(|n| *n).sort_by_key().filter_by_range(45, 65).dependencies();
    let pruned = &filtered[0].parent().dependencies()[0];
    let Dependency::Narrow(prune @ NarrowDependency::Prune { .. }) = pruned else {
        panic!("{pruned:?}")
    };
    assert_eq!([0, 1, 2].map(|child| prune.parent_partitions(child)), [2..3, 3..4, 0..0]);
}

#[test]
fn a_shuffle_dependency_shows_what_it_does() {
    fn traits<T>(rdd: Rdd<T>) -> (Option<Direction>, Option<&'static str>, bool) {
        let [Dependency::Shuffle(shuffle)] = &rdd.dependencies()[..] else {
            panic!("{rdd:?} is narrow")
        };
        assert_eq!(
            (Some(shuffle.partitioner().clone()), shuffle.codec()),
            (rdd.partitioner(), Codec::Compact)
        );
        (
            shuffle.key_ordering(),
            shuffle.aggregator().map(|of| of.combined_type),
            shuffle.map_side_combine(),
        )
    }
    let ctx = engine();
    let pairs = ctx.parallelize([(1, 2u8)]);
    assert_eq!(traits(pairs.reduce_by_key(u8::max)), (None, Some("u8"), true));
    assert_eq!(traits(pairs.group_by_key()), (None, Some(std::any::type_name::<Vec<u8>>()), false));
    assert_eq!(traits(pairs.partition_by(3)), (None, None, false));
    assert_eq!(traits(pairs.sort_by_key_descending()), (Some(Direction::Descending), None, false));
}

#[test]
fn explain_gives_the_reason_for_each_edge() {
    let (ctx, line) = (engine(), line!());
    let placed = ctx.parallelize_in(1, [(1, 2)]).partition_by(8);
    let moved = placed.map(|row| row);
    let plan = placed.join(&moved).reduce_by_key_in(4, |a, _| a).explain();
    let [first, second, third] = [1, 2, 3].map(|later| format!("{}:{}", file!(), line + later));
    let expected = format!(
        "\
Stage 1: 1 task, shuffled into Hash(8)
  parallelize at {first}
Stage 2: 8 tasks, shuffled into Hash(8)
  partition_by at {first}
    shuffles: its rows have no partitioner (from stage 1)
  map at {second}
Stage 3: 8 tasks, combined and shuffled into Hash(4)
  partition_by at {first}
    shuffles: its rows have no partitioner (from stage 1)
  join at {third}
    input 1 is narrow: its rows are already in Hash(8)
    input 2 shuffles: the map at {second} dropped Hash(8); map_values would keep it (from stage 2)
Stage 4: 4 tasks
  reduce_by_key at {third}
    shuffles: its rows are in Hash(8), and it needs Hash(4) (from stage 3)"
    );
    assert_eq!(plan, expected);
}
