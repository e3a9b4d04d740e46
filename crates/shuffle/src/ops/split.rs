//! Divides a piece that is too large.

use hashbrown::HashTable;

use super::table_hash;
use crate::route::spread;
use crate::stored::StoredRows;
use crate::{Batches, BoxError, Data, Key, Pieces, Workspace};

/// The first keys that a split meets get a bucket each. So every split makes progress, even when
/// all hashes are equal, and a key that holds most of the rows is usually alone after one pass.
pub const ONE_KEY_BUCKETS: usize = 64;
const HASHED_BUCKETS: usize = 192;

pub struct Splitter<K> {
    first_keys: HashTable<(K, usize)>,
    round: u64,
}

impl<K: Key> Splitter<K> {
    /// `rounds` counts an operator's splits, so that each uses a new hash.
    pub fn new(rounds: &mut u64) -> Self {
        *rounds += 1;
        Self { first_keys: HashTable::with_capacity(4 * ONE_KEY_BUCKETS), round: *rounds }
    }

    /// Stores `rows` in buckets. Every stream given to one splitter is routed alike.
    pub fn split<V: Data>(
        &mut self,
        rows: Batches<(K, V)>,
        workspace: &Workspace,
    ) -> Result<Pieces<Batches<(K, V)>>, BoxError> {
        let buckets = ONE_KEY_BUCKETS + HASHED_BUCKETS;
        let route = |rows: &[(K, V)], out: &mut Vec<usize>| {
            out.extend(rows.iter().map(|(key, _)| self.bucket(key)));
            Ok(())
        };
        let stored = StoredRows::routed(rows, buckets, route, &workspace.part(2))?;
        Ok(Pieces::stored(stored, 0..buckets, workspace)?)
    }

    fn bucket(&mut self, key: &K) -> usize {
        let (hash, taken) = (table_hash(key), self.first_keys.len());
        if let Some((_, bucket)) = self.first_keys.find(hash, |entry| entry.0 == *key) {
            *bucket
        } else if taken < ONE_KEY_BUCKETS {
            self.first_keys.insert_unique(hash, (key.clone(), taken), |entry| table_hash(&entry.0));
            taken
        } else {
            ONE_KEY_BUCKETS + spread(key, self.round, HASHED_BUCKETS)
        }
    }
}
