use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::usage::CountedStore;
use crate::{BlockStore, Codec, Error, MemoryBudget, Result, ShuffleBackend, StoreSpec};

/// Below this an operator would split its input without end, to no one's gain.
const SMALLEST_OPERATOR_MEMORY: usize = 32 << 10;

/// A flag that asks running work to stop. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Raises the flag.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// [`Error::Cancelled`] once the flag is raised.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// What an operator works with: its memory, and where and how to put what does not fit.
#[derive(Clone)]
pub struct Workspace {
    backend: Arc<dyn ShuffleBackend>,
    budget: MemoryBudget,
    codec: Codec,
    shuffle_on_disk: bool,
    memory: usize,
    cancellation: Cancellation,
}

impl Workspace {
    /// A workspace with one task's share of `budget`.
    pub fn new(backend: Arc<dyn ShuffleBackend>, budget: MemoryBudget) -> Self {
        Self {
            backend,
            memory: budget.task_share(),
            budget,
            codec: Codec::default(),
            shuffle_on_disk: false,
            cancellation: Cancellation::default(),
        }
    }

    /// Encodes rows with `codec`.
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// Whether every block of a [`Shuffle`](crate::Shuffle) goes to disk.
    pub fn with_shuffle_on_disk(self, shuffle_on_disk: bool) -> Self {
        Self { shuffle_on_disk, ..self }
    }

    /// Stops work when `cancellation` is raised.
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self }
    }

    /// A workspace with one of `parts` equal parts of this one's memory.
    pub fn part(&self, parts: usize) -> Self {
        Self { memory: (self.memory / parts.max(1)).max(SMALLEST_OPERATOR_MEMORY), ..self.clone() }
    }

    /// The bytes that an operator may keep live.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// The budget that this is part of.
    pub fn budget(&self) -> &MemoryBudget {
        &self.budget
    }

    /// How rows are encoded.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// The flag that stops work.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    pub(crate) fn shuffle_store(
        &self,
        id: u64,
        maps: usize,
        buckets: usize,
    ) -> Arc<dyn BlockStore> {
        let on_disk = self.shuffle_on_disk;
        let spec = StoreSpec { shuffle: Some(id), maps, buckets, on_disk };
        Arc::new(CountedStore(self.backend.create(spec)))
    }

    pub(crate) fn private_store(&self, buckets: usize, on_disk: bool) -> Arc<dyn BlockStore> {
        self.backend.create(StoreSpec { shuffle: None, maps: 1, buckets, on_disk })
    }
}
