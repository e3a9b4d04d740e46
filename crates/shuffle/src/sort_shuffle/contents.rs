//! Which attempts, runs and files make up a store.

use std::cmp::Reverse;
use std::sync::Arc;

use super::run::{Run, RunId};
use super::spill_file::SpillFile;
use crate::{Error, Result, StoreSpec};

#[derive(Default)]
pub struct Contents {
    /// The committed attempt of each map.
    pub committed: Vec<Option<u32>>,
    pub missing: usize,
    pub writers: usize,
    /// For each attempt, whether it is committed or may yet be.
    pub is_live: Vec<bool>,
    pub sizes: Vec<u64>,
    pub resident: Vec<Arc<Run>>,
    /// Runs that are being written to a file, and stay readable until it is finished.
    pub spilling: Vec<Arc<Run>>,
    pub files: Vec<Arc<SpillFile>>,
    /// The size of all files so far.
    pub spilled_bytes: u64,
}

impl Contents {
    pub fn is_committed(&self, run: &RunId) -> bool {
        self.committed[run.map] == Some(run.attempt)
    }

    /// Takes runs until they have `bytes`. A reader comes to a file once for each of its maps that
    /// is not next to another. So it takes finished maps in order, then the running ones that have most.
    pub fn take_runs_to_spill(&mut self, bytes: usize) -> Vec<Arc<Run>> {
        let mut running = foldhash::HashMap::<u32, usize>::default();
        for run in self.resident.iter().filter(|run| !self.is_committed(&run.id)) {
            *running.entry(run.id.attempt).or_default() += run.footprint();
        }
        self.resident.sort_by_cached_key(|run| (running.get(&run.id.attempt).map(Reverse), run.id));
        let mut taken = 0;
        let is_needed = |run: &&Arc<Run>| {
            let is_needed = taken < bytes;
            taken += run.footprint();
            is_needed
        };
        let count = self.resident.iter().take_while(is_needed).count();
        self.resident.drain(..count).collect()
    }

    /// About the least that the files will come to, if the maps still to start are like the others.
    pub fn likely_spilled_bytes(&self) -> u64 {
        let (maps, started) = (self.committed.len(), self.is_live.len());
        self.spilled_bytes / started.max(1) as u64 * maps as u64
    }

    pub fn is_all_on_disk(&self) -> bool {
        (self.missing, self.writers, self.resident.len(), self.spilling.len()) == (0, 0, 0, 0)
    }

    pub fn drop_dead_files(&mut self) {
        self.files.retain(|file| file.runs.iter().any(|run| self.is_live[run.attempt as usize]));
    }

    pub fn check_complete(&self, spec: &StoreSpec) -> Result<()> {
        if self.missing == 0 {
            return Ok(());
        }
        let maps = (0..spec.maps).filter(|&map| self.committed[map].is_none()).collect();
        Err(Error::Lost { shuffle: spec.shuffle, maps, cause: "a map output is missing".into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, MemoryBudget};

    #[test]
    fn the_maps_that_have_started_tell_how_much_will_be_spilled() {
        let (committed, is_live) = (vec![None; 16], vec![true; 2]);
        let contents = Contents { committed, is_live, spilled_bytes: 100, ..Contents::default() };
        assert_eq!(contents.likely_spilled_bytes(), 800);
    }

    #[test]
    fn finished_maps_spill_first_and_then_the_running_one_that_has_most() {
        let budget = MemoryBudget::new(1 << 20, 1).unwrap();
        let run = |(sequence, map): (u32, usize)| {
            let id = RunId { map, attempt: map as u32, sequence };
            Arc::new(Run::new(
                id,
                &[Block { bucket: 0, bytes: &[0; 100] }],
                None,
                budget.overdraw(0),
            ))
        };
        let resident = Vec::from_iter((0..).zip([0, 3, 1, 2, 1, 0, 1, 3]).map(run));
        let two_runs = resident[0].footprint() + 1;
        let committed = vec![None, None, Some(2), Some(3)];
        let mut contents = Contents { committed, resident, ..Contents::default() };
        let mut take =
            |bytes| Vec::from_iter(contents.take_runs_to_spill(bytes).iter().map(|run| run.id.map));
        assert_eq!(
            [take(two_runs), take(2 * two_runs), take(usize::MAX)],
            [vec![2, 3], vec![3, 1, 1], vec![0, 0, 1]]
        );
    }
}
