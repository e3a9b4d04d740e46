//! Joins with a small RDD that every task holds whole, so the large one stays where it is.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};

use crate::{Broadcast, Data, Key, Operator, Rdd, Result};

/// A key's first value lies in the table, so a unique key costs one cache miss and no allocation.
type Partners<W> = (W, Vec<W>);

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
                Ok(rows.expand(move |(key, value), out| {
                    if let Some(partners) = table.get(&key) {
                        pair_up(key, value, partners, out, W::clone);
                    }
                    Ok(())
                }))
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
                Ok(rows.expand(move |(key, value), out| {
                    match table.get(&key) {
                        Some(partners) => {
                            pair_up(key, value, partners, out, |partner| Some(partner.clone()))
                        }
                        None => out.push((key, (value, None))),
                    }
                    Ok(())
                }))
            }))
        })
    }

    fn collect_table(&self) -> Result<Broadcast<HashMap<K, Partners<V>>>>
    where
        K: Key,
        V: Data,
    {
        let rows = self.collect()?;
        let mut table = HashMap::<K, Partners<V>>::with_capacity(rows.len());
        for (key, value) in rows {
            match table.entry(key) {
                Entry::Occupied(entry) => entry.into_mut().1.push(value),
                Entry::Vacant(entry) => _ = entry.insert((value, Vec::new())),
            }
        }
        table.shrink_to_fit();
        Ok(self.context().broadcast(table))
    }
}

fn pair_up<K: Clone, V: Clone, W, X>(
    key: K,
    value: V,
    (first, later): &Partners<W>,
    out: &mut Vec<(K, (V, X))>,
    take: impl Fn(&W) -> X,
) {
    let mut partner = first;
    for next in later {
        out.push((key.clone(), (value.clone(), take(partner))));
        partner = next;
    }
    out.push((key, (value, take(partner))));
}
