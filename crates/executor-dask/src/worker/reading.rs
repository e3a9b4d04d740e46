//! What a task reads from the whole cluster.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_api::ship::{CachedPartition, Peers};
use rdd_shuffle::{BlockReader, BlockStore, BlockWriter, Result, ShuffleBackend, StoreSpec};

use super::blocks::Source;
use super::download::Downloader;
use super::gathered::Gathered;
use super::outputs::{Outputs, Shelf};
use crate::protocol::{CacheHolders, Locations};

/// A task may read two partitions of one shuffle in turns, as `cartesian` does.
const GATHERED_PER_SHUFFLE: usize = 2;

/// The backend on a worker: map outputs stay where they are made, and readers gather them.
#[derive(Clone)]
pub struct ClusterShuffle(Arc<Shared>);

struct Shared {
    worker: u64,
    shelf: Arc<Shelf>,
    locations: Mutex<HashMap<u64, Arc<Locations>>>,
}

struct ClusterStore {
    backend: ClusterShuffle,
    outputs: Arc<Outputs>,
}

/// The running task. Operators read a partition in many pieces, and it is gathered once for all.
struct Reading {
    downloader: Downloader,
    gathered: HashMap<u64, Vec<Rc<Gathered>>>,
}

thread_local! {
    static READING: RefCell<Option<Reading>> = const { RefCell::new(None) };
}

impl ClusterShuffle {
    pub fn new(worker: u64, shelf: Arc<Shelf>) -> Self {
        Self(Arc::new(Shared { worker, shelf, locations: Mutex::default() }))
    }

    pub fn locate(&self, shuffle: u64, locations: Locations) {
        self.0.locations.lock().insert(shuffle, Arc::new(locations));
    }

    pub fn forget(&self, shuffle: u64) {
        self.0.locations.lock().remove(&shuffle);
        self.0.shelf.forget(shuffle);
    }

    /// Runs a task, and frees what it has gathered.
    pub fn in_task<R>(downloader: Downloader, run: impl FnOnce() -> R) -> R {
        struct Leave;

        impl Drop for Leave {
            fn drop(&mut self) {
                READING.take();
            }
        }

        READING.set(Some(Reading { downloader, gathered: HashMap::default() }));
        let _leave = Leave;
        run()
    }
}

impl ShuffleBackend for ClusterShuffle {
    fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore> {
        let Some(shuffle) = spec.shuffle else { return self.0.shelf.backend.create(spec) };
        Arc::new(ClusterStore {
            backend: self.clone(),
            outputs: self.0.shelf.create(shuffle, spec),
        })
    }
}

impl ClusterStore {
    fn gather(&self, buckets: &Range<usize>) -> Result<Rc<Gathered>> {
        let (Shared { worker, shelf, locations }, shuffle) =
            (&*self.backend.0, self.outputs.shuffle);
        READING.with_borrow_mut(|reading| {
            let reading = reading.as_mut().expect("only tasks read shuffles");
            let recent = reading.gathered.entry(shuffle).or_default();
            let found = match recent.iter().position(|gathered| gathered.covers(buckets)) {
                Some(at) => recent.remove(at),
                None => {
                    recent.truncate(GATHERED_PER_SHUFFLE - 1);
                    let locations = locations.lock().get(&shuffle).cloned();
                    Rc::new(Gathered::new(
                        (*worker, &self.outputs),
                        &locations.expect("the driver locates the inputs of each task"),
                        buckets.clone(),
                        &reading.downloader,
                        &shelf.backend,
                    )?)
                }
            };
            recent.insert(0, found.clone());
            Ok(found)
        })
    }
}

impl BlockStore for ClusterStore {
    fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
        self.outputs.clone().writer(map)
    }

    fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
        self.gather(&buckets)?.sizes(buckets)
    }

    fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
        self.gather(&buckets)?.reader(buckets)
    }
}

/// The workers that hold the cached partitions of one task.
pub struct CachePeers {
    pub holders: CacheHolders,
    pub downloader: Downloader,
}

impl Peers for CachePeers {
    fn fetch(&self, partition: CachedPartition) -> Option<Box<dyn BlockReader>> {
        let (_, holders) = self.holders.iter().find(|(at, _)| *at == partition)?;
        let download =
            |peer| self.downloader.start(peer, Source::Cache(partition)).into_reader().ok();
        Some(Box::new(holders.iter().find_map(download)?))
    }
}
