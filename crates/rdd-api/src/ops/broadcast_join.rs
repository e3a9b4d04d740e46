//! Joins with a small RDD that every task holds whole, so the large one stays where it is.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use crate::{Batches, Broadcast, Data, Key, Operator, Rdd, Result};

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "K: Key, W: Data")]
struct Table<K, W> {
    /// Each key's first value, so that a unique key costs one cache miss, and its place in `later`.
    first: HashMap<K, (W, usize)>,
    /// The other values of each key that has any. Unique keys share the first list, which is empty.
    later: Vec<Vec<W>>,
}

impl<K: 'static, V: Clone + 'static> Rdd<(K, V)> {
    /// [`join`](Self::join) with an RDD that fits in memory. It collects `small` at once, and holds
    /// it outside the budget. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (sales, names) = (ctx.parallelize([(1, 30), (2, 5)]), ctx.parallelize([(1, 'a')]));
    /// assert_eq!(sales.broadcast_join(&names).collect()?, [(1, (30, 'a'))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_join<W: Data>(&self, small: &Rdd<(K, W)>) -> Rdd<(K, (V, W))>
    where
        K: Key,
    {
        let _operator = Operator::enter("broadcast_join");
        self.context().deferring(|| {
            Ok(self.narrow_keeping_keys(small.collect_table()?, |table, rows, _| {
                Ok(join_rows(rows, Broadcast::clone(&table), |partner| partner))
            }))
        })
    }

    /// [`broadcast_join`](Self::broadcast_join), keeping the rows that have no partner. Shuffles:
    /// no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let (sales, names) = (ctx.parallelize([(1, 30), (2, 5)]), ctx.parallelize([(1, 'a')]));
    /// let joined = sales.broadcast_left_outer_join(&names);
    /// assert_eq!(joined.collect()?, [(1, (30, Some('a'))), (2, (5, None))]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_left_outer_join<W: Data>(
        &self,
        small: &Rdd<(K, W)>,
    ) -> Rdd<(K, (V, Option<W>))>
    where
        K: Key,
    {
        let _operator = Operator::enter("broadcast_left_outer_join");
        self.context().deferring(|| {
            Ok(self.narrow_keeping_keys(small.collect_table()?, |table, rows, _| {
                Ok(join_rows(rows, Broadcast::clone(&table), Some))
            }))
        })
    }

    fn collect_table(&self) -> Result<Broadcast<Table<K, V>>>
    where
        K: Key,
        V: Data,
    {
        let rows = self.collect()?;
        let mut first = HashMap::<K, (V, usize)>::with_capacity(rows.len());
        let mut later = vec![Vec::new()];
        for (key, value) in rows {
            match first.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert((value, 0)),
                Entry::Occupied(entry) => match &mut entry.into_mut().1 {
                    place @ 0 => {
                        *place = later.len();
                        later.push(vec![value]);
                    }
                    place => later[*place].push(value),
                },
            }
        }
        first.shrink_to_fit();
        Ok(self.context().broadcast(Table { first, later }))
    }
}

/// `keep` is shown each partner of a row, or `None` if it has none, and says what to pair it with.
fn join_rows<K: Key, V: Clone + 'static, W: Data, X: 'static>(
    rows: Batches<(K, V)>,
    table: Broadcast<Table<K, W>>,
    keep: impl Fn(Option<W>) -> Option<X> + 'static,
) -> Batches<(K, (V, X))> {
    let shared = table.clone();
    // In a loop of their own, the lookups wait for memory side by side.
    let found = rows.map(move |(key, value)| (shared.first.get(&key).cloned(), key, value));
    found.expand(move |(found, key, value), out| {
        let (mut partner, place) = found.unzip();
        for next in &table.later[place.unwrap_or(0)] {
            let earlier = partner.replace(next.clone());
            out.extend(keep(earlier).map(|kept| (key.clone(), (value.clone(), kept))));
        }
        out.extend(keep(partner).map(|kept| (key, (value, kept))));
        Ok(())
    })
}
