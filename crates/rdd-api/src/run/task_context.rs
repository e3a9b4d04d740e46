use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use super::{TaskSpec, with_stack};
use crate::{BoxError, Cancellation, Context, Error, Origin, Result, TaskMetrics, Workspace};

/// The running task, as one operator in it sees it.
#[derive(Clone)]
pub struct TaskContext {
    shared: Rc<Shared>,
    /// The operator's place among those in the stage that hold rows, from 1. Actions, sinks and
    /// custom RDDs have none.
    holder: Option<usize>,
}

struct Shared {
    context: Context,
    spec: TaskSpec,
    workspace: Workspace,
    /// An input's error that had to pass through an iterator. It stays, in case a closure catches
    /// the unwinding.
    aborted: RefCell<Option<BoxError>>,
    metrics: RefCell<TaskMetrics>,
}

/// The part of a task's workspace for the stage's `holder`th operator. Most stages have only one, so
/// the first gets half. The others get a sixth, an eighth, a tenth and so on.
pub(crate) fn operator_workspace(task: &Workspace, holder: usize) -> Workspace {
    task.part(if holder == 1 { 2 } else { 2 * (holder + 1) })
}

impl TaskContext {
    pub(crate) fn new(context: &Context, spec: TaskSpec, cancellation: Cancellation) -> Self {
        let workspace = context.workspace().clone().with_cancellation(cancellation);
        Self {
            shared: Rc::new(Shared {
                context: context.clone(),
                spec,
                workspace,
                aborted: RefCell::default(),
                metrics: RefCell::default(),
            }),
            holder: None,
        }
    }

    /// The partition that the task computes, in the last RDD of its stage.
    pub fn partition(&self) -> usize {
        self.shared.spec.partition
    }

    /// The memory that this operator may keep live, and where to put the rest.
    ///
    /// The amount depends only on the operator's own lineage. So an RDD has one row order,
    /// whichever stage computes it.
    pub fn workspace(&self) -> Workspace {
        match self.holder {
            Some(holder) => operator_workspace(&self.shared.workspace, holder),
            None => self.output_workspace(),
        }
    }

    /// The workspace of what ends a stream: a shuffle writer, the cache, a sink or an action.
    pub(crate) fn output_workspace(&self) -> Workspace {
        self.shared.workspace.part(4)
    }

    pub(crate) fn expected_digest(&self) -> Option<u64> {
        self.shared.spec.expected_digest
    }

    pub(crate) fn metrics(&self) -> &RefCell<TaskMetrics> {
        &self.shared.metrics
    }

    pub(crate) fn for_holder(&self, holder: Option<usize>) -> Self {
        Self { shared: self.shared.clone(), holder }
    }

    /// Fails the task from inside an iterator. It returns only where panics cannot unwind.
    pub(crate) fn abort(&self, error: BoxError) {
        self.shared.aborted.borrow_mut().get_or_insert(error);
        if cfg!(panic = "unwind") {
            panic::resume_unwind(Box::new(()));
        }
    }

    /// Runs some of the work of `origin`, and turns whatever goes wrong into an [`Error`].
    #[inline]
    pub(crate) fn protect<R>(
        &self,
        origin: &Origin,
        partition: usize,
        work: impl FnOnce() -> Result<R, BoxError>,
    ) -> Result<R> {
        let (mut work, mut value) = (Some(work), None);
        self.protect_dyn(origin, partition, &mut || {
            value = work.take().map(|work| work()).transpose()?;
            Ok(())
        })?;
        Ok(value.expect("the work has run"))
    }

    fn protect_dyn(
        &self,
        origin: &Origin,
        partition: usize,
        work: &mut dyn FnMut() -> Result<(), BoxError>,
    ) -> Result<()> {
        if self.shared.workspace.cancellation().is_cancelled() || self.shared.context.is_stopped() {
            return Err(Error::Cancelled);
        }
        let outcome = with_stack(|| panic::catch_unwind(AssertUnwindSafe(work)));
        if let Some(error) = self.shared.aborted.take() {
            let error = Error::of(origin, Some(partition), error);
            self.shared.aborted.replace(Some(error.clone().into()));
            return Err(error);
        }
        match outcome {
            Ok(result) => result.map_err(|error| Error::of(origin, Some(partition), error)),
            Err(payload) => Err(Error::panic(origin, Some(partition), &*payload)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rdd_shuffle::{MemoryBudget, SortShuffle};

    use super::*;

    #[test]
    fn the_first_operator_has_half_of_a_share_and_four_fit_in_it() {
        let (folder, budget) =
            (tempfile::tempdir().unwrap(), MemoryBudget::new(48 << 20, 1).unwrap());
        let backend = SortShuffle::new(budget.clone(), &[folder.path()]).unwrap();
        let task = Workspace::new(Arc::new(backend), budget);
        let parts = [1, 2, 3, 4].map(|holder| operator_workspace(&task, holder).memory());
        assert_eq!(parts[0], task.memory() / 2);
        assert!(parts.iter().sum::<usize>() < task.memory());
    }
}
