//! Takes in a store's runs, turns them into files when memory is short, and opens readers on both.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{RwLock, RwLockReadGuard};

use super::contents::Contents;
use super::file_cursor::FileCursor;
use super::file_part::FilePart;
use super::file_writer::FileWriter;
use super::frame::FrameBuilder;
use super::page_cache::Share;
use super::reader::{Cursor, MergeReader};
use super::reading::Reading;
use super::room::Room;
use super::run::{Run, RunId};
use super::scratch::Scratch;
use super::spill_file::SpillFile;
use crate::spill_ahead::SpillAhead;
use crate::{Block, BlockReader, BlockStore, BlockWriter, StoreSpec};
use crate::{MemoryBudget, Result, Spillable};

const LARGEST_PLAIN_OVERFLOW: usize = 256 << 20;

pub struct Store {
    spec: StoreSpec,
    budget: MemoryBudget,
    scratch: Arc<Scratch>,
    share: Share,
    room: Room,
    contents: RwLock<Contents>,
    /// The bytes of `Contents::resident`, readable without the lock.
    resident_bytes: AtomicUsize,
}

impl Store {
    pub fn new(spec: StoreSpec, budget: MemoryBudget, scratch: Arc<Scratch>) -> Arc<Self> {
        let contents = RwLock::new(Contents {
            committed: vec![None; spec.maps],
            missing: spec.maps,
            sizes: vec![0; spec.buckets],
            ..Contents::default()
        });
        let resident_bytes = AtomicUsize::new(0);
        // A store on disk may be taking a spilled cache, so it must not wait for other spills.
        let room = Room::new(budget.clone(), !spec.on_disk);
        let share = scratch.page_cache.share_for(&spec);
        let store = Arc::new(Self { spec, budget, scratch, share, room, contents, resident_bytes });
        store.budget.register(Arc::<Self>::downgrade(&store));
        store
    }

    fn make_resident(&self, contents: &mut Contents, runs: impl IntoIterator<Item = Arc<Run>>) {
        for run in runs.into_iter().filter(|run| contents.is_live[run.id.attempt as usize]) {
            self.resident_bytes.fetch_add(run.footprint(), Relaxed);
            contents.resident.push(run);
        }
    }

    fn commit(&self, attempt: RunId, sizes: &[u64]) -> Result<()> {
        let mut contents = self.contents.write();
        if let Some(replaced) = contents.committed[attempt.map].replace(attempt.attempt) {
            self.discard(&mut contents, replaced);
        } else {
            contents.missing -= 1;
            contents.sizes.iter_mut().zip(sizes).for_each(|(total, size)| *total += size);
        }
        let is_complete = contents.missing == 0;
        drop(contents);
        if is_complete {
            self.room.close_pages();
        }
        if self.spec.on_disk && is_complete { self.spill_all() } else { Ok(()) }
    }

    fn spill_all(&self) -> Result<()> {
        while self.spillable_bytes() > 0 {
            self.spill()?;
        }
        Ok(())
    }

    /// A small overflow is read back and removed before it reaches the disk, so lz4 would only cost time.
    fn frame_builder(&self) -> FrameBuilder {
        let spilled = self.contents.read().spilled_bytes;
        if self.spec.is_overflow()
            && spilled < LARGEST_PLAIN_OVERFLOW.min(self.budget.total()) as u64
        {
            FrameBuilder::plain()
        } else {
            FrameBuilder::default()
        }
    }

    fn discard(&self, contents: &mut Contents, attempt: u32) {
        contents.is_live[attempt as usize] = false;
        for run in contents.resident.extract_if(.., |run| run.id.attempt == attempt) {
            self.resident_bytes.fetch_sub(run.footprint(), Relaxed);
        }
        contents.drop_dead_files();
        self.room.close_pages();
    }
}

impl Spillable for Store {
    fn spillable_bytes(&self) -> usize {
        self.resident_bytes.load(Relaxed)
    }

    fn is_spent(&self) -> bool {
        self.contents.try_read().is_some_and(|contents| contents.is_all_on_disk())
    }

    fn spill(&self) -> Result<()> {
        let runs: Vec<_> = {
            let mut contents = self.contents.write();
            let runs = contents.take_runs_to_spill(self.budget.spill_bytes());
            self.resident_bytes.fetch_sub(runs.iter().map(|run| run.footprint()).sum(), Relaxed);
            contents.spilling.extend(runs.iter().cloned());
            if contents.resident.is_empty() {
                self.room.close_pages();
            }
            runs
        };
        if runs.is_empty() {
            return Ok(());
        }
        let likely_bytes = self.contents.read().likely_spilled_bytes();
        let written = FileWriter::new(&self.scratch, &self.share, likely_bytes)
            .and_then(|file| SpillFile::write(&runs, self.frame_builder(), file, &self.budget));
        self.budget.check_heap();

        let mut contents = self.contents.write();
        let ids: foldhash::HashSet<RunId> = runs.iter().map(|run| run.id).collect();
        contents.spilling.retain(|run| !ids.contains(&run.id));
        match written {
            Ok(file) => {
                self.budget.note_spill(file.file.is_direct());
                contents.spilled_bytes += file.file.len();
                if ids.iter().any(|run| contents.is_live[run.attempt as usize]) {
                    contents.files.push(Arc::new(file));
                }
                Ok(())
            }
            Err(error) => {
                self.make_resident(&mut contents, runs);
                Err(error)
            }
        }
    }
}

impl BlockStore for Store {
    fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
        assert!(map < self.spec.maps, "map {map} of a shuffle with {}", self.spec.maps);
        let mut contents = self.contents.write();
        let (attempt, was_spent) = (contents.is_live.len() as u32, contents.is_all_on_disk());
        contents.is_live.push(true);
        contents.writers += 1;
        drop(contents);
        if was_spent {
            self.budget.register(Arc::<Self>::downgrade(&self));
        }
        let (next, sizes) = (RunId { map, attempt, sequence: 0 }, vec![0; self.spec.buckets]);
        Ok(Box::new(Writer { store: self, next, sizes, ahead: SpillAhead::default() }))
    }

    fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
        let contents = self.contents.read();
        contents.check_complete(&self.spec)?;
        Ok(contents.sizes[buckets].to_vec())
    }

    fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
        let mut contents = self.contents.read();
        contents.check_complete(&self.spec)?;
        // A reader pins the runs that it has yet to come to, which a long one must not do.
        if contents.sizes[buckets.clone()].iter().sum::<u64>() > self.budget.pool() as u64 {
            RwLockReadGuard::unlocked(&mut contents, || self.spill_all())?;
        }
        let in_memory = (contents.resident.iter().chain(&contents.spilling))
            .filter(|run| contents.is_committed(&run.id))
            .filter_map(|run| run.cursor(&buckets).map(Cursor::Memory));
        let reading = Reading::new(&self.spec, buckets.clone(), self.budget.task_share());
        let on_disk = (contents.files.iter())
            .filter_map(|file| FilePart::find(file, &reading, |run| contents.is_committed(run)))
            .map(|part| Cursor::File(Box::new(FileCursor::new(part))));
        let reader = MergeReader::new(in_memory.chain(on_disk).collect());
        let has_spilled = contents.spilled_bytes > 0;
        drop(contents);
        if has_spilled {
            self.budget.check_heap();
        }
        Ok(Box::new(reader))
    }
}

struct Writer {
    store: Arc<Store>,
    next: RunId,
    sizes: Vec<u64>,
    ahead: SpillAhead,
}

impl Writer {
    /// Keeps some of the first `blocks`, and takes them off the list.
    fn add_run(&mut self, blocks: &mut &[Block<'_>]) -> Result<()> {
        let (store, budget) = (&self.store, &self.store.budget);
        self.next.sequence += 1;
        let run = Arc::new(store.room.make_run(self.next, blocks)?);
        store.make_resident(&mut store.contents.write(), [run]);
        let fills_a_file = store.spillable_bytes() >= budget.spill_bytes();
        if fills_a_file
            && (store.spec.on_disk || budget.lacks(budget.spill_bytes()))
            && self.ahead.offer(store.clone(), budget)
        {
            return Ok(());
        }
        if store.spec.on_disk && (fills_a_file || budget.lacks(0)) { store.spill() } else { Ok(()) }
    }
}

impl BlockWriter for Writer {
    fn write(&mut self, mut blocks: &[Block<'_>]) -> Result<()> {
        for block in blocks {
            self.sizes[block.bucket] += block.bytes.len() as u64;
        }
        while !blocks.is_empty() {
            self.add_run(&mut blocks)?;
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.ahead.wait();
        self.store.commit(self.next, &self.sizes)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.store.room.pass_on_page(self.next.attempt);
        let mut contents = self.store.contents.write();
        contents.writers -= 1;
        if !contents.is_committed(&self.next) {
            self.store.discard(&mut contents, self.next.attempt);
        }
    }
}
