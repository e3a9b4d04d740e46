//! Where a task runs, and when it is worth a second attempt.

use std::time::{Duration, Instant};

use rdd_api::Task;
use rdd_api::ship::CachedPartition;
use rdd_scheduler::Completion;

use super::member::Member;
use super::roster::Roster;

/// A task straggles once it has taken this many times as long as its stage's median task.
const STRAGGLER_FACTOR: u32 = 4;

/// A task that the scheduler has launched.
pub struct Launched {
    pub task: Task,
    pub completion: Completion,
    pub stage: u64,
    pub since: Instant,
    /// The cached partitions that it may read, nearest first, each with its holders.
    pub cached: Vec<(CachedPartition, Vec<u64>)>,
    /// Those with an attempt at it now.
    pub workers: Vec<u64>,
    pub is_cancelled: bool,
}

impl Launched {
    pub fn output(&self) -> Option<(u64, usize)> {
        self.task.stage().shuffle().map(|shuffle| (shuffle.id(), self.task.partition()))
    }

    /// The freest worker that holds the task's nearest cached input. If none holds any, or the task
    /// is not `patient`, the freest of all.
    pub fn place(&self, roster: &Roster, is_patient: bool) -> Option<u64> {
        let live = |holders: &'_ [u64]| holders.iter().any(|id| roster.members.contains_key(id));
        let holders = self.cached.iter().map(|(_, holders)| holders).find(|holders| live(holders));
        let near = holders.into_iter().flatten().filter_map(|id| roster.members.get(id));
        let may_go_anywhere = holders.is_none() || !is_patient;
        self.freest(near)
            .or_else(|| self.freest(roster.members.values().filter(|_| may_go_anywhere)))
    }

    fn freest<'a>(&self, members: impl Iterator<Item = &'a Member>) -> Option<u64> {
        // An attempt that has lost could still commit its output over this one's.
        let is_rival = |member: &Member| {
            self.workers.contains(&member.peer.id)
                || member
                    .attempts
                    .values()
                    .any(|it| it.output.is_some() && it.output == self.output())
        };
        let free = members.filter(|member| member.free_threads() > 0 && !is_rival(member));
        free.min_by_key(|member| std::cmp::Reverse(member.free_threads())).map(|it| it.peer.id)
    }
}

/// How long the finished tasks of one stage took.
#[derive(Default)]
pub struct Durations(Vec<Duration>);

impl Durations {
    pub fn add(&mut self, duration: Duration) {
        self.0.insert(self.0.partition_point(|other| *other < duration), duration);
    }

    pub fn is_straggling(&self, running: Duration) -> bool {
        let median = self.0.get(self.0.len() / 2);
        median.is_some_and(|median| running > *median * STRAGGLER_FACTOR)
    }
}
