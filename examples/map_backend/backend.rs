use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rdd_engine::shuffle::{Block, BlockReader, BlockStore, BlockWriter, ShuffleBackend, StoreSpec};
use rdd_engine::shuffle::{Error, Result};

/// Keeps every block in a map, and so never spills.
pub struct MapBackend;

/// One map output: the blocks of each bucket.
type Output = BTreeMap<usize, Vec<Arc<[u8]>>>;

struct Store(StoreSpec, Mutex<BTreeMap<usize, Output>>);
struct Writer(Arc<Store>, usize, Output);
struct Reader(std::vec::IntoIter<Arc<[u8]>>, Option<Arc<[u8]>>);

impl ShuffleBackend for MapBackend {
    fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore> {
        Arc::new(Store(spec, Mutex::default()))
    }
}

impl Store {
    fn outputs(&self) -> MutexGuard<'_, BTreeMap<usize, Output>> {
        self.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The blocks of each bucket, in map order.
    fn blocks(&self, buckets: Range<usize>) -> Result<Vec<Vec<Arc<[u8]>>>> {
        let outputs = self.outputs();
        let maps: Vec<usize> = (0..self.0.maps).filter(|map| !outputs.contains_key(map)).collect();
        if !maps.is_empty() {
            return Err(Error::Lost {
                shuffle: self.0.shuffle,
                maps,
                cause: "never written".into(),
            });
        }
        let gather = |bucket| {
            outputs.values().filter_map(|output| output.get(&bucket)).flatten().cloned().collect()
        };
        Ok(buckets.map(gather).collect())
    }
}

impl BlockStore for Store {
    fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
        Ok(Box::new(Writer(self, map, Output::new())))
    }

    fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
        let size = |blocks: &Vec<Arc<[u8]>>| blocks.iter().map(|block| block.len() as u64).sum();
        Ok(self.blocks(buckets)?.iter().map(size).collect())
    }

    fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
        Ok(Box::new(Reader(self.blocks(buckets)?.concat().into_iter(), None)))
    }
}

impl BlockWriter for Writer {
    fn write(&mut self, blocks: &[Block<'_>]) -> Result<()> {
        blocks
            .iter()
            .for_each(|block| self.2.entry(block.bucket).or_default().push(block.bytes.into()));
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self(store, map, output) = *self;
        store.outputs().insert(map, output);
        Ok(())
    }
}

impl BlockReader for Reader {
    fn advance(&mut self) -> Result<bool> {
        self.1 = self.0.next();
        Ok(self.1.is_some())
    }

    fn block(&self) -> &[u8] {
        self.1.as_deref().unwrap_or_default()
    }
}
