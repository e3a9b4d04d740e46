use std::mem::needs_drop;

use super::narrow::widen;
use super::{BLOCK_BYTES, NARROWED, split_block};
use crate::{
    BatchSource, Batches, BlockReader, BoxError, Cancellation, Codec, Data, Result, Workspace,
};

pub fn decode_blocks<T: Data>(blocks: Box<dyn BlockReader>, workspace: &Workspace) -> Batches<T> {
    Batches::new(BlockDecoder {
        blocks,
        widened: Vec::new(),
        is_widened: false,
        offset: 0,
        rows_left: 0,
        ended: false,
        codec: workspace.codec(),
        cancellation: workspace.cancellation().clone(),
    })
}

struct BlockDecoder {
    blocks: Box<dyn BlockReader>,
    /// The body of the current block, if it was narrowed.
    widened: Vec<u8>,
    is_widened: bool,
    offset: usize,
    rows_left: usize,
    ended: bool,
    codec: Codec,
    cancellation: Cancellation,
}

impl BlockDecoder {
    /// Moves on to the next block if this one is finished. Returns whether any rows are left.
    fn has_rows(&mut self) -> Result<bool> {
        if self.rows_left == 0 && !self.ended {
            self.ended = !self.blocks.advance()?;
            if !self.ended {
                let (body, trailer) = split_block(self.blocks.block());
                (self.offset, self.rows_left) = (0, (trailer & !NARROWED) as usize);
                self.is_widened = trailer & NARROWED != 0;
                if self.is_widened {
                    widen(body, self.rows_left, &mut self.widened);
                }
            }
        }
        Ok(!self.ended)
    }
}

impl<T: Data> BatchSource<T> for BlockDecoder {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        self.cancellation.check()?;
        let (mut rows, mut bytes) = (0, 0);
        // Rows that own memory may be of any size, so their bytes end a batch too.
        while rows < max && (bytes < BLOCK_BYTES || !needs_drop::<T>()) && self.has_rows()? {
            let count = self.rows_left.min(max - rows);
            let body =
                if self.is_widened { &self.widened } else { split_block(self.blocks.block()).0 };
            let unread = &body[self.offset..];
            let used = self.codec.decode_rows(unread, count, out)?;
            self.offset += used;
            self.rows_left -= count;
            if self.rows_left == 0 {
                self.codec.expect_end::<T>(&unread[used..])?;
            }
            (rows, bytes) = (rows + count, bytes + used);
        }
        Ok(rows > 0)
    }

    fn skip(&mut self, _: &mut Vec<T>, _: usize) -> Result<Option<usize>, BoxError> {
        self.cancellation.check()?;
        Ok(self.has_rows()?.then(|| std::mem::take(&mut self.rows_left)))
    }
}
