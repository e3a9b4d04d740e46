use std::ops::Range;
use std::sync::Arc;

use crate::blocks::{BlockEncoder, decode_blocks, write_rows};
use crate::route::round_robin;
use crate::{Batches, Block, BlockStore, BoxError, Data, Result, Workspace};

/// Rows that were set aside, in buckets, to be read any number of times.
#[derive(Clone)]
pub struct StoredRows(pub Arc<dyn BlockStore>);

impl StoredRows {
    pub fn routed<T: Data>(
        rows: Batches<T>,
        buckets: usize,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()>,
        workspace: &Workspace,
    ) -> Result<Self, BoxError> {
        Self(workspace.private_store(buckets, false)).write(rows, buckets, route, workspace)
    }

    /// Stores all rows in bucket 0.
    pub fn in_order<T: Data>(rows: Batches<T>, workspace: &Workspace) -> Result<Self, BoxError> {
        Self::routed(rows, 1, round_robin(1, 0), workspace)
    }

    /// Stores all rows in bucket 0, on disk, and counts them.
    pub fn on_disk<T: Data>(
        rows: Batches<T>,
        workspace: &Workspace,
    ) -> Result<(Self, usize), BoxError> {
        let mut count = 0;
        let route = |rows: &[T], buckets: &mut Vec<usize>| {
            count += rows.len();
            buckets.extend(std::iter::repeat_n(0, rows.len()));
            Ok(())
        };
        Ok((Self(workspace.private_store(1, true)).write(rows, 1, route, workspace)?, count))
    }

    /// Stores some rows and then some encoded blocks in bucket 0, on disk.
    pub fn from_parts<T: Data>(
        rows: &[T],
        blocks: &[Box<[u8]>],
        workspace: &Workspace,
    ) -> Result<Self> {
        let store = workspace.private_store(1, true);
        let (mut writer, mut encoder) = (store.clone().writer(0)?, BlockEncoder::new(1, workspace));
        encoder.push(rows, std::iter::repeat(0))?;
        encoder.flush(|blocks| writer.write(blocks))?;
        writer.write(&blocks.iter().map(|bytes| Block { bucket: 0, bytes }).collect::<Vec<_>>())?;
        writer.commit()?;
        Ok(Self(store))
    }

    pub fn read<T: Data>(
        &self,
        buckets: Range<usize>,
        workspace: &Workspace,
    ) -> Result<Batches<T>> {
        Ok(decode_blocks(self.0.clone().reader(buckets)?, workspace))
    }

    fn write<T: Data>(
        self,
        rows: Batches<T>,
        buckets: usize,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()>,
        workspace: &Workspace,
    ) -> Result<Self, BoxError> {
        let mut writer = self.0.clone().writer(0)?;
        write_rows(rows, buckets, route, workspace, &mut |blocks| writer.write(blocks))?;
        writer.commit()?;
        Ok(self)
    }
}
