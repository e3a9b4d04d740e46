//! Reads cached segments in turn, wherever each is.

use std::sync::Arc;

use super::{Place, Resident};
use crate::blocks::decode_blocks;
use crate::{BatchSource, Batches, BlockReader, BoxError, Data, Result, Workspace};

pub(super) fn read_places<T: Data>(
    places: impl Iterator<Item = Place<T>> + 'static,
    workspace: &Workspace,
) -> Batches<T> {
    let current = Current::Decoded(Batches::empty());
    Batches::new(CacheReader { places, current, workspace: workspace.clone() })
}

struct CacheReader<T, P> {
    places: P,
    current: Current<T>,
    workspace: Workspace,
}

enum Current<T> {
    Plain(Arc<Resident<T>>, usize),
    Decoded(Batches<T>),
}

/// Where a batch was found.
enum Found<'a, T, R> {
    InPlace(&'a [T]),
    Decoded(R),
}

impl<T: Data, P: Iterator<Item = Place<T>>> CacheReader<T, P> {
    /// Finds the next batch. `decode` takes it from a segment that is encoded, until that has ended.
    fn next<R>(
        &mut self,
        max: usize,
        mut decode: impl FnMut(&mut Batches<T>) -> Result<Option<R>, BoxError>,
    ) -> Result<Option<Found<'_, T, R>>, BoxError> {
        let taken = loop {
            match &mut self.current {
                Current::Plain(resident, at) if *at < resident.plain.len() => {
                    let end = resident.plain.len().min(*at + max);
                    break std::mem::replace(at, end)..end;
                }
                Current::Plain(..) => {}
                Current::Decoded(rows) => {
                    if let Some(decoded) = decode(rows)? {
                        return Ok(Some(Found::Decoded(decoded)));
                    }
                }
            }
            self.current = match self.places.next() {
                None => return Ok(None),
                Some(Place::Disk(rows)) => Current::Decoded(rows.read(0..1, &self.workspace)?),
                Some(Place::Memory(resident)) if resident.blocks.is_empty() => {
                    Current::Plain(resident, 0)
                }
                Some(Place::Memory(resident)) => {
                    let blocks = Box::new(ResidentBlocks { resident, shown: 0 });
                    Current::Decoded(decode_blocks(blocks, &self.workspace))
                }
            };
        };
        let Current::Plain(resident, _) = &self.current else { unreachable!("it was just read") };
        Ok(Some(Found::InPlace(&resident.plain[taken])))
    }
}

impl<T: Data, P: Iterator<Item = Place<T>>> BatchSource<T> for CacheReader<T, P> {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        let found = self.next(max, |rows| Ok(rows.fill(out, max)?.then_some(())))?;
        if let Some(Found::InPlace(rows)) = found {
            out.extend_from_slice(rows);
        }
        Ok(found.is_some())
    }

    fn lend<'a>(
        &'a mut self,
        buffer: &'a mut Vec<T>,
        max: usize,
    ) -> Result<Option<&'a [T]>, BoxError> {
        buffer.clear();
        let found = self.next(max, |rows| Ok(rows.fill(buffer, max)?.then_some(())))?;
        Ok(found.map(|found| match found {
            Found::InPlace(rows) => rows,
            Found::Decoded(()) => &buffer[..],
        }))
    }

    fn skip(&mut self, buffer: &mut Vec<T>, max: usize) -> Result<Option<usize>, BoxError> {
        Ok(self.next(max, |rows| rows.skip(buffer, max))?.map(|found| match found {
            Found::InPlace(rows) => rows.len(),
            Found::Decoded(count) => count,
        }))
    }
}

/// Rows that were just stored, and so need not be read back only to be counted. A later count does
/// read them, and so finds damage.
pub(super) fn with_known_count<T: Data>(rows: Batches<T>, count: usize) -> Batches<T> {
    Batches::new(Counted { rows, count: Some(count) })
}

struct Counted<T> {
    rows: Batches<T>,
    /// `None` once reading has begun.
    count: Option<usize>,
}

impl<T: Data> BatchSource<T> for Counted<T> {
    fn fill(&mut self, out: &mut Vec<T>, max: usize) -> Result<bool, BoxError> {
        self.count = None;
        self.rows.fill(out, max)
    }

    fn lend<'a>(
        &'a mut self,
        buffer: &'a mut Vec<T>,
        max: usize,
    ) -> Result<Option<&'a [T]>, BoxError> {
        self.count = None;
        self.rows.lend(buffer, max)
    }

    fn skip(&mut self, buffer: &mut Vec<T>, max: usize) -> Result<Option<usize>, BoxError> {
        let Some(count) = self.count.take() else { return self.rows.skip(buffer, max) };
        self.rows = Batches::empty();
        Ok(Some(count))
    }
}

struct ResidentBlocks<T> {
    resident: Arc<Resident<T>>,
    shown: usize,
}

impl<T> BlockReader for ResidentBlocks<T> {
    fn advance(&mut self) -> Result<bool> {
        self.shown += 1;
        Ok(self.shown <= self.resident.blocks.len())
    }

    fn block(&self) -> &[u8] {
        &self.resident.blocks[self.shown - 1]
    }
}
