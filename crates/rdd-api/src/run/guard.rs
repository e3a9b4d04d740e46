//! Opens a partition, and stands between its stream and the reader. Once a batch, the guard checks
//! for cancellation, grows the stack, counts rows, and names the operator in whatever goes wrong.

use std::any::Any;
use std::cell::Cell;

use super::metrics::Supply;
use super::with_stack;
use crate::rdd::Role;
use crate::storage::typed;
use crate::{AnyRdd, BatchSource, Batches, BoxError, Compute, Error, Rdd, Result, TaskContext};

impl<T: 'static> Rdd<T> {
    /// The rows of one partition, from the cache or computed. For use in [`Compute::compute`].
    pub fn open(&self, partition: usize, task: &TaskContext) -> Result<Batches<T>> {
        let holder = (self.0.header.role != Role::Streams).then_some(self.0.header.holders);
        let site = Site { rdd: AnyRdd::clone(self), partition, task: task.for_holder(holder) };
        let supply = Cell::new(Supply::Cache);
        let compute = || {
            supply.set(if self.0.header.is_source { Supply::Source } else { Supply::Parents });
            self.compute(&site)
        };
        let rows = site.protect(|| match self.storage() {
            None => compute(),
            Some(storage) => storage.read(partition, task, &|| Ok(Box::new(compute()?))).map(typed),
        })?;
        Ok(Batches::new(Guard { rows, site, supply: Some(supply.get()), count: 0 }))
    }

    fn compute(&self, site: &Site) -> Result<Batches<T>, BoxError> {
        let Some(lineage) = self.lineage() else { return Err(site.without_lineage().into()) };
        let compute: &dyn Any = &*lineage.compute;
        let compute =
            compute.downcast_ref::<Box<dyn Compute<Row = T>>>().expect("an RDD has one row type");
        let rows = compute.compute(site.partition, &site.task)?;
        // The cache must never keep the rows of a closure that hid its input's failure.
        Ok(if self.storage().is_some() {
            Batches::new(Guard { rows, site: site.clone(), supply: None, count: 0 })
        } else {
            rows
        })
    }
}

#[derive(Clone)]
struct Site {
    rdd: AnyRdd,
    partition: usize,
    task: TaskContext,
}

impl Site {
    #[inline]
    fn protect<R>(&self, work: impl FnOnce() -> Result<R, BoxError>) -> Result<R> {
        let result = self.task.protect(self.rdd.origin(), self.partition, work);
        result.inspect_err(|error| self.forget_if_lost(error))
    }

    fn count(&self, supply: Supply, rows: usize) {
        self.task.metrics().borrow_mut().count_partition(self.rdd.id(), supply, rows as u64);
    }

    /// A cached partition whose file is damaged is computed again when the task is.
    fn forget_if_lost(&self, error: &Error) {
        if let (Error::Lost { shuffle: None, .. }, Some(storage)) = (error, self.rdd.storage()) {
            storage.forget(self.partition);
        }
    }

    fn without_lineage(&self) -> Error {
        let lost = || Error::CheckpointLost {
            origin: self.rdd.origin().clone(),
            partition: self.partition,
        };
        self.rdd.check().err().unwrap_or_else(lost)
    }
}

struct Guard<T: 'static> {
    rows: Batches<T>,
    site: Site,
    /// `None` on the way into the cache. Those rows are counted as they come out.
    supply: Option<Supply>,
    count: usize,
}

impl<T> BatchSource<T> for Guard<T> {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        let before = out.len();
        let more = self.site.protect(|| self.rows.fill(out, max))?;
        self.count += out.len().saturating_sub(before);
        Ok(more)
    }

    fn lend<'a>(
        &'a mut self,
        buffer: &'a mut Vec<T>,
        max: usize,
    ) -> Result<Option<&'a [T]>, BoxError> {
        let rows = &mut self.rows;
        let batch = self.site.protect(move || rows.lend(buffer, max))?;
        self.count += batch.map_or(0, <[T]>::len);
        Ok(batch)
    }

    fn skip(&mut self, buffer: &mut Vec<T>, max: usize) -> Result<Option<usize>, BoxError> {
        let count = self.site.protect(|| self.rows.skip(buffer, max))?;
        self.count += count.unwrap_or(0);
        Ok(count)
    }
}

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        let rows = std::mem::replace(&mut self.rows, Batches::empty());
        with_stack(|| drop(rows));
        if let Some(supply) = self.supply {
            self.site.count(supply, self.count);
        }
    }
}
