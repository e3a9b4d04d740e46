//! Rows to blocks and back.
//!
//! A block is its encoded rows, then a `u32` trailer: their count, with [`NARROWED`] set if the rows
//! went through [`narrow`].

mod decode;
mod encode;
mod narrow;

pub use decode::decode_blocks;
pub use encode::{BlockEncoder, write_rows};

/// A block ends with the row that takes it past this, which bounds what a reader holds.
const BLOCK_BYTES: usize = 32 << 10;
const NARROWED: u32 = 1 << 31;

/// The body of a block, and its trailer.
fn split_block(block: &[u8]) -> (&[u8], u32) {
    let (body, trailer) = block.split_last_chunk().expect("a backend returns blocks as written");
    (body, u32::from_le_bytes(*trailer))
}

pub fn rows_in_block(block: &[u8]) -> u64 {
    (split_block(block).1 & !NARROWED).into()
}
