//! The cached partitions of one RDD.

use std::any::Any;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rdd_shuffle::{BlockReader, CachedRows};

use crate::shared::{Ledger, Updates};
use crate::ship::{self, CachedPartition, Code, Forget, Held, Lease, Owed, ShippedTask};
use crate::{Batches, BoxError, Codec, Data, StorageLevel, TaskContext, Workspace};

pub struct Storage {
    /// The same on the driver and on its workers.
    pub id: u64,
    pub lease: Arc<Lease>,
    pub plan: StoragePlan,
    slots: Vec<Slot>,
}

/// How to cache rows whose type the lineage graph does not know.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct StoragePlan {
    level: StorageLevel,
    store: Code<Store>,
    import: Code<Import>,
}

/// A `Batches<T>`.
type AnyBatches = Box<dyn Any>;
type Store = fn(AnyBatches, StorageLevel, &Workspace) -> Result<Stored, BoxError>;
type Import = fn(Box<dyn BlockReader>, Codec) -> AnyBatches;
/// What was kept, if there was room, and all the rows in either case.
type Stored = (Option<Arc<dyn Cached>>, AnyBatches);

#[derive(Default)]
struct Slot {
    rows: RwLock<Option<Arc<dyn Cached>>>,
    /// Held while the partition is computed, so that concurrent tasks compute it once.
    computing: Mutex<()>,
    ledger: Ledger,
    /// On a worker, this stands in for the ledger. It covers the cached ancestors too.
    owed: Mutex<Vec<Owed>>,
    /// On the driver, the workers that have held the partition.
    holders: Mutex<Vec<u64>>,
}

trait Cached: Send + Sync {
    fn is_whole(&self) -> bool;
    fn read(&self, workspace: &Workspace) -> Option<AnyBatches>;
    fn export(&self, workspace: &Workspace, forget: Forget) -> Option<Box<dyn BlockReader>>;
}

impl<T: Data> Cached for CachedRows<T> {
    fn is_whole(&self) -> bool {
        CachedRows::is_whole(self)
    }

    fn read(&self, workspace: &Workspace) -> Option<AnyBatches> {
        Some(Box::new(CachedRows::read(self, workspace)?))
    }

    fn export(&self, workspace: &Workspace, forget: Forget) -> Option<Box<dyn BlockReader>> {
        Some(ship::export_rows(CachedRows::read(self, workspace)?, workspace.codec(), forget))
    }
}

impl StoragePlan {
    pub fn of<T: Data>(level: StorageLevel) -> Self {
        let store: Store = |rows, level, workspace| {
            let (kept, rows) = CachedRows::<T>::store(typed(rows), level, workspace)?;
            Ok((kept.map(|kept| Arc::new(kept) as Arc<dyn Cached>), Box::new(rows)))
        };
        let import: Import = |blocks, codec| Box::new(ship::import_rows::<T>(blocks, codec));
        Self { level, store: Code(store), import: Code(import) }
    }

    pub fn level(self) -> StorageLevel {
        self.level
    }
}

pub fn typed<T: 'static>(rows: AnyBatches) -> Batches<T> {
    *rows.downcast().expect("an RDD has one row type")
}

impl Storage {
    pub fn new(plan: StoragePlan, partitions: usize) -> Arc<Self> {
        Self::with_id(ship::unique_id(), plan, partitions)
    }

    pub fn with_id(id: u64, plan: StoragePlan, partitions: usize) -> Arc<Self> {
        let slots = (0..partitions).map(|_| Slot::default()).collect();
        Arc::new(Self { id, lease: Lease::new(Held::Cache(id)), plan, slots })
    }

    pub fn level(&self) -> StorageLevel {
        self.plan.level
    }

    pub fn has_every_partition(&self) -> bool {
        self.slots.iter().all(|slot| slot.rows.read().as_ref().is_some_and(|rows| rows.is_whole()))
    }

    pub fn forget(&self, partition: usize) {
        *self.slots[partition].rows.write() = None;
    }

    /// Reads a partition, computing and keeping it first if need be.
    pub fn read(
        &self,
        partition: usize,
        task: &TaskContext,
        compute: &dyn Fn() -> Result<AnyBatches, BoxError>,
    ) -> Result<AnyBatches, BoxError> {
        let (slot, workspace) = (&self.slots[partition], task.output_workspace());
        let _computing = slot.computing.lock();
        let kept = slot.rows.read().clone();
        if let Some(rows) = kept.and_then(|rows| rows.read(&workspace)) {
            self.claim(partition);
            return Ok(rows);
        }
        self.forget(partition);
        let at = self.name(partition);
        let shipped = ShippedTask::with(|task| (task.peers.clone(), task.visits.owed.len()));
        // A copy has the rows that earlier jobs saw, even if computing them again would give others.
        let rows = || match shipped.as_ref().and_then(|(peers, _)| peers.fetch(at)) {
            Some(blocks) => Ok(self.plan.import.0(blocks, workspace.codec())),
            None => compute(),
        };
        let (stored, updates) =
            Updates::gather(|| self.plan.store.0(rows()?, self.level(), &workspace));
        let (kept, rows) = stored?;
        if kept.is_none() {
            updates.add_to_current_task();
            return Ok(rows);
        }
        match shipped {
            None => slot.ledger.enter(updates),
            Some((_, earlier)) => {
                let ancestors = ShippedTask::with(|task| task.visits.owed.split_off(earlier));
                let mut owed = ancestors.unwrap_or_default();
                owed.push((at, ship::encode_updates(&updates, workspace.codec())?));
                owed.retain(|(_, updates)| !updates.is_empty());
                owed.sort_by_key(|(at, _)| *at);
                owed.dedup_by_key(|(at, _)| *at);
                *slot.owed.lock() = owed;
            }
        }
        self.claim(partition);
        *slot.rows.write() = kept;
        Ok(rows)
    }

    /// Has the current task count the updates made while `partition` was cached, if none has.
    fn claim(&self, partition: usize) {
        let slot = &self.slots[partition];
        let reported = ShippedTask::with(|ShippedTask { visits, .. }| {
            visits.held.push(self.name(partition));
            visits.owed.extend_from_slice(&slot.owed.lock());
        });
        reported.unwrap_or_else(|| slot.ledger.claim());
    }

    fn name(&self, partition: usize) -> CachedPartition {
        CachedPartition { cache: self.id, partition }
    }

    /// On a worker: the rows of a partition, for another.
    pub fn export(
        self: Arc<Self>,
        partition: usize,
        workspace: &Workspace,
    ) -> Option<Box<dyn BlockReader>> {
        let rows = self.slots.get(partition)?.rows.read().clone()?;
        rows.export(workspace, Box::new(move || self.forget(partition)))
    }

    /// On the driver: a partition's name, and the workers that may hold it.
    pub fn whereabouts(&self, partition: usize) -> (CachedPartition, Vec<u64>) {
        (self.name(partition), self.slots[partition].holders.lock().clone())
    }

    /// On the driver: notes that `worker` holds `partition`.
    pub fn add_holder(&self, partition: usize, worker: u64) {
        let mut holders = self.slots[partition].holders.lock();
        if !holders.contains(&worker) {
            holders.push(worker);
        }
    }

    /// On the driver: `updates`, unless those of `partition` were counted before.
    pub fn settle(&self, partition: usize, updates: Updates) -> Updates {
        let ledger = &self.slots[partition].ledger;
        ledger.enter(updates);
        Updates::gather(|| ledger.claim()).1.settled()
    }
}
