//! Counts a shuffle's blocks on their way to and from any backend.

use std::ops::Range;
use std::sync::Arc;

use super::Usage;
use crate::blocks::rows_in_block;
use crate::{Block, BlockReader, BlockStore, BlockWriter, Result};

pub struct CountedStore(pub Arc<dyn BlockStore>);
struct CountedWriter(Box<dyn BlockWriter>);
struct CountedReader(Box<dyn BlockReader>);

impl BlockStore for CountedStore {
    fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
        Ok(Box::new(CountedWriter(self.0.clone().writer(map)?)))
    }

    fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
        self.0.bucket_sizes(buckets)
    }

    fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
        Ok(Box::new(CountedReader(self.0.clone().reader(buckets)?)))
    }
}

impl BlockWriter for CountedWriter {
    fn write(&mut self, blocks: &[Block<'_>]) -> Result<()> {
        Usage::count(|usage| {
            for block in blocks {
                usage.shuffle_rows_written += rows_in_block(block.bytes);
                usage.shuffle_bytes_written += block.bytes.len() as u64;
            }
        });
        self.0.write(blocks)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.0.commit()
    }
}

impl BlockReader for CountedReader {
    fn advance(&mut self) -> Result<bool> {
        let has_block = self.0.advance()?;
        if has_block {
            let block = self.0.block();
            Usage::count(|usage| {
                usage.shuffle_rows_read += rows_in_block(block);
                usage.shuffle_bytes_read += block.len() as u64;
            });
        }
        Ok(has_block)
    }

    fn block(&self) -> &[u8] {
        self.0.block()
    }
}
