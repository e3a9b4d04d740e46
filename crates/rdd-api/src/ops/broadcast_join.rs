//! Joins with a small RDD that every task holds whole, so the large one stays where it is.

use foldhash::HashMap;

use crate::{Broadcast, Data, Key, Operator, Rdd, Result};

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

    fn collect_table(&self) -> Result<Broadcast<HashMap<K, Vec<V>>>>
    where
        K: Key,
        V: Data,
    {
        let mut table = HashMap::<K, Vec<V>>::default();
        for (key, value) in self.collect()? {
            table.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(value);
        }
        Ok(self.context().broadcast(table))
    }
}

fn pair_up<K: Clone, V: Clone, W, X>(
    key: K,
    value: V,
    partners: &[W],
    out: &mut Vec<(K, (V, X))>,
    take: impl Fn(&W) -> X,
) {
    let copies = std::iter::repeat_n((key, value), partners.len());
    out.extend(copies.zip(partners).map(|((key, value), partner)| (key, (value, take(partner)))));
}
