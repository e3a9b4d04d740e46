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
    /// Returns whether it did.
    ///
    /// A failure is left for the spill that cannot be put off, should it come to one.
    pub fn offer(&mut self, holder: Arc<dyn Spillable>, budget: &MemoryBudget) -> bool {
        let Some(turn) = budget.turn_to_spill_ahead() else { return false };
        self.wait();
        let thread = thread::Builder::new().name("rdd-spill".into());
        self.0 = thread.spawn(move || Usage::measure(|| turn.run(holder)).1).ok();
        self.0.is_some()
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

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::Result;

    struct Holder<F>(F);

    impl<F: Fn() + Send + Sync> Spillable for Holder<F> {
        fn spillable_bytes(&self) -> usize {
            0
        }

        fn spill(&self) -> Result<()> {
            (self.0)();
            Ok(())
        }
    }

    #[test]
    fn one_spill_runs_beside_its_task_and_counts_for_it() {
        let (budget, meeting) = (MemoryBudget::new(1 << 20, 1).unwrap(), Arc::new(Barrier::new(2)));
        let in_the_spill = meeting.clone();
        let holder = Arc::new(Holder(move || {
            in_the_spill.wait();
            Usage::count(|usage| usage.spilled_bytes += 7);
        }));
        let ((), usage) = Usage::measure(|| {
            let mut ahead = SpillAhead::default();
            assert!(!ahead.offer(holder.clone(), &budget));
            budget.note_spill(true);
            assert!(ahead.offer(holder.clone(), &budget));
            assert!(!SpillAhead::default().offer(holder.clone(), &budget));
            meeting.wait();
        });
        assert_eq!((usage.spilled_bytes, Arc::strong_count(&holder)), (7, 1));
    }

    #[test]
    #[should_panic = "in a row's Serialize"]
    fn a_panic_reaches_the_task() {
        let budget = MemoryBudget::new(1 << 20, 1).unwrap();
        budget.note_spill(true);
        SpillAhead::default().offer(Arc::new(Holder(|| panic!("in a row's Serialize"))), &budget);
    }
}
