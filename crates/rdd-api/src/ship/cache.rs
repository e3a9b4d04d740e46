//! Cached partitions on workers: how they pass from one to another, and what the driver is told.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use rdd_shuffle::{BlockReader, Paced};
use serde::{Deserialize, Serialize};

use crate::run::restore_after;
use crate::{Batches, Codec, Data, Dependency, Result, StorageError, Task};

/// One partition of one cached RDD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CachedPartition {
    pub(crate) cache: u64,
    pub(crate) partition: usize,
}

/// The other workers, as one task sees them.
pub trait Peers {
    /// What [`Worker::export`](crate::ship::Worker::export) gives on a worker that holds `partition`.
    fn fetch(&self, partition: CachedPartition) -> Option<Box<dyn BlockReader>>;
}

/// For a worker that is the only one.
impl Peers for () {
    fn fetch(&self, _: CachedPartition) -> Option<Box<dyn BlockReader>> {
        None
    }
}

/// Each update, by the id of its accumulator.
pub type EncodedUpdates = Vec<(u64, Vec<u8>)>;

/// The updates made while a partition was cached. Several workers may each have computed it, so
/// all its readers report them, and the driver counts the first.
pub type Owed = (CachedPartition, EncodedUpdates);

/// The cached partitions that a task has read.
#[derive(Default, Serialize, Deserialize)]
pub struct CacheVisits {
    pub held: Vec<CachedPartition>,
    pub owed: Vec<Owed>,
}

/// A task that runs on a worker.
pub struct ShippedTask {
    pub peers: Rc<dyn Peers>,
    pub visits: CacheVisits,
}

thread_local! {
    static CURRENT: RefCell<Option<ShippedTask>> = const { RefCell::new(None) };
}

impl ShippedTask {
    pub fn run<R>(peers: Rc<dyn Peers>, run: impl FnOnce() -> R) -> (R, CacheVisits) {
        let task = Self { peers, visits: CacheVisits::default() };
        let (value, task) = restore_after(&CURRENT, Some(task), run);
        (value, task.map(|task| task.visits).unwrap_or_default())
    }

    /// `None` if this thread runs no such task.
    pub fn with<R>(change: impl FnOnce(&mut Self) -> R) -> Option<R> {
        CURRENT.with_borrow_mut(|task| task.as_mut().map(change))
    }
}

/// Drops a partition whose rows are damaged.
pub type Forget = Box<dyn Fn()>;

/// A block for each batch of `rows`.
pub fn export_rows<T: Data>(
    rows: Batches<T>,
    codec: Codec,
    forget: Forget,
) -> Box<dyn BlockReader> {
    Box::new(Export {
        rows: Paced::new(rows),
        buffer: Vec::new(),
        block: Vec::new(),
        codec,
        forget,
    })
}

pub fn import_rows<T: Data>(mut blocks: Box<dyn BlockReader>, codec: Codec) -> Batches<T> {
    Batches::concat(move || {
        let batch = blocks.advance()?.then(|| codec.decode::<Vec<T>>(blocks.block()));
        Ok(batch.transpose()?.map(Batches::from_rows))
    })
}

struct Export<T> {
    rows: Paced<T>,
    buffer: Vec<T>,
    block: Vec<u8>,
    codec: Codec,
    forget: Forget,
}

impl<T: Data> BlockReader for Export<T> {
    fn advance(&mut self) -> Result<bool, StorageError> {
        let batch = self.rows.lend(&mut self.buffer).map_err(|error| {
            (self.forget)();
            StorageError::Lost { shuffle: None, maps: Vec::new(), cause: error.to_string() }
        })?;
        let Some(batch) = batch else { return Ok(false) };
        self.block = self.codec.encode_to_vec(&batch)?;
        Ok(true)
    }

    fn block(&self) -> &[u8] {
        &self.block
    }
}

impl Task {
    /// The cached partitions that the task may read, nearest first, each with the workers that
    /// [`decode_reply`](Self::decode_reply) has seen hold it.
    pub fn cached_inputs(&self) -> Result<Vec<(CachedPartition, Vec<u64>)>> {
        let caches = &self.stage().shipment()?.caches;
        let mut inputs = Vec::new();
        if caches.is_empty() {
            return Ok(inputs);
        }
        let mut seen = BTreeSet::new();
        let mut unvisited = VecDeque::from([(self.stage().rdd().clone(), self.partition())]);
        while let Some((rdd, partition)) = unvisited.pop_front() {
            inputs.extend(caches.get(&rdd.id()).map(|cache| cache.whereabouts(partition)));
            for dependency in rdd.dependencies() {
                let Dependency::Narrow(narrow) = dependency else { continue };
                let parent = narrow.parent();
                let unseen = (narrow.parent_partitions(partition))
                    .filter(|&at| at < parent.num_partitions() && seen.insert((parent.id(), at)));
                unvisited.extend(unseen.map(|at| (parent.clone(), at)));
            }
        }
        Ok(inputs)
    }
}
