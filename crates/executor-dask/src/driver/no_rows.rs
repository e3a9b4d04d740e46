//! The driver's shuffle backend. Rows are on the workers, so it holds none and needs no disk.

use std::ops::Range;
use std::sync::Arc;

use rdd_shuffle::{BlockReader, BlockStore, BlockWriter, Error, Result, ShuffleBackend, StoreSpec};

pub struct NoRows;

impl ShuffleBackend for NoRows {
    fn create(&self, _: StoreSpec) -> Arc<dyn BlockStore> {
        Arc::new(Self)
    }
}

impl BlockStore for NoRows {
    fn writer(self: Arc<Self>, _: usize) -> Result<Box<dyn BlockWriter>> {
        refuse()
    }

    fn bucket_sizes(&self, _: Range<usize>) -> Result<Vec<u64>> {
        refuse()
    }

    fn reader(self: Arc<Self>, _: Range<usize>) -> Result<Box<dyn BlockReader>> {
        refuse()
    }
}

fn refuse<T>() -> Result<T> {
    let cause = "the driver of a cluster holds no rows".into();
    Err(Error::Lost { shuffle: None, maps: Vec::new(), cause })
}
