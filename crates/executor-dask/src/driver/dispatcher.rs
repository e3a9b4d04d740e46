//! The thread that sends tasks to workers, and reports one end for each to the scheduler.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender};
use foldhash::HashMap;
use rdd_api::ship::{Held, Release, Watcher};
use rdd_api::{Error, Result, Task};
use rdd_scheduler::Completion;

use super::bridge::Notice;
use super::member::Attempt;
use super::placement::{Durations, Launched};
use super::roster::Roster;
use super::{Event, Settings};
use crate::protocol::Order;

/// How often deadlines and cancellation flags are looked at while there are tasks.
const REVIEW_INTERVAL: Duration = Duration::from_millis(50);

pub struct Dispatcher {
    roster: Roster,
    settings: Settings,
    watcher: Watcher,
    next_task: u64,
    tasks: BTreeMap<u64, Launched>,
    /// The tasks that are on no worker yet.
    queue: BTreeSet<u64>,
    /// By stage.
    durations: HashMap<u64, Durations>,
    /// Without the bridge, no worker will ever join.
    has_bridge: bool,
}

impl Dispatcher {
    pub fn new(roster: Roster, settings: Settings, events: Sender<Event>) -> Self {
        let watcher = Arc::new(move |release| drop(events.send(Event::Release(release))));
        let (next_task, tasks, queue, durations) = Default::default();
        Self { roster, settings, watcher, next_task, tasks, queue, durations, has_bridge: true }
    }

    /// Returns on [`Event::Stop`].
    pub fn run(mut self, events: &Receiver<Event>) {
        let mut next_review = Instant::now();
        loop {
            let event = if self.tasks.is_empty() {
                events.recv().map_err(RecvTimeoutError::from)
            } else {
                events.recv_deadline(next_review)
            };
            if matches!(event, Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            // A result's serde or `Drop` may panic. Its completion reports that as it unwinds.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| event.map(|event| self.handle(event))));
            if Instant::now() >= next_review {
                self.review();
                next_review = Instant::now() + REVIEW_INTERVAL;
            }
            self.place_queued();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Launch(task, completion) => self.enqueue(task, completion),
            Event::Ended(worker, task, reply) => self.end_attempt(worker, task, reply),
            Event::Release(release) => {
                if let Release::Dropped(Held::Stage(stage)) = release {
                    self.durations.remove(&stage);
                }
                self.roster.release(release);
            }
            Event::Notice(Notice::Joined(offer), Some(link)) => self.roster.add(offer, link),
            Event::Notice(Notice::Trouble { reason } | Notice::Refused { reason }, _) => {
                self.roster.warn(reason)
            }
            Event::LinkEnded(worker) => self.lose_worker(worker),
            Event::BridgeEnded(words) => {
                self.has_bridge = false;
                self.roster.warn(words);
            }
            Event::Notice(..) | Event::Stop => {}
        }
    }

    fn enqueue(&mut self, task: Task, completion: Completion) {
        let prepared = task.stage().shipment().and_then(|shipment| {
            shipment.watch(&self.watcher);
            Ok((shipment.id(), task.cached_inputs()?))
        });
        let (stage, cached) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return fail(task, completion, error),
        };
        let (since, workers) = (Instant::now(), Vec::new());
        let launched =
            Launched { task, completion, stage, since, cached, workers, is_cancelled: false };
        self.next_task += 1;
        self.tasks.insert(self.next_task, launched);
        self.queue.insert(self.next_task);
    }

    /// A thread takes a task that is better off elsewhere only if it finds no other.
    fn place_queued(&mut self) {
        let mut free: usize = self.roster.members.values().map(|it| it.free_threads()).sum();
        for may_move in [false, true] {
            let mut after = 0;
            while free > 0
                && let Some(&id) = self.queue.range(after + 1..).next()
            {
                after = id;
                let launched = &self.tasks[&id];
                let is_patient =
                    !may_move || launched.since.elapsed() < self.settings.locality_wait;
                if launched.task.cancellation().is_cancelled() {
                    self.fail_queued(id, Error::Cancelled);
                } else if let Some(worker) = launched.place(&self.roster, is_patient) {
                    self.queue.remove(&id);
                    self.start_attempt(id, worker);
                    free -= 1;
                }
            }
        }
    }

    fn start_attempt(&mut self, id: u64, worker: u64) {
        let launched = self.tasks.get_mut(&id).expect("the task has been launched");
        let others = |holders: &[u64]| {
            self.roster.peers(holders.iter().copied().filter(|&holder| holder != worker))
        };
        // Tasks that ended while this one waited may have cached its input.
        let cached = launched.task.cached_inputs().unwrap_or_default();
        let cached = cached.iter().map(|(at, holders)| (*at, others(holders)));
        let cached = cached.filter(|(_, peers)| !peers.is_empty()).collect();
        let shipment = launched.task.stage().shipment().expect("the stage has been packed");
        let member = self.roster.prepare(worker, shipment);
        let order = Order::Run { task: id, stage: launched.stage, cached };
        member.send(order, Some(launched.task.to_bytes().into()));
        member.attempts.insert(id, Attempt { started: Instant::now(), output: launched.output() });
        launched.workers.push(worker);
    }

    /// The first attempt to end is the one that counts.
    fn end_attempt(&mut self, worker: u64, id: u64, reply: Result<Vec<u8>>) {
        let Some(member) = self.roster.members.get_mut(&worker) else { return };
        let (Some(attempt), Some(launched)) = (member.attempts.remove(&id), self.tasks.remove(&id))
        else {
            return;
        };
        let Launched { task, completion, stage, workers, .. } = launched;
        self.cancel_on(id, workers.into_iter().filter(|&other| other != worker));
        let output = reply.and_then(move |reply| task.decode_reply(worker, &reply));
        let has_failed = output.is_err();
        if !has_failed {
            self.durations.entry(stage).or_default().add(attempt.started.elapsed());
        }
        completion.finish_on(worker, output);
        if has_failed {
            self.pass_on_cancellations();
        }
    }

    fn lose_worker(&mut self, worker: u64) {
        let Some(member) = self.roster.remove(worker) else { return };
        for id in member.attempts.keys() {
            let Some(launched) = self.tasks.get_mut(id) else { continue };
            launched.workers.retain(|&other| other != worker);
            if launched.workers.is_empty()
                && let Some(Launched { task, completion, .. }) = self.tasks.remove(id)
            {
                drop(task);
                completion.worker_lost(worker);
            }
        }
    }

    fn review(&mut self) {
        self.pass_on_cancellations();
        self.give_up_without_workers();
        self.repeat_stragglers();
    }

    fn pass_on_cancellations(&mut self) {
        let is_new = |it: &Launched| !it.is_cancelled && it.task.cancellation().is_cancelled();
        let ids: Vec<_> =
            self.tasks.iter().filter(|(_, it)| is_new(it)).map(|(id, _)| *id).collect();
        for id in ids {
            if let Some(launched) = self.tasks.get_mut(&id) {
                launched.is_cancelled = true;
                let workers = launched.workers.clone();
                self.cancel_on(id, workers.into_iter());
            }
            self.fail_queued(id, Error::Cancelled);
        }
    }

    fn give_up_without_workers(&mut self) {
        let Some(empty_since) = self.roster.empty_since else { return };
        let is_overdue = |id: &u64| {
            !self.has_bridge
                || empty_since.max(self.tasks[id].since).elapsed() > self.settings.timeout
        };
        for id in self.queue.iter().copied().filter(is_overdue).collect::<Vec<_>>() {
            self.fail_queued(id, self.settings.lacks_workers(0, self.roster.trouble.as_deref()));
        }
    }

    /// Uses only threads that no queued task has taken.
    fn repeat_stragglers(&mut self) {
        let Some(patience) = self.settings.straggler_wait else { return };
        self.place_queued();
        let is_straggling = |id: &u64, launched: &Launched| {
            let [worker] = launched.workers[..] else { return false };
            let running = self.roster.members[&worker].attempts[id].started.elapsed();
            let is_slow = |durations: &Durations| durations.is_straggling(running);
            running > patience && self.durations.get(&launched.stage).is_some_and(is_slow)
        };
        let stragglers =
            self.tasks.iter().filter(|(id, it)| !it.is_cancelled && is_straggling(id, it));
        for id in stragglers.map(|(id, _)| *id).collect::<Vec<_>>() {
            if let Some(worker) = self.tasks[&id].place(&self.roster, false) {
                self.start_attempt(id, worker);
            }
        }
    }

    fn cancel_on(&self, id: u64, workers: impl Iterator<Item = u64>) {
        for member in workers.filter_map(|worker| self.roster.members.get(&worker)) {
            member.send(Order::Cancel(id), None);
        }
    }

    fn fail_queued(&mut self, id: u64, error: Error) {
        if self.queue.remove(&id)
            && let Some(Launched { task, completion, .. }) = self.tasks.remove(&id)
        {
            fail(task, completion, error);
        }
    }
}

fn fail(task: Task, completion: Completion, error: Error) {
    // The job's caller may wake at once, and expects to hold the last reference to its RDDs.
    drop(task);
    completion.finish(Err(error));
}
