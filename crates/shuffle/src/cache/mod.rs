//! Keeps one partition's rows for reuse, in segments that give way one by one under pressure.

mod reader;

use std::mem::needs_drop;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::reader::{read_places, with_known_count};
use crate::batches::Paced;
use crate::blocks::{BlockEncoder, rows_in_block};
use crate::spill_ahead::SpillAhead;
use crate::stored::StoredRows;
use crate::{Batches, BoxError, Cancellation, Data, Result};
use crate::{Reservation, Spillable, Workspace};

const SEGMENT_BYTES: usize = 4 << 20;

/// Where cached rows may be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StorageLevel {
    /// In memory. A partition that does not fit, or must make room, is computed again when needed.
    Memory,
    /// In memory while the budget lasts, then on disk.
    MemoryAndDisk,
    /// On disk.
    Disk,
}

/// Rows that can be read any number of times. Those that own no heap memory are kept as they are,
/// and the others are encoded, so the budget counts both exactly.
pub struct CachedRows<T> {
    segments: Vec<Arc<Segment<T>>>,
}

struct Segment<T> {
    /// `None` once the rows were dropped to make room.
    place: Mutex<Option<Place<T>>>,
    spillable_bytes: AtomicUsize,
    /// Where to spill to, unless the rows are dropped instead.
    spill_to: Option<Workspace>,
}

#[derive(Clone)]
enum Place<T> {
    Memory(Arc<Resident<T>>),
    Disk(StoredRows),
}

/// One of the two lists is empty.
struct Resident<T> {
    plain: Vec<T>,
    blocks: Vec<Box<[u8]>>,
    reservation: Option<Reservation>,
}

impl<T: Data> CachedRows<T> {
    /// Keeps `rows`, and gives them back to be read once. Nothing is kept if the level is
    /// [`StorageLevel::Memory`] and there is no room.
    pub fn store(
        rows: Batches<T>,
        level: StorageLevel,
        workspace: &Workspace,
    ) -> Result<(Option<Self>, Batches<T>), BoxError> {
        let mut cached = Self { segments: Vec::new() };
        let count = match level {
            StorageLevel::Memory => return Self::store_if_room(rows, workspace),
            StorageLevel::Disk => {
                let (stored, count) = StoredRows::on_disk(rows, workspace)?;
                cached.push(Place::Disk(stored), level, workspace);
                count
            }
            StorageLevel::MemoryAndDisk => {
                let (mut rows, mut ahead) = (Paced::new(rows), SpillAhead::default());
                let mut count = 0;
                while let Some(mut resident) = Resident::gather(&mut rows, workspace)? {
                    let (budget, bytes) = (workspace.budget(), resident.bytes());
                    count += resident.rows();
                    resident.reservation = Some(budget.reserve(bytes)?);
                    let segment = cached.push(Place::Memory(Arc::new(resident)), level, workspace);
                    if budget.lacks(2 * bytes) {
                        ahead.offer(segment.clone(), budget);
                    }
                }
                count
            }
        };
        let rows = cached.read(workspace).expect("rows that spill are never dropped");
        Ok((Some(cached), with_known_count(rows, count)))
    }

    fn store_if_room(
        rows: Batches<T>,
        workspace: &Workspace,
    ) -> Result<(Option<Self>, Batches<T>), BoxError> {
        let (mut rows, mut places) = (Paced::new(rows), Vec::new());
        while let Some(mut resident) = Resident::gather(&mut rows, workspace)? {
            resident.reservation = workspace.budget().try_reserve(resident.bytes());
            let fits = resident.reservation.is_some();
            places.push(Place::Memory(Arc::new(resident)));
            if !fits {
                let rest = rows.put_back(Vec::new());
                return Ok((None, read_places(places.into_iter(), workspace).chain(rest)));
            }
        }
        let mut cached = Self { segments: Vec::new() };
        for place in &places {
            cached.push(place.clone(), StorageLevel::Memory, workspace);
        }
        Ok((Some(cached), read_places(places.into_iter(), workspace)))
    }

    /// Whether no part has been dropped to make room.
    pub fn is_whole(&self) -> bool {
        self.segments.iter().all(|segment| segment.place.lock().is_some())
    }

    /// The rows, unless a part has been dropped to make room.
    pub fn read(&self, workspace: &Workspace) -> Option<Batches<T>> {
        let place = |segment: &Arc<Segment<T>>| segment.place.lock().clone();
        if self.segments.iter().any(|segment| segment.spill_to.is_none()) {
            let pinned: Vec<_> = self.segments.iter().map(place).collect::<Option<_>>()?;
            return Some(read_places(pinned.into_iter(), workspace));
        }
        // These are pinned one at a time, so that the others can still move to disk.
        let places = (self.segments.clone().into_iter())
            .map(move |segment| place(&segment).expect("a segment that spills is never dropped"));
        Some(read_places(places, workspace))
    }

    fn push(
        &mut self,
        place: Place<T>,
        level: StorageLevel,
        workspace: &Workspace,
    ) -> &Arc<Segment<T>> {
        let bytes = if let Place::Memory(resident) = &place { resident.bytes() } else { 0 };
        // A spill comes long after this task, and must not be cancelled with it.
        let spill_to = (level != StorageLevel::Memory)
            .then(|| workspace.clone().with_cancellation(Cancellation::default()));
        let (place, spillable_bytes) = (Mutex::new(Some(place)), AtomicUsize::new(bytes));
        let segment = Arc::new(Segment { place, spillable_bytes, spill_to });
        workspace.budget().register(Arc::<Segment<T>>::downgrade(&segment));
        self.segments.push_mut(segment)
    }
}

impl<T: Data> Resident<T> {
    /// The next segment's rows, if any are left.
    fn gather(rows: &mut Paced<T>, workspace: &Workspace) -> Result<Option<Self>, BoxError> {
        let limit = SEGMENT_BYTES.min(workspace.memory() / 3);
        let mut resident = Self { plain: Vec::new(), blocks: Vec::new(), reservation: None };
        let mut encoder = BlockEncoder::new(1, workspace);
        if needs_drop::<T>() {
            let mut buffer = Vec::new();
            while encoder.held() < limit
                && let Some(batch) = rows.lend(&mut buffer)?
            {
                encoder.push(batch, std::iter::repeat(0))?;
            }
            resident.blocks =
                encoder.flush(|blocks| blocks.iter().map(|b| b.bytes.into()).collect());
        } else {
            rows.fill_up_to(&mut resident.plain, limit - 1)?;
            resident.plain.shrink_to_fit();
            // A type that could not spill is refused now, not when memory runs short.
            encoder.check(&resident.plain)?;
        }
        Ok((!resident.plain.is_empty() || !resident.blocks.is_empty()).then_some(resident))
    }

    fn rows(&self) -> usize {
        self.plain.len()
            + self.blocks.iter().map(|block| rows_in_block(block) as usize).sum::<usize>()
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.plain[..]) + self.blocks.iter().map(|block| block.len()).sum::<usize>()
    }
}

impl<T: Data> Spillable for Segment<T> {
    fn spillable_bytes(&self) -> usize {
        self.spillable_bytes.load(Relaxed)
    }

    fn spill(&self) -> Result<()> {
        let bytes = self.spillable_bytes.swap(0, Relaxed);
        let place = self.place.lock().clone();
        let (Some(Place::Memory(resident)), 1..) = (place, bytes) else { return Ok(()) };
        let spilled = (self.spill_to.as_ref())
            .map(|workspace| StoredRows::from_parts(&resident.plain, &resident.blocks, workspace))
            .transpose()
            .inspect_err(|_| self.spillable_bytes.store(bytes, Relaxed))?;
        *self.place.lock() = spilled.map(Place::Disk);
        Ok(())
    }

    fn is_cache(&self) -> bool {
        true
    }

    fn is_spent(&self) -> bool {
        self.place.try_lock().is_some_and(|place| !matches!(*place, Some(Place::Memory(_))))
    }
}
