//! By-key work as it is written without the engine.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use rayon::prelude::*;

/// A table for each thread, merged at the end.
pub fn combine<K: Hash + Eq + Send, V, C: Default + Send>(
    rows: impl IndexedParallelIterator<Item = (K, V)>,
    add: impl Fn(&mut C, V) + Sync,
    merge: impl Fn(&mut C, C) + Sync,
) -> HashMap<K, C> {
    let each = rows.len().div_ceil(rayon::current_num_threads());
    let tables = rows.fold_chunks(each, HashMap::new, |mut table, (key, value)| {
        add(table.entry(key).or_default(), value);
        table
    });
    let merged = tables.reduce_with(|mut all, table| {
        table.into_iter().for_each(|(key, part)| merge(all.entry(key).or_default(), part));
        all
    });
    merged.unwrap_or_default()
}

pub fn sums<K: Hash + Eq + Send>(
    rows: impl IndexedParallelIterator<Item = (K, u64)>,
) -> HashMap<K, u64> {
    let add = |sum: &mut u64, value| *sum += value;
    combine(rows, add, add)
}

pub fn groups<K: Hash + Eq + Send, V: Send>(
    rows: impl IndexedParallelIterator<Item = (K, V)>,
) -> HashMap<K, Vec<V>> {
    combine(rows, Vec::push, |all, mut more| all.append(&mut more))
}

pub fn set<K: Hash + Eq + Send>(rows: impl IndexedParallelIterator<Item = K>) -> HashMap<K, ()> {
    combine(rows.map(|row| (row, ())), |(), ()| (), |(), ()| ())
}

/// The rows in one part for each thread, by the hash of their key.
pub fn partition<K: Hash + Send, V: Send>(
    rows: impl IndexedParallelIterator<Item = (K, V)>,
) -> Vec<Vec<(K, V)>> {
    let parts = rayon::current_num_threads();
    let hashed = rows.map(|row| (FixedState::default().hash_one(&row.0) as usize % parts, row));
    groups(hashed).into_values().collect()
}
