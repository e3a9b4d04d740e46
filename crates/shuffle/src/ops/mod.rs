//! By-key operators over one partition. Each works on one piece at a time within its workspace's
//! memory, and splits a piece that does not fit.

pub mod combine;
pub mod group;
pub mod join;
mod permuted;
pub mod sort;
mod split;
mod table;

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

use crate::Workspace;

/// Past this, a piece misses the cache so often that splitting it is quicker.
const LARGEST_PIECE: usize = 48 << 20;

/// The most that an operator's table and rows may take before it splits the piece.
fn piece_memory(workspace: &Workspace) -> usize {
    workspace.memory().min(LARGEST_PIECE)
}

/// The hash for tables. It is independent of the bucket, which all keys in a table may share.
#[inline(always)]
fn table_hash<K: Hash>(key: &K) -> u64 {
    FixedState::with_seed(0x5851_F42D_4C95_7F2D).hash_one(key)
}
