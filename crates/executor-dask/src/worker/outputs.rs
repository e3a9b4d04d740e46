//! The map outputs that this worker has made.

use std::ops::Range;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_shuffle::{Block, BlockReader, BlockStore, BlockWriter, Error, Result};
use rdd_shuffle::{ShuffleBackend, SortShuffle, StoreSpec};

use super::blocks::Label;

/// Finds a shuffle's outputs by its id, for as long as the worker has that shuffle.
pub struct Shelf {
    pub backend: SortShuffle,
    shuffles: Mutex<HashMap<u64, Weak<Outputs>>>,
}

/// Some of one shuffle's map outputs. Their blocks carry a [`Label`].
pub struct Outputs {
    pub shuffle: u64,
    store: Arc<dyn BlockStore>,
    /// Locked while the store's maps change.
    maps: Mutex<Maps>,
}

struct Maps {
    is_here: Vec<bool>,
    /// A store reads only once it has every map, so those that are elsewhere are made empty in it.
    are_padded: bool,
}

impl Shelf {
    pub fn new(backend: SortShuffle) -> Self {
        Self { backend, shuffles: Mutex::default() }
    }

    /// Empty outputs, in place of any that `shuffle` had.
    pub fn create(&self, shuffle: u64, spec: StoreSpec) -> Arc<Outputs> {
        let maps = Mutex::new(Maps { is_here: vec![false; spec.maps], are_padded: false });
        let outputs = Arc::new(Outputs { shuffle, store: self.backend.create(spec), maps });
        self.shuffles.lock().insert(shuffle, Arc::downgrade(&outputs));
        outputs
    }

    pub fn find(&self, shuffle: u64) -> Option<Arc<Outputs>> {
        self.shuffles.lock().get(&shuffle)?.upgrade()
    }

    pub fn forget(&self, shuffle: u64) {
        self.shuffles.lock().remove(&shuffle);
    }
}

impl Outputs {
    pub fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
        let writer = self.store.clone().writer(map)?;
        Ok(Box::new(LabellingWriter { outputs: self, map, writer, labelled: Vec::new() }))
    }

    /// The labelled blocks of `maps`, which are ascending.
    pub fn reader(
        self: Arc<Self>,
        maps: Arc<[usize]>,
        buckets: Range<usize>,
    ) -> Result<Box<dyn BlockReader>> {
        let mut ours = self.maps.lock();
        let absent: Vec<usize> = maps.iter().copied().filter(|&map| !ours.is_here[map]).collect();
        if !absent.is_empty() {
            let cause = "a map output is missing".into();
            return Err(Error::Lost { shuffle: Some(self.shuffle), maps: absent, cause });
        }
        if !ours.are_padded {
            let mut elsewhere = (0..ours.is_here.len()).filter(|&map| !ours.is_here[map]);
            elsewhere.try_for_each(|map| self.commit_empty(map))?;
            ours.are_padded = true;
        }
        let blocks = self.store.clone().reader(buckets)?;
        drop(ours);
        Ok(Box::new(SelectingReader { outputs: self, maps, blocks }))
    }

    fn commit_empty(&self, map: usize) -> Result<()> {
        self.store.clone().writer(map)?.commit()
    }

    /// Drops damaged outputs. They may be made again elsewhere, and would spoil every later read.
    fn discard(&self, maps: &[usize]) -> Result<()> {
        let mut ours = self.maps.lock();
        maps.iter().try_for_each(|&map| {
            ours.is_here[map] = false;
            self.commit_empty(map)
        })
    }
}

struct LabellingWriter {
    outputs: Arc<Outputs>,
    map: usize,
    writer: Box<dyn BlockWriter>,
    labelled: Vec<u8>,
}

impl BlockWriter for LabellingWriter {
    fn write(&mut self, blocks: &[Block<'_>]) -> Result<()> {
        self.labelled.clear();
        self.labelled.reserve_exact(blocks.iter().map(|it| Label::BYTES + it.bytes.len()).sum());
        for &Block { bucket, bytes } in blocks {
            self.labelled.extend_from_slice(&Label { bucket, map: self.map }.to_bytes());
            self.labelled.extend_from_slice(bytes);
        }
        let mut rest = &self.labelled[..];
        let relabel = |block: &Block<'_>| {
            let bytes;
            (bytes, rest) = rest.split_at(Label::BYTES + block.bytes.len());
            Block { bucket: block.bucket, bytes }
        };
        self.writer.write(&blocks.iter().map(relabel).collect::<Vec<_>>())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self { outputs, map, writer, .. } = *self;
        let mut ours = outputs.maps.lock();
        let committed = writer.commit();
        ours.is_here[map] = committed.is_ok();
        committed
    }
}

/// Passes over the outputs of attempts that the driver did not count.
struct SelectingReader {
    outputs: Arc<Outputs>,
    maps: Arc<[usize]>,
    blocks: Box<dyn BlockReader>,
}

impl BlockReader for SelectingReader {
    fn advance(&mut self) -> Result<bool> {
        loop {
            let has_block = self.blocks.advance();
            if let Err(Error::Lost { maps, .. }) = &has_block {
                self.outputs.discard(maps)?;
            }
            if !has_block? {
                return Ok(false);
            }
            if self.maps.binary_search(&Label::of(self.blocks.block()).map).is_ok() {
                return Ok(true);
            }
        }
    }

    fn block(&self) -> &[u8] {
        self.blocks.block()
    }
}
