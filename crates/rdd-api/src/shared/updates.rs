//! What a task has added to accumulators. It counts only if the task succeeds.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::AnyAccumulator;
use crate::run::restore_after;

#[derive(Default)]
pub struct Updates {
    pub values: Vec<(Arc<dyn AnyAccumulator>, Box<dyn Any + Send>)>,
    /// The ledgers of the cached partitions that the task read.
    claims: Vec<Ledger>,
}

/// The updates made while one partition was cached. The task that made them may yet fail, and its
/// retry would only read the cache, so they go to the first reader that succeeds.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Entry>>);

#[derive(Default)]
struct Entry {
    unsettled: Option<Updates>,
    is_settled: bool,
}

thread_local! {
    static CURRENT: RefCell<Option<Updates>> = const { RefCell::new(None) };
}

impl Updates {
    /// Runs some of a task, and returns what it added.
    pub fn gather<R>(run: impl FnOnce() -> R) -> (R, Self) {
        let (value, updates) = restore_after(&CURRENT, Some(Self::default()), run);
        (value, updates.unwrap_or_default())
    }

    pub fn is_in_task() -> bool {
        CURRENT.with_borrow(Option::is_some)
    }

    /// Adds `update` to the task on this thread, or gives it back if there is none.
    #[inline]
    pub fn add<T: Send + 'static>(
        to: &Arc<impl AnyAccumulator + 'static>,
        update: T,
        merge: fn(&mut T, T),
    ) -> Option<T> {
        CURRENT.with_borrow_mut(|current| {
            let Some(current) = current else { return Some(update) };
            let is_target = |other: &Arc<_>| std::ptr::addr_eq(Arc::as_ptr(other), Arc::as_ptr(to));
            match current.values.iter_mut().find(|(accumulator, _)| is_target(accumulator)) {
                Some((_, sum)) => {
                    merge(sum.downcast_mut().expect("an accumulator has one type"), update)
                }
                None => current.values.push((to.clone(), Box::new(update))),
            }
            None
        })
    }

    pub fn add_to_current_task(self) {
        in_current(|current| current.absorb(self));
    }

    /// These updates, with those of each claimed ledger that no other task has settled.
    pub fn settled(mut self) -> Self {
        while let Some(ledger) = self.claims.pop() {
            let mut entry = ledger.0.lock();
            entry.is_settled = true;
            self.absorb(entry.unsettled.take().unwrap_or_default());
        }
        self
    }

    pub fn apply(self) {
        self.values.into_iter().for_each(|(accumulator, update)| accumulator.apply(update));
    }

    pub fn absorb(&mut self, other: Self) {
        self.values.extend(other.values);
        self.claims.extend(other.claims);
    }
}

impl Ledger {
    /// Takes the updates of a partition that has just been cached, unless it was counted before.
    pub fn enter(&self, updates: Updates) {
        let mut entry = self.0.lock();
        entry.unsettled = (!entry.is_settled).then_some(updates);
    }

    /// Has the current task settle this ledger if it succeeds.
    pub fn claim(&self) {
        if !self.0.lock().is_settled {
            in_current(|current| current.claims.push(self.clone()));
        }
    }
}

fn in_current(change: impl FnOnce(&mut Updates)) {
    CURRENT.with_borrow_mut(|current| current.as_mut().map(change));
}
