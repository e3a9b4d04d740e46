use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::blocks::write_rows;
use crate::stored::StoredRows;
use crate::{Batches, Block, BlockStore, BlockWriter, BoxError, Data, Pieces, Result, Workspace};

/// About how many buckets a shuffle has when its reader gains from small pieces. Fewer make pieces
/// that outgrow the cache; more make the writer's buffers do so.
const FINE_BUCKETS: usize = 256;

/// How a shuffle's partitions divide into buckets. Each partition is a run of adjacent buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    partitions: usize,
    buckets_each: usize,
}

impl Layout {
    /// One bucket for each partition, for a reader that only streams.
    pub fn coarse(partitions: usize) -> Self {
        Self { partitions, buckets_each: 1 }
    }

    /// Several buckets for each partition, for a reader that combines, groups, joins or sorts.
    pub fn fine(partitions: usize) -> Self {
        Self::fine_with(partitions, 0)
    }

    /// [`fine`](Self::fine), with at least `buckets` in all.
    pub(crate) fn fine_with(partitions: usize, buckets: usize) -> Self {
        Self { partitions, buckets_each: buckets.max(FINE_BUCKETS).div_ceil(partitions.max(1)) }
    }

    /// The number of partitions.
    pub fn partitions(self) -> usize {
        self.partitions
    }

    /// The number of buckets in one partition.
    pub fn buckets_each(self) -> usize {
        self.buckets_each
    }

    /// The number of buckets in all.
    pub fn buckets(self) -> usize {
        self.partitions * self.buckets_each
    }

    fn buckets_of(self, partition: usize) -> Range<usize> {
        partition * self.buckets_each..(partition + 1) * self.buckets_each
    }
}

/// Carries rows from a number of map outputs to a number of partitions. Clones share the rows.
#[derive(Clone)]
pub struct Shuffle {
    store: Arc<dyn BlockStore>,
    layout: Layout,
}

/// A map output that is written, and is dropped unless it is committed.
#[must_use = "a map output is not readable until it is committed"]
pub struct MapOutput {
    writer: Box<dyn BlockWriter>,
    digest: u64,
}

impl Shuffle {
    /// An empty shuffle. `id` names it in [`Error::Lost`](crate::Error::Lost).
    pub fn new(id: u64, maps: usize, layout: Layout, workspace: &Workspace) -> Self {
        Self { store: workspace.shuffle_store(id, maps, layout.buckets()), layout }
    }

    /// Writes map output `map`. `route` appends the bucket of each row in a batch: see
    /// [`route`](crate::route).
    pub fn write<T: Data>(
        &self,
        map: usize,
        rows: Batches<T>,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()>,
        workspace: &Workspace,
    ) -> Result<MapOutput, BoxError> {
        let mut output = MapOutput { writer: self.store.clone().writer(map)?, digest: 0 };
        write_rows(rows, self.layout.buckets(), route, workspace, &mut |run| output.write(run))?;
        Ok(output)
    }

    /// The rows of `partition`, once every map output is committed.
    pub fn read<T: Data>(
        &self,
        partition: usize,
        workspace: &Workspace,
    ) -> Result<Pieces<Batches<T>>> {
        let rows = StoredRows(self.store.clone());
        Pieces::stored(rows, self.layout.buckets_of(partition), workspace)
    }
}

impl MapOutput {
    /// A hash of the rows, their order and their buckets. It shows whether a second attempt at
    /// this output wrote the same as the first.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// Makes the output readable, in place of any earlier one.
    pub fn commit(self) -> Result<()> {
        self.writer.commit()
    }

    fn write(&mut self, blocks: &[Block<'_>]) -> Result<()> {
        const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
        for block in blocks {
            let hash = XxHash3_64::oneshot(block.bytes).wrapping_add(block.bucket as u64);
            self.digest = (self.digest.rotate_left(23) ^ hash).wrapping_mul(ODD);
        }
        self.writer.write(blocks)
    }
}
