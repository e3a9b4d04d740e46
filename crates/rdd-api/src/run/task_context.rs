use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use super::{TaskSpec, with_stack};
use crate::{BoxError, Cancellation, Context, Error, Origin, Result, TaskMetrics, Workspace};

/// The running task, as one operator in it sees it.
#[derive(Clone)]
pub struct TaskContext {
    shared: Rc<Shared>,
    /// The operator's place among those in the stage that hold rows, from 1.
    holder: usize,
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
            holder: 1,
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
        self.shared.workspace.part(2 * (self.holder + 1))
    }

    /// The workspace of what ends a stream: a shuffle writer or the cache.
    pub(crate) fn output_workspace(&self) -> Workspace {
        self.shared.workspace.part(4)
    }

    pub(crate) fn expected_digest(&self) -> Option<u64> {
        self.shared.spec.expected_digest
    }

    pub(crate) fn metrics(&self) -> &RefCell<TaskMetrics> {
        &self.shared.metrics
    }

    pub(crate) fn for_holder(&self, holder: usize) -> Self {
        Self { shared: self.shared.clone(), holder: holder.max(1) }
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
