//! Tells workers when the driver has let go of something that they keep for it.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Something that a [`Worker`](crate::ship::Worker) keeps for the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Held {
    /// A loaded stage, by its [`Shipment::id`](crate::ship::Shipment::id).
    Stage(u64),
    /// The value of a broadcast.
    Broadcast(u64),
    /// The cached partitions of one RDD.
    Cache(u64),
    /// A shuffle, by its id.
    Shuffle(u64),
}

/// What workers can let go of. Pass it to [`Worker::release`](crate::ship::Worker::release).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    /// The driver has dropped this, and no stage will name it again.
    Dropped(Held),
    /// The map outputs of this shuffle are void. They may be written again.
    Emptied(u64),
}

/// Called on whichever thread lets go, perhaps under the scheduler's lock, so it must not block.
pub type Watcher = Arc<dyn Fn(Release) + Send + Sync>;

/// Lives as long as the driver has use for what it names.
pub struct Lease {
    pub held: Held,
    watchers: Mutex<Vec<Watcher>>,
}

/// A broadcast may pass from one context to another, so no context's counter can name it.
pub fn unique_id() -> u64 {
    RandomState::new().hash_one(())
}

impl Lease {
    pub fn new(held: Held) -> Arc<Self> {
        Arc::new(Self { held, watchers: Mutex::default() })
    }

    pub fn watch(&self, watcher: &Watcher) {
        let mut watchers = self.watchers.lock();
        if !watchers.iter().any(|known| Arc::ptr_eq(known, watcher)) {
            watchers.push(watcher.clone());
        }
    }

    pub fn announce(&self, release: Release) {
        self.watchers.lock().iter().for_each(|watcher| watcher(release));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.announce(Release::Dropped(self.held));
    }
}
