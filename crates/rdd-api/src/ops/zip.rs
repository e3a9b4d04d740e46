//! Operators that pair rows by their position.

use std::vec;

use super::zip_partitions::zipped;
use crate::nodes::Cartesian;
use crate::rdd::Role;
use crate::{Batches, Data, Operator, Rdd};

impl<T: 'static> Rdd<T> {
    /// Pairs the rows of two RDDs in order. They must have equally many partitions, and equally
    /// many rows in each. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let numbers = ctx.range(1..3);
    /// assert_eq!(numbers.zip(&numbers.map(|n| n * 10)).collect()?, [(1, 10), (2, 20)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip<U: 'static>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        let _operator = Operator::enter("zip");
        zipped((self.clone(), other.clone()), None, (), |_, (left, right), _| {
            Ok(paired(left, right))
        })
    }

    /// Numbers the rows from 0, in order. With several partitions, it runs a job at once to count
    /// them. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize_in(2, ['a', 'b']).zip_with_index().collect()?, [('a', 0), ('b', 1)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        let _operator = Operator::enter("zip_with_index");
        self.context().deferring(|| {
            let mut starts = vec![0];
            if self.num_partitions() > 1 {
                for count in self.count_each(0..self.num_partitions() - 1)? {
                    starts.push(starts[starts.len() - 1] + count);
                }
            }
            Ok(self.narrow(starts, |starts, rows, at| Ok(numbered(rows, starts[at.index], 1))))
        })
    }

    /// Gives row `k` of partition `i` the id `i + k * partitions`, with no job. Shuffles: no. Keeps
    /// the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let ids = ctx.parallelize_in(2, ['a', 'b', 'c']).zip_with_unique_id();
    /// assert_eq!(ids.collect()?, [('a', 0), ('b', 1), ('c', 3)]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_unique_id(&self) -> Rdd<(T, u64)> {
        let _operator = Operator::enter("zip_with_unique_id");
        self.narrow(self.num_partitions() as u64, |step, rows, at| {
            Ok(numbered(rows, at.index as u64, *step))
        })
    }

    /// Every row of this with every row of `other`. Each pair of partitions makes one partition,
    /// so cache costly inputs. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.range_in(1, 0..2).cartesian(&ctx.parallelize_in(1, ['a', 'b']));
    /// assert_eq!(pairs.collect()?, [(0, 'a'), (0, 'b'), (1, 'a'), (1, 'b')]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn cartesian<U: Data>(&self, other: &Rdd<U>) -> Rdd<(T, U)>
    where
        T: Clone,
    {
        let _operator = Operator::enter("cartesian");
        self.context().node("CartesianRDD", Role::Holds, Cartesian(self.clone(), other.clone()))
    }
}

fn paired<T: 'static, U: 'static>(mut left: Batches<T>, mut right: Batches<U>) -> Batches<(T, U)> {
    let (mut ours, mut theirs) = (vec::IntoIter::default(), vec::IntoIter::default());
    Batches::from_fn(move |out, max| {
        let (has_left, has_right) = (left.refill(&mut ours, max)?, right.refill(&mut theirs, max)?);
        if (!has_left && theirs.len() > 0) || (!has_right && ours.len() > 0) {
            return Err("the two RDDs have different numbers of rows here".into());
        }
        let count = ours.len().min(theirs.len());
        let (mut a, mut b) = (std::mem::take(&mut ours), std::mem::take(&mut theirs));
        out.extend((0..count).map(|_| a.next().zip(b.next()).expect("both have as many rows")));
        (ours, theirs) = (a, b);
        Ok(has_left || has_right)
    })
}

fn numbered<T: 'static>(rows: Batches<T>, mut next: u64, step: u64) -> Batches<(T, u64)> {
    rows.map_batches(move |rows, out| {
        let first = next;
        next += step * rows.len() as u64;
        out.extend(rows.enumerate().map(move |(at, row)| (row, first + step * at as u64)));
        Ok(())
    })
}
