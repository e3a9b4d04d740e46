//! What a task has added to accumulators. It counts only if the task succeeds.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::AnyAccumulator;
use crate::run::restore_after;

#[derive(Default)]
pub struct Updates {
    pub values: Vec<Update>,
    /// The ledgers of the cached partitions that the task read.
    claims: Vec<Ledger>,
}

/// What has been added to one accumulator.
pub struct Update {
    accumulator: Arc<dyn AnyAccumulator>,
    value: Box<dyn Any + Send>,
    /// Asking the two above for these would take most of the time of an `add`.
    address: usize,
    value_type: TypeId,
}

impl Update {
    pub fn new(accumulator: Arc<dyn AnyAccumulator>, value: Box<dyn Any + Send>) -> Self {
        let (address, value_type) = (Arc::as_ptr(&accumulator).addr(), (*value).type_id());
        Self { accumulator, value, address, value_type }
    }

    pub fn parts(&self) -> (&dyn AnyAccumulator, &dyn Any) {
        (&*self.accumulator, &*self.value)
    }

    /// The value, if this is for the accumulator at `address`.
    #[allow(unsafe_code)]
    #[inline(always)]
    fn value_for<T: 'static>(&mut self, address: usize) -> Option<&mut T> {
        let is_match = self.address == address && self.value_type == TypeId::of::<T>();
        // SAFETY: `value_type` is the type of `value`, and neither changes after `new`.
        is_match.then(|| unsafe { &mut *(&raw mut *self.value).cast::<T>() })
    }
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
    #[inline(always)]
    pub fn add<T: Send + 'static>(
        to: &Arc<impl AnyAccumulator + 'static>,
        update: T,
        merge: fn(&mut T, T),
    ) -> Option<T> {
        CURRENT.with_borrow_mut(|current| {
            let Some(current) = current else { return Some(update) };
            let address = Arc::as_ptr(to).addr();
            match current.values.iter_mut().find_map(|sum| sum.value_for(address)) {
                Some(sum) => merge(sum, update),
                None => current.start(to, update),
            }
            None
        })
    }

    #[cold]
    fn start(&mut self, to: &Arc<impl AnyAccumulator + 'static>, first: impl Any + Send) {
        self.values.push(Update::new(to.clone(), Box::new(first)));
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
        self.values.into_iter().for_each(|update| update.accumulator.apply(update.value));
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
