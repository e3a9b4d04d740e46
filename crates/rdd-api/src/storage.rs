//! The cached partitions of one RDD.

use std::any::Any;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rdd_shuffle::CachedRows;

use crate::shared::{Ledger, Updates};
use crate::ship::Code;
use crate::{Batches, BoxError, Data, StorageLevel, TaskContext, Workspace};

pub struct Storage {
    pub plan: StoragePlan,
    slots: Vec<Slot>,
}

/// How to cache rows whose type the lineage graph does not know.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct StoragePlan {
    level: StorageLevel,
    store: Code<Store>,
}

/// A `Batches<T>`.
type AnyBatches = Box<dyn Any>;
type Store = fn(AnyBatches, StorageLevel, &Workspace) -> Result<Stored, BoxError>;
/// What was kept, if there was room, and all the rows in either case.
type Stored = (Option<Arc<dyn Cached>>, AnyBatches);

#[derive(Default)]
struct Slot {
    rows: RwLock<Option<Arc<dyn Cached>>>,
    /// Held while the partition is computed, so that concurrent tasks compute it once.
    computing: Mutex<()>,
    ledger: Ledger,
}

trait Cached: Send + Sync {
    fn is_whole(&self) -> bool;
    fn read(&self, workspace: &Workspace) -> Option<AnyBatches>;
}

impl<T: Data> Cached for CachedRows<T> {
    fn is_whole(&self) -> bool {
        CachedRows::is_whole(self)
    }

    fn read(&self, workspace: &Workspace) -> Option<AnyBatches> {
        Some(Box::new(CachedRows::read(self, workspace)?))
    }
}

impl StoragePlan {
    pub fn of<T: Data>(level: StorageLevel) -> Self {
        let store: Store = |rows, level, workspace| {
            let (kept, rows) = CachedRows::<T>::store(typed(rows), level, workspace)?;
            Ok((kept.map(|kept| Arc::new(kept) as Arc<dyn Cached>), Box::new(rows)))
        };
        Self { level, store: Code(store) }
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
        Arc::new(Self { plan, slots: (0..partitions).map(|_| Slot::default()).collect() })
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
            slot.ledger.claim();
            return Ok(rows);
        }
        self.forget(partition);
        let (stored, updates) =
            Updates::gather(|| self.plan.store.0(compute()?, self.level(), &workspace));
        let (kept, rows) = stored?;
        if kept.is_some() {
            slot.ledger.enter(updates);
            slot.ledger.claim();
        } else {
            updates.add_to_current_task();
        }
        *slot.rows.write() = kept;
        Ok(rows)
    }
}
