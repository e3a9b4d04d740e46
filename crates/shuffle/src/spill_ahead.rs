//! Lets a task go on while a spill waits for the disk.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::{MemoryBudget, Spillable, Usage};

/// At most one spill, on a thread of its own. Dropping this waits for it, so no file outlives a job.
#[derive(Default)]
pub struct SpillAhead(Option<JoinHandle<Usage>>);

impl SpillAhead {
    /// Starts to spill `holder`, if spills have had to wait for the disk and none is under way.
    ///
    /// A failure is left for the spill that cannot be put off, should it come to one.
    pub fn offer(&mut self, holder: Arc<dyn Spillable>, budget: &MemoryBudget) {
        let Some(turn) = budget.turn_to_spill_ahead() else { return };
        self.wait();
        let thread = thread::Builder::new().name("rdd-spill".into());
        self.0 = thread.spawn(move || Usage::measure(|| turn.run(holder)).1).ok();
    }

    pub fn wait(&mut self) {
        match self.0.take().map(JoinHandle::join) {
            Some(Ok(spilled)) => Usage::count(|usage| usage.add(&spilled)),
            Some(Err(panic)) if !thread::panicking() => resume_unwind(panic),
            _ => {}
        }
    }
}

impl Drop for SpillAhead {
    fn drop(&mut self) {
        self.wait();
    }
}
