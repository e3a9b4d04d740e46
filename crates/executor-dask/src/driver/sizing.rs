//! How much memory and how many threads each worker uses.
//!
//! Row order follows from a task's share of memory, and a task may run again anywhere. So every
//! thread in the cluster gets the same amount: what the tightest of the first workers can give.

use rdd_shuffle::MemoryBudget;

use super::Settings;
use super::bridge::Offer;
use crate::protocol::WorkerSettings;

#[derive(Clone, Copy)]
pub struct Sizing {
    pub thread_memory: usize,
    memory: Option<usize>,
    common: WorkerSettings,
}

impl Sizing {
    pub fn new<'a>(settings: &Settings, first: impl Iterator<Item = &'a Offer>) -> Self {
        let each = |offer: &Offer| {
            let budget = settings.memory.unwrap_or(offer.memory as usize / 2);
            budget / tasks_within(budget, offer.threads).max(1)
        };
        let thread_memory = first.map(each).min().unwrap_or(0).max(MemoryBudget::SMALLEST);
        Self { thread_memory, memory: settings.memory, common: settings.workers }
    }

    /// `None` if the worker lacks the memory for even one thread.
    pub fn fit(self, offer: &Offer) -> Option<WorkerSettings> {
        // A worker that joins later and is a little smaller may use more than half of its limit.
        let usable = self.memory.unwrap_or(offer.memory as usize / 4 * 3);
        let most = offer.threads.min(usable / self.thread_memory);
        let all_run =
            |&threads: &usize| tasks_within(threads * self.thread_memory, threads) == threads;
        let threads = (1..=most).rev().find(all_run)?;
        Some(WorkerSettings { threads, memory: threads * self.thread_memory, ..self.common })
    }
}

fn tasks_within(bytes: usize, threads: usize) -> usize {
    MemoryBudget::new(bytes, threads).map_or(0, |budget| budget.max_tasks())
}
