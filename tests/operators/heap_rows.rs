//! Rows that own heap memory, several times the budget in one partition, so that operators split.

use std::collections::{BTreeMap, BTreeSet};

use rdd_engine::Result;

use crate::model::{assert_rows, assert_rows_in_any_order};
use crate::support::{Mode, Setup, TINY};

const ROWS: u64 = 6000;

fn row(number: u64) -> (String, String) {
    let key = number * 7919 % (ROWS / 3);
    (format!("{key:->40}"), format!("{number};").repeat(number as usize % 250))
}

#[test]
fn operators_split_rows_of_uneven_size() -> Result<()> {
    let rows = Vec::from_iter((0..ROWS).map(row));
    let mut groups = BTreeMap::<String, Vec<String>>::new();
    rows.iter().cloned().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let joined = || groups.iter().map(|(key, values)| (key.clone(), values.concat()));
    let mut by_key = rows.clone();
    by_key.sort_by(|a, b| a.0.cmp(&b.0));

    for (mode, is_placed) in [(Mode::Memory, true), (Mode::Bytes, true), (Mode::Disk, false)] {
        let ctx = Setup { mode, memory: TINY, ..Setup::default() }.start();
        let rdd = ctx.range_in(2, 0..ROWS).map(row);
        let rdd = if is_placed { rdd.partition_by(1) } else { rdd };
        let reduced = rdd.reduce_by_key(|a, b| a + &b);
        assert_rows_in_any_order(&reduced, joined())?;
        assert_rows_in_any_order(&rdd.map_groups(|_, values| String::from_iter(values)), joined())?;
        assert_rows_in_any_order(&rdd.distinct(), BTreeSet::from_iter(rows.clone()))?;
        let within = rdd.join(&reduced).filter(|(_, (one, all))| all.contains(one));
        assert_rows_in_any_order(&within.map_values(|(one, _)| one), rows.clone())?;
        assert_rows(&rdd.sort_by_key(), by_key.clone())?;
        assert_rows(&rdd.repartition_and_sort_within_partitions(1), by_key.clone())?;
        let twice = ctx.range_in(1, 0..2).cartesian(&rdd).values();
        assert_rows_in_any_order(&twice, rows.iter().chain(&rows).cloned())?;
        assert_eq!(rdd.lookup(rows[1].0.as_str())?, groups[&rows[1].0]);
        assert!(ctx.backend.scratch_usage().files_written > 0);
    }
    Ok(())
}
