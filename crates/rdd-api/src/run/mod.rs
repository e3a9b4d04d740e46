//! What runs: jobs, their stages and tasks, and the guard around each operator's stream.

mod guard;
mod job;
mod metrics;
mod stage;
mod task;
mod task_context;
mod work;

use std::cell::RefCell;
use std::thread::LocalKey;

pub use job::{Job, Scheduler};
pub use metrics::{RddMetrics, TaskMetrics};
pub use stage::Stage;
pub(crate) use task::TaskSpec;
pub use task::{Task, TaskOutput, TaskValue};
pub use task_context::TaskContext;
pub(crate) use task_context::operator_workspace;
pub(crate) use work::{Sink, SinkBody, Work};

/// Runs `f` with stack to spare. Opening, pulling and dropping a lineage recurse through it.
pub(crate) fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(512 << 10, 8 << 20, f)
}

/// Runs `run` with a thread-local set to `value`, and returns what it holds at the end. Its former
/// value comes back also when `run` panics.
pub(crate) fn restore_after<T, R>(
    key: &'static LocalKey<RefCell<Option<T>>>,
    value: Option<T>,
    run: impl FnOnce() -> R,
) -> (R, Option<T>) {
    struct Restore<T: 'static>(&'static LocalKey<RefCell<Option<T>>>, Option<T>);

    impl<T> Drop for Restore<T> {
        fn drop(&mut self) {
            self.0.replace(self.1.take());
        }
    }

    let _restore = Restore(key, key.replace(value));
    (run(), key.take())
}
