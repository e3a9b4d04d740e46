//! The hash table that combines values, and the estimate of its size.

use std::mem::needs_drop;
use std::vec::Drain;

use hashbrown::HashTable;
use hashbrown::hash_table::{AbsentEntry, OccupiedEntry};

use super::table_hash;
use crate::batches::Paced;
use crate::codec::weigh_each;
use crate::usage::Gauge;
use crate::{Batches, BoxError, Data, Key, prefetch};

/// A table that is larger than this misses a core's own cache most of the time.
const CACHE_BYTES: usize = 2 << 20;
const SMALL_TABLE_BYTES: usize = 160 << 10;
/// How far ahead of the loop its rows are loaded.
const READ_AHEAD_BYTES: usize = 4 << 10;

pub struct CombineTable<K, C> {
    entries: HashTable<(K, C)>,
    hashes: Vec<u64>,
    /// The rows that the entries stand for.
    rows: usize,
    /// What the entries owned on the heap when `rows` was `measured_rows`.
    measured_heap: usize,
    measured_rows: usize,
    gauge: Gauge,
}

/// A stream to combine, with the buffer that it is read through.
pub struct Feed<T> {
    rows: Paced<T>,
    buffer: Vec<T>,
}

impl<T: Data> Feed<T> {
    pub fn new(rows: Batches<T>) -> Self {
        Self { rows: Paced::new(rows), buffer: Vec::new() }
    }

    /// The next batch, to keep.
    pub fn take(&mut self) -> Result<Option<Drain<'_, T>>, BoxError> {
        // A batch that was only lent is still here.
        self.buffer.clear();
        Ok(self.rows.fill(&mut self.buffer)?.map(|_| self.buffer.drain(..)))
    }

    /// The rest of the stream, with `taken` in front.
    pub fn put_back(self, taken: Vec<T>) -> Batches<T> {
        self.rows.put_back(taken)
    }
}

impl<K: Key, C: Data> CombineTable<K, C> {
    pub fn new() -> Self {
        let (entries, hashes) = (HashTable::new(), Vec::new());
        Self {
            entries,
            hashes,
            rows: 0,
            measured_heap: 0,
            measured_rows: 0,
            gauge: Gauge::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Combines the next batch, and returns its length. A row with a new key goes to `overflow` if
    /// there is one, and otherwise makes an entry.
    pub fn absorb<V: Data>(
        &mut self,
        feed: &mut Feed<(K, V)>,
        create: impl Fn(V) -> C,
        add: impl Fn(C, V) -> C,
        mut overflow: Option<&mut Vec<(K, C)>>,
    ) -> Result<Option<usize>, BoxError> {
        let passed =
            |overflow: &Option<&mut Vec<_>>| overflow.as_ref().map_or(0, |rows| rows.len());
        let passed_before = passed(&overflow);
        let mut on_miss = |entries: &mut HashTable<(K, C)>, hash, key, value| match &mut overflow {
            Some(overflow) => overflow.push((key, create(value))),
            None => {
                if entries.len() == entries.capacity() {
                    grow(entries);
                }
                entries.insert_unique(hash, (key, create(value)), |entry| table_hash(&entry.0));
            }
        };
        let misses_cache = self.entries.allocation_size() > CACHE_BYTES;
        let count = if needs_drop::<(K, V)>() || misses_cache {
            let Some(mut batch) = feed.take()? else { return Ok(None) };
            // Hashing first keeps its unpredictable branches from stalling the probes.
            self.hashes.clear();
            self.hashes.extend(batch.as_slice().iter().map(|(key, _)| table_hash(key)));
            if misses_cache {
                self.hashes.iter().for_each(|&hash| prefetch::entry(&self.entries, hash));
            }
            for &hash in &self.hashes {
                // A key is compared where it lies. Reading one that was just moved would stall.
                let found = self.entries.find_entry(hash, |it| it.0 == batch.as_slice()[0].0);
                let row = batch.next().expect("each row has a hash");
                merge(found, hash, row, &add, &mut on_miss);
            }
            self.hashes.len()
        } else {
            let Some(batch) = feed.rows.lend(&mut feed.buffer)? else { return Ok(None) };
            for row in batch {
                prefetch::beyond(row, READ_AHEAD_BYTES);
                let hash = table_hash(&row.0);
                let found = self.entries.find_entry(hash, |it| it.0 == row.0);
                merge(found, hash, row.clone(), &add, &mut on_miss);
            }
            batch.len()
        };
        self.rows += count - (passed(&overflow) - passed_before);
        Ok(Some(count))
    }

    /// Whether the table takes more than `limit` bytes, counting the room that growing needs.
    ///
    /// Entries grow unseen, so they are measured again each time the rows have doubled, and sooner
    /// if growth at the rate seen so far would pass the limit.
    pub fn exceeds(&mut self, limit: usize) -> bool {
        let slots = 2 * self.len() * (size_of::<(K, C)>() + 1);
        if !needs_drop::<(K, C)>() {
            return self.gauge.set(slots) > limit;
        }
        let growth = self.rows as f64 / self.measured_rows.max(1) as f64;
        let may_exceed = slots + (self.measured_heap as f64 * growth) as usize > limit;
        if growth >= 2.0 || (may_exceed && growth >= 1.125) || self.measured_rows == 0 {
            let inline = self.len() * size_of::<(K, C)>();
            self.measured_heap = weigh_each(self.entries.iter()) - inline;
            self.measured_rows = self.rows;
        }
        self.gauge.set(slots + self.measured_heap) > limit
    }

    /// Empties the table, which keeps its room.
    pub fn drain(&mut self) -> Vec<(K, C)> {
        (self.rows, self.measured_heap, self.measured_rows) = (0, 0, 0);
        self.entries.drain().collect()
    }
}

/// Moving an entry costs more than making it, so a small table grows fourfold.
#[cold]
fn grow<K: Key, C>(entries: &mut HashTable<(K, C)>) {
    let is_small = entries.allocation_size() <= SMALL_TABLE_BYTES;
    let more = if is_small { 3 * entries.len().max(9) } else { 1 };
    entries.reserve(more, |entry| table_hash(&entry.0));
}

type Found<'a, T> = Result<OccupiedEntry<'a, T>, AbsentEntry<'a, T>>;

#[inline(always)]
fn merge<K, V, C: Clone>(
    found: Found<'_, (K, C)>,
    hash: u64,
    (key, value): (K, V),
    add: impl Fn(C, V) -> C,
    mut on_miss: impl FnMut(&mut HashTable<(K, C)>, u64, K, V),
) {
    match found {
        Ok(entry) if needs_drop::<C>() => {
            entry.replace_entry_with(|(key, sum)| Some((key, add(sum, value))));
        }
        // Copying a plain value is cheaper than taking its entry out and putting it back.
        Ok(entry) => {
            let sum = &mut entry.into_mut().1;
            *sum = add(sum.clone(), value);
        }
        Err(absent) => on_miss(absent.into_table(), hash, key, value),
    }
}
