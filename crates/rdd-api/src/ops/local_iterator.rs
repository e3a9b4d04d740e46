use std::mem::take;
use std::vec;

use crate::run::TaskSpec;
use crate::shared::Updates;
use crate::{
    BATCH_ROWS, Batches, Cancellation, Data, Error, Operator, Origin, Rdd, Result, TaskContext,
};

/// How often one partition may be lost and computed again while it is read.
const MOST_LOSSES: usize = 4;

/// The rows of an RDD, one at a time. See [`Rdd::to_local_iterator`].
pub struct LocalIterator<T: 'static> {
    batch: vec::IntoIter<T>,
    /// Boxed, so that no call sees the address of `batch`, which can then stay in registers.
    reader: Box<Reader<T>>,
}

struct Reader<T: 'static> {
    rdd: Rdd<T>,
    origin: Origin,
    next_partition: usize,
    open: Option<OpenPartition<T>>,
    has_failed: bool,
}

struct OpenPartition<T> {
    index: usize,
    task: TaskContext,
    rows: Option<Batches<T>>,
    delivered: u64,
    /// Rows that were delivered before the partition was lost and opened again.
    to_skip: u64,
    losses: usize,
    updates: Updates,
}

impl<T: 'static> Rdd<T> {
    /// The rows in order, computed as they are read, and no further once the iterator is dropped.
    /// An error is its last item.
    ///
    /// Shuffles run as usual. The last stage runs on the reading thread, which holds one batch.
    /// Where tasks run in other processes, it holds one partition instead. Reading on this thread
    /// is no job: listeners do not see it, and of the ways to cancel only a `Stopper` ends it.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let mut rows = ctx.range(0..u64::MAX).map(|n| n * 2).to_local_iterator();
    /// assert_eq!(rows.nth(2).transpose()?, Some(4));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn to_local_iterator(&self) -> LocalIterator<T>
    where
        T: Data,
    {
        let _operator = Operator::enter("to_local_iterator");
        let (rdd, origin) = (self.clone(), Origin::here("to_local_iterator"));
        let reader = Reader { rdd, origin, next_partition: 0, open: None, has_failed: false };
        LocalIterator { batch: vec::IntoIter::default(), reader: Box::new(reader) }
    }
}

impl<T: Data> Reader<T> {
    /// The next rows, in the buffer of the used-up `batch`. None, if the RDD has ended.
    #[cold]
    fn next_batch(&mut self, mut batch: vec::IntoIter<T>) -> Result<vec::IntoIter<T>> {
        while batch.len() == 0 && !self.has_failed {
            let more = self.advance(&mut batch);
            if !more.inspect_err(|_| (self.has_failed, self.open) = (true, None))? {
                break;
            }
        }
        Ok(batch)
    }

    /// Does some work towards the next batch. Returns whether there may be more.
    fn advance(&mut self, batch: &mut vec::IntoIter<T>) -> Result<bool> {
        let _operator = Operator::resume(&self.origin);
        let Some(open) = &mut self.open else { return self.open_next(batch) };
        let (more, updates) = Updates::gather(|| open.fill(&self.rdd, batch));
        open.updates.absorb(updates);
        match more {
            Ok(true) => {}
            Ok(false) => {
                self.open.take().into_iter().for_each(|open| open.updates.settled().apply())
            }
            Err(Error::Lost { .. }) if open.losses < MOST_LOSSES => {
                // A job over the partition meets the same loss, and the scheduler mends it.
                *open = OpenPartition {
                    to_skip: open.delivered,
                    delivered: open.delivered,
                    losses: open.losses + 1,
                    ..OpenPartition::new(&self.rdd, open.index)
                };
                self.rdd.run_on([open.index], (), |(), mut rows, _| {
                    // Its updates are those of the attempt that follows.
                    Updates::gather(|| {
                        while rows.lend(&mut Vec::new(), BATCH_ROWS)?.is_some() {}
                        Ok(())
                    })
                    .0
                })?;
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn open_next(&mut self, batch: &mut vec::IntoIter<T>) -> Result<bool> {
        self.rdd.check_can_run()?;
        let index = self.next_partition;
        if index == self.rdd.num_partitions() {
            return Ok(false);
        }
        self.next_partition += 1;
        if self.rdd.context().scheduler().ships_tasks() {
            let mut parts = self.rdd.run_on([index], (), |(), rows, _| rows.into_vec())?;
            *batch = parts.remove(0).into_iter();
        } else {
            // A job with no tasks of its own still runs the shuffles that they would need.
            self.rdd.count_each([])?;
            self.open = Some(OpenPartition::new(&self.rdd, index));
        }
        Ok(true)
    }
}

impl<T: 'static> OpenPartition<T> {
    fn new(rdd: &Rdd<T>, index: usize) -> Self {
        let spec = TaskSpec { partition: index, expected_digest: None };
        let task = TaskContext::new(rdd.context(), spec, Cancellation::default());
        Self {
            index,
            task,
            rows: None,
            delivered: 0,
            to_skip: 0,
            losses: 0,
            updates: Updates::default(),
        }
    }

    fn fill(&mut self, rdd: &Rdd<T>, batch: &mut vec::IntoIter<T>) -> Result<bool> {
        let rows = match &mut self.rows {
            Some(rows) => rows,
            None => self.rows.insert(rdd.open(self.index, &self.task)?),
        };
        let max = (self.delivered as usize).clamp(16, BATCH_ROWS);
        let more = rows
            .refill(batch, max)
            .map_err(|error| Error::of(rdd.origin(), Some(self.index), error))?;
        let skipped = self.to_skip.min(batch.len() as u64);
        batch.take(skipped as usize).for_each(drop);
        self.to_skip -= skipped;
        self.delivered += batch.len() as u64;
        Ok(more)
    }
}

impl<T: Data> Iterator for LocalIterator<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        if self.batch.len() == 0 {
            match self.reader.next_batch(take(&mut self.batch)) {
                Ok(batch) => self.batch = batch,
                Err(error) => return Some(Err(error)),
            }
        }
        self.batch.next().map(Ok)
    }
}
