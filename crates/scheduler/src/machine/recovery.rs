//! What follows a task's failure: compute lost rows again, try again, or fail the job.

use foldhash::HashSet;
use rdd_api::{Error, Result};

use super::{Machine, StageId, TaskId};

/// How often a stage has the same thing computed again before its job fails.
const MOST_LOSSES: usize = 4;

/// Something that may go wrong only so often in one stage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    /// A map output that the stage reads was lost.
    LostInput { shuffle: u64, map: usize },
    /// A task lost its worker, its own overflow or a cached partition.
    LostWork { slot: usize },
    /// A task's code failed.
    Failed { slot: usize },
}

impl Machine {
    /// Queues the task again, or returns the error that fails its stage.
    pub(super) fn recover(
        &mut self,
        id: StageId,
        slot: usize,
        task: TaskId,
        error: Error,
    ) -> Result<()> {
        let (faults, most) = match &error {
            _ if self.stage(id).closed.is_some() => return Ok(()),
            Error::Lost { shuffle, maps, .. } => {
                let lost = shuffle.and_then(|shuffle| self.forget_input(id, shuffle, maps, task));
                (lost.unwrap_or(vec![Fault::LostWork { slot }]), MOST_LOSSES)
            }
            Error::Panic { .. } | Error::Failed { .. } | Error::Executor(_) => {
                (vec![Fault::Failed { slot }], self.attempts.saturating_sub(1))
            }
            _ => return Err(error),
        };
        if self.retry(id, slot, &faults, most) { Ok(()) } else { Err(error) }
    }

    pub(super) fn lose_worker(&mut self, id: StageId, slot: usize, worker: u64) -> Result<()> {
        self.lost_workers.insert(worker);
        if self.stage(id).closed.is_some()
            || self.retry(id, slot, &[Fault::LostWork { slot }], MOST_LOSSES)
        {
            return Ok(());
        }
        let origin = self.stage(id).stage.origin();
        Err(Error::Executor(format!(
            "a task of {origin} has lost {} workers; it may be killing them",
            MOST_LOSSES + 1
        )))
    }

    /// Marks as missing the `maps` that `task` could not read, unless they were made again after it
    /// started. Returns `None` if they are not among the stage's inputs at all.
    fn forget_input(
        &mut self,
        id: StageId,
        shuffle: u64,
        maps: &[usize],
        task: TaskId,
    ) -> Option<Vec<Fault>> {
        let input =
            self.stage(id).stage.inputs().into_iter().find(|input| input.id() == shuffle)?;
        maps.iter().find(|&&map| map < input.parent().num_partitions())?;
        let maps: HashSet<usize> = maps.iter().copied().collect();
        let forgotten = input.forget_outputs(|map, made| made.time < task && maps.contains(&map));
        Some(forgotten.into_iter().map(|map| Fault::LostInput { shuffle, map }).collect())
    }

    /// Counts `faults`, and queues the task unless one has now happened more than `most` times.
    fn retry(&mut self, id: StageId, slot: usize, faults: &[Fault], most: usize) -> bool {
        let stage = self.stage(id);
        for fault in faults {
            let count = stage.faults.entry(*fault).or_default();
            *count += 1;
            if *count > most {
                return false;
            }
        }
        stage.pending.push_front(slot);
        *stage.retries.entry(slot).or_default() += 1;
        self.plan(id);
        true
    }
}
