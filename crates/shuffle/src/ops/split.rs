//! Divides a piece that is too large.

use hashbrown::HashTable;

use crate::route::{bucket_of, round_hash};
use crate::{Batches, BoxError, Data, Key, Pieces, Workspace};

/// The first keys that a split meets get a bucket each. So every split makes progress, even when
/// all hashes are equal, and a key that holds most of the rows is usually alone after one pass.
const ONE_KEY_BUCKETS: usize = 64;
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
        Ok(Pieces::routed(rows, buckets, route, workspace)?.with_one_key_in(0..ONE_KEY_BUCKETS))
    }

    #[inline(always)]
    fn bucket(&mut self, key: &K) -> usize {
        let hash = round_hash(key, self.round);
        match self.first_keys.find(hash, |entry| entry.0 == *key) {
            Some(&(_, bucket)) => bucket,
            None if self.first_keys.len() < ONE_KEY_BUCKETS => self.set_apart(key, hash),
            None => ONE_KEY_BUCKETS + bucket_of(hash, HASHED_BUCKETS),
        }
    }

    #[cold]
    fn set_apart(&mut self, key: &K, hash: u64) -> usize {
        let (bucket, round) = (self.first_keys.len(), self.round);
        self.first_keys.insert_unique(hash, (key.clone(), bucket), |it| round_hash(&it.0, round));
        bucket
    }
}
