//! Each operator against plain collections, with little memory and with plenty.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use rdd_partitioner::{Direction, HashPartitioner, Partitioner, RangePartitioner};
use rdd_shuffle::route::{self, SortBounds};
use rdd_shuffle::*;
use serde::{Deserialize, Serialize};

use crate::Bench;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Colliding(u64);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Rows numbered in order, with keys that are even, skewed, in runs, or all equal.
fn rows<K>(rng: &mut Rng, most_keys: u64, key: fn(u64) -> K) -> Vec<(K, u64)> {
    let (len, keys, shape) =
        (rng.choice([0, 1, 300, 30_000, 30_000]).unwrap(), rng.u64(1..=most_keys), rng.u8(..5));
    let mut number = |at: u64| match shape {
        0 if rng.u8(..10) > 0 => 3,
        1 => at * keys / len,
        2 => 3,
        _ => rng.u64(..keys),
    };
    (0..len).map(|at| (key(number(at)), at)).collect()
}

fn model<K: Ord + Clone>(rows: &[(K, u64)]) -> BTreeMap<K, Vec<u64>> {
    let mut groups = BTreeMap::<K, Vec<u64>>::new();
    rows.iter().for_each(|(key, value)| groups.entry(key.clone()).or_default().push(*value));
    groups
}

/// The rows as a stream, or as the only partition of a shuffle.
fn input<K: Key, V: Data>(
    rows: Batches<(K, V)>,
    rng: &mut Rng,
    workspace: &Workspace,
) -> Pieces<Batches<(K, V)>> {
    if rng.bool() {
        return rows.into();
    }
    let shuffle = Shuffle::new(0, 1, Layout::fine(1), workspace);
    let route = route::by_key(Arc::new(HashPartitioner::new(1)), Layout::fine(1));
    shuffle.write(0, rows, route, workspace).unwrap().commit().unwrap();
    shuffle.read(0, workspace).unwrap()
}

fn sorted<T: Ord + 'static>(rows: Batches<T>) -> Vec<T> {
    let mut rows = rows.into_vec().unwrap();
    rows.sort();
    rows
}

/// An associative function that notices a lost, repeated or misplaced value.
struct Digits;

impl Aggregator<u64> for Digits {
    type Combined = (u64, u64);

    fn create(&self, value: u64) -> (u64, u64) {
        (value + 1, 31)
    }

    fn add(&self, combined: (u64, u64), value: u64) -> (u64, u64) {
        self.merge(combined, self.create(value))
    }

    fn merge(&self, a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
        (a.0.wrapping_mul(b.1).wrapping_add(b.0), a.1.wrapping_mul(b.1))
    }
}

fn check_hash_operators<K: Key + Ord + Debug>(seeds: u64, most_keys: u64, key: fn(u64) -> K) {
    let mut spills = 0;
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let bench = Bench::new(if seed % 4 == 0 { 64 << 20 } else { 1 << 20 });
        let workspace = bench.workspace.part(4);
        let (left, mut right) = (rows(&mut rng, most_keys, key), rows(&mut rng, most_keys, key));
        let groups = model(&left);
        let stream = |rows: &[(K, u64)]| Batches::from_rows(rows.to_vec());

        let early = combine_early(stream(&left), Arc::new(Digits), &workspace);
        let combined =
            combine(input(early, &mut rng, &workspace), |a, b| Digits.merge(a, b), &workspace);
        let digits =
            |values: &[u64]| values.iter().fold((0, 1), |all, value| Digits.add(all, *value));
        assert!(
            sorted(combined).into_iter().eq(groups.iter().map(|(k, v)| (k.clone(), digits(v)))),
            "seed {seed}"
        );

        let grouped = group_into_vecs(input(stream(&left), &mut rng, &workspace), &workspace);
        assert!(sorted(grouped).into_iter().eq(groups.clone()), "seed {seed}");

        let mut pairs = 0;
        right.retain(|(key, _)| {
            let partners = groups.get(key).map_or(0, Vec::len);
            pairs += partners;
            pairs < 100_000 || partners == 0
        });
        let partners = model(&right);
        let kinds = [
            (JoinKind::INNER, [true, false, false]),
            (JoinKind::LEFT_OUTER, [true, true, false]),
            (JoinKind::RIGHT_OUTER, [true, false, true]),
            (JoinKind::FULL_OUTER, [true, true, true]),
            (JoinKind::LEFT_ANTI, [false, true, false]),
        ];
        let (kind, [pairs, left_alone, right_alone]) = rng.choice(kinds).unwrap();
        let mut expected = Vec::new();
        for (key, value) in &left {
            match partners.get(key) {
                Some(all) if pairs => {
                    expected.extend(all.iter().map(|w| (key.clone(), Some(*value), Some(*w))))
                }
                None if left_alone => expected.push((key.clone(), Some(*value), None)),
                _ => {}
            }
        }
        let alone = right.iter().filter(|(key, _)| right_alone && !groups.contains_key(key));
        expected.extend(alone.map(|(key, value)| (key.clone(), None, Some(*value))));
        expected.sort();
        let sides = (
            input(stream(&left), &mut rng, &workspace),
            input(stream(&right), &mut rng, &workspace),
        );
        assert!(
            sorted(join(sides, kind, &workspace, |k, v, w| (k, v, w))) == expected,
            "seed {seed}, {kind:?}"
        );
        spills += bench.backend.scratch_usage().files_written;
    }
    assert!(spills > 0);
}

#[test]
fn hash_operators_on_integers() {
    check_hash_operators(40, 40_000, |n| n);
}

#[test]
fn hash_operators_on_strings() {
    check_hash_operators(20, 40_000, |n| format!("key {n}"));
}

#[test]
fn hash_operators_on_keys_whose_hashes_are_all_equal() {
    // Keys that fill their word take enough room to spill.
    check_hash_operators(10, 200, |n| Colliding(n.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
}

#[test]
fn one_key_too_large_on_both_sides_joins_by_nested_loops() {
    let bench = Bench::new(1 << 20);
    let side = |len| Batches::from_rows((0..len).map(|n: u64| (1u8, n))).into();
    let joined = join(
        (side(1500), side(1400)),
        JoinKind::FULL_OUTER,
        &bench.workspace.part(16),
        |_, v, w| v.unwrap() * 1400 + w.unwrap(),
    );
    assert!(sorted(joined).into_iter().eq(0..1500 * 1400));
}

fn check_sort<K: Data + Ord + Debug>(key: fn(u64) -> K) {
    for seed in 0..16 {
        let mut rng = Rng::with_seed(seed);
        let bench = Bench::new(if seed % 4 == 0 { 64 << 20 } else { 1 << 20 });
        let workspace = bench.workspace.part(8);
        let direction = rng.choice([Direction::Ascending, Direction::Descending]).unwrap();
        let rows = rows(&mut rng, 40_000, key);
        let mut expected = rows.clone();
        expected.sort_by(|a, b| direction.order(a.0.cmp(&b.0)));
        let whole = sort(Batches::from_rows(rows.clone()).into(), ByKey(direction), &workspace);
        assert!(whole.into_vec().unwrap() == expected, "seed {seed}");

        let sample: Vec<K> = rows.iter().skip(20).step_by(97).map(|row| row.0.clone()).collect();
        let ranges = RangePartitioner::from_sample(
            sample.iter().map(|key| (key.clone(), 1.0)).collect(),
            5,
            direction,
        );
        let bytes = workspace.memory() as u64 * rng.u64(..300);
        let bounds = SortBounds::for_rows::<u64>(&ranges, sample, bytes, &workspace);
        let shuffle = Shuffle::new(0, 1, bounds.layout(), &workspace);
        shuffle
            .write(0, Batches::from_rows(rows), bounds.route(), &workspace)
            .unwrap()
            .commit()
            .unwrap();
        let mut all = Vec::new();
        for partition in 0..bounds.layout().partitions() {
            let pieces = shuffle.read::<(K, u64)>(partition, &workspace).unwrap();
            let pieces = pieces.with_one_key_in(bounds.one_key_buckets().swap_remove(partition));
            let rows = sort(pieces, ByKey(direction), &workspace).into_vec().unwrap();
            assert!(rows.iter().all(|row| ranges.partition(&row.0) == partition), "seed {seed}");
            all.extend(rows);
        }
        assert!(all == expected, "seed {seed}");
    }
}

#[test]
fn sorts_of_numbers_are_right_and_stable() {
    check_sort(|n| (n.wrapping_mul(0x9E37_79B9_7F4A_7C15) as i64) >> (n % 64));
    check_sort(|n| (n as i32 % 7 - 3, 100 - n as i32));
    check_sort(std::cmp::Reverse);
    check_sort(|n| if n % 3 == 0 { n } else { n % 4 * 100 });
}

#[test]
fn sorts_of_text_are_right_and_stable() {
    check_sort(|n| match n % 1000 {
        0 => String::new(),
        1 => "https://example".into(),
        2 => "zebra\0".repeat(n as usize % 3),
        _ => format!("https://example.org/{}", "é".repeat(n as usize % 6) + &n.to_string()),
    });
}

#[test]
fn stretches_that_come_in_order_are_merged_with_the_rest() {
    let bench = Bench::new(1 << 20);
    for seed in 0..10 {
        let (mut rng, mut keys) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..8 {
            let (len, start, step) = (rng.u64(..12_000), rng.u64(..20_000), rng.u64(..3));
            let spread = rng.choice([0, 0, 5000]).unwrap();
            keys.extend((0..len).map(|at| start + at * step + rng.u64(..=spread)));
        }
        let mut rows: Vec<(u64, u64)> = keys.into_iter().zip(0..).collect();
        let input = Batches::from_rows(rows.clone()).into();
        let ours = sort(input, ByKey(Direction::Ascending), &bench.workspace.part(8));
        rows.sort();
        assert!(ours.into_vec().unwrap() == rows, "seed {seed}");
    }
}

#[test]
fn a_large_piece_is_split_by_ranges_and_stays_stable_if_its_later_keys_differ() {
    let (bench, mut rng) = (Bench::new(1 << 20), Rng::with_seed(1));
    for (direction, later_keys) in [
        (Direction::Ascending, 0..3000),
        (Direction::Descending, 0..3000),
        (Direction::Ascending, 3000..6000),
        (Direction::Descending, 7..8),
    ] {
        let key = |at| rng.u64(if at < 20_000 { 0..3000 } else { later_keys.clone() });
        let mut rows: Vec<(u64, u64)> = (0..60_000).map(key).zip(0..).collect();
        assert!(ByKey(direction).ranges(&rows[..8000]).is_some());
        let ours =
            sort(Batches::from_rows(rows.clone()).into(), ByKey(direction), &bench.workspace);
        rows.sort_by(|a, b| direction.order(a.0.cmp(&b.0)));
        assert!(ours.into_vec().unwrap() == rows, "{direction:?} {later_keys:?}");
    }
    let drifting = Vec::from_iter((0..8000).map(|at| (at + rng.u64(..500), ())));
    assert!(ByKey(Direction::Ascending).ranges(&drifting).is_none());
}

#[test]
fn a_merge_in_several_passes_keeps_one_copy_of_the_rows() {
    const ROWS: u64 = 300_000;
    let (bench, mut rng) = (Bench::new(1 << 20), Rng::with_seed(1));
    let rows = Batches::from_rows((0..ROWS).map(move |_| (rng.u64(..), rng.u64(..))));
    let all = sort(rows.into(), <(u64, u64)>::cmp, &bench.workspace.part(4));
    assert!(all.into_vec().unwrap().is_sorted());
    let peak = bench.backend.scratch_usage().peak_bytes;
    assert!((ROWS * 8..ROWS * 17).contains(&peak), "{peak}");
}

#[test]
fn a_split_by_ranges_keeps_one_copy_of_the_rows_also_with_few_keys() {
    const ROWS: u64 = 300_000;
    for keys in [u64::MAX, 3] {
        let (bench, mut rng) = (Bench::new(1 << 20), Rng::with_seed(1));
        let mut rows = Vec::from_iter((0..ROWS).map(|_| (rng.u64(..keys), rng.u64(..))));
        let order = ByKey(Direction::Ascending);
        assert!(order.ranges(&rows[..8000]).is_some());
        let ours = sort(Batches::from_rows(rows.clone()).into(), order, &bench.workspace);
        rows.sort_by_key(|row| row.0);
        assert!(ours.into_vec().unwrap() == rows);
        let peak = bench.backend.scratch_usage().peak_bytes;
        assert!((ROWS * 6..ROWS * 18).contains(&peak), "{peak}");
    }
}

#[test]
fn a_sort_of_narrow_rows_leaves_room_for_their_words() {
    let (bench, mut rng) = (Bench::new(1 << 20), Rng::with_seed(1));
    let rows = Batches::from_rows((0..400_000).map(move |_| rng.u8(..)));
    let longest = Rc::new(Cell::new(0));
    let order = LongestRun(longest.clone());
    assert!(sort(rows.into(), order, &bench.workspace).into_vec().unwrap().is_sorted());
    assert!((1..bench.workspace.memory()).contains(&(longest.get() * 2 * size_of::<u64>())));
}

/// Notes the most rows that it was given to sort at once.
struct LongestRun(Rc<Cell<usize>>);

impl Order<u8> for LongestRun {
    fn compare(&self, a: &u8, b: &u8) -> std::cmp::Ordering {
        a.cmp(b)
    }

    fn sorted(&self, rows: Vec<u8>) -> Batches<u8> {
        self.0.set(self.0.get().max(rows.len()));
        u8::cmp.sorted(rows)
    }
}

#[test]
fn rows_that_take_no_bytes_keep_their_count() {
    let bench = Bench::new(1 << 20);
    let units = input(
        Batches::from_rows(vec![((), ()); 200_000]),
        &mut Rng::with_seed(0),
        &bench.workspace,
    );
    let sizes = group_into_vecs(units, &bench.workspace).map(|((), values)| values.len());
    assert_eq!(sizes.into_vec().unwrap(), [200_000]);
}

#[test]
fn the_early_table_steps_aside_for_too_many_keys_but_not_for_a_cycle() {
    let bench = Bench::new(256 << 20);
    let rows_left = |keys: Vec<u64>| {
        let rows = Batches::from_rows(keys.into_iter().zip(0..));
        combine_early(rows, Arc::new(Digits), &bench.workspace).into_vec().unwrap().len()
    };
    let mut rng = Rng::with_seed(1);
    assert!(rows_left((0..150_000).map(|_| rng.u64(..1_000_000)).collect()) > 149_000);
    // Under half of these small rows would hit a full table, which is not enough for them.
    assert!(rows_left((0..150_000).map(|_| rng.u64(..180_000)).collect()) > 149_000);
    assert_eq!(rows_left((0..150_000).map(|n| n % 50_000).collect()), 50_000);
}

struct ByLastDigit(Rc<Cell<usize>>);

impl Order<u64> for ByLastDigit {
    fn compare(&self, a: &u64, b: &u64) -> std::cmp::Ordering {
        (a % 10).cmp(&(b % 10))
    }

    fn ranges(&self, _: &[u64]) -> Option<Ranges<u64>> {
        let routed = self.0.clone();
        Some(Ranges::new(10, move |rows: &[u64], buckets| {
            routed.update(|count| count + rows.len());
            buckets.extend(rows.iter().map(|row| (row % 10) as usize));
            Ok(())
        }))
    }
}

#[test]
fn an_order_may_give_ranges_of_its_own() {
    let (bench, routed) = (Bench::new(1 << 20), Rc::new(Cell::new(0)));
    let rows =
        sort(Batches::from_rows(0..50_000).into(), ByLastDigit(routed.clone()), &bench.workspace);
    let expected = (0..10).flat_map(|digit| (digit..50_000).step_by(10));
    assert!(rows.into_vec().unwrap().into_iter().eq(expected));
    assert_eq!(routed.get(), 50_000);
}
