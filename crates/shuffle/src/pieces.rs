use std::collections::VecDeque;
use std::ops::Range;

use crate::stored::StoredRows;
use crate::{Batches, BoxError, Data, Result, Workspace};

/// Neighbouring buckets are read as one piece while their encoded size stays under this.
const PIECE_BYTES: usize = 128 << 10;

/// One partition, as buckets that can be read apart. All rows of a key lie in the same bucket.
///
/// `R` is what reading gives: [`Batches`], or a pair of them after [`zip`](Self::zip).
pub struct Pieces<R> {
    /// The encoded size of each bucket. One bucket may be of any size.
    sizes: Vec<u64>,
    /// The buckets that are known to hold one key each.
    one_key: Vec<usize>,
    open: Box<dyn FnMut(Range<usize>) -> Result<R, BoxError>>,
}

/// A stream is one bucket. An operator splits it by itself, should that be too large.
impl<T: 'static> From<Batches<T>> for Pieces<Batches<T>> {
    fn from(rows: Batches<T>) -> Self {
        let mut rows = Some(rows);
        let open = Box::new(move |_| Ok(rows.take().expect("read once")));
        Self { sizes: vec![0], one_key: Vec::new(), open }
    }
}

impl<T: Data> Pieces<Batches<T>> {
    pub(crate) fn stored(
        rows: StoredRows,
        buckets: Range<usize>,
        workspace: &Workspace,
    ) -> Result<Self> {
        let (first, workspace) = (buckets.start, workspace.clone());
        Ok(Self {
            sizes: if buckets.len() == 1 { vec![0] } else { rows.0.bucket_sizes(buckets)? },
            one_key: Vec::new(),
            open: Box::new(move |at| Ok(rows.read(first + at.start..first + at.end, &workspace)?)),
        })
    }

    /// Stores `rows` in the buckets that `route` gives them.
    pub(crate) fn routed(
        rows: Batches<T>,
        buckets: usize,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<()>,
        workspace: &Workspace,
    ) -> Result<Self, BoxError> {
        let stored = StoredRows::routed(rows, buckets, route, &workspace.part(2))?;
        Ok(Self::stored(stored, 0..buckets, workspace)?)
    }

    /// The rows of both, bucket by bucket.
    pub fn chain(self, other: Self) -> Self {
        self.zip(other).map(|(first, second)| first.chain(second))
    }
}

impl<R: 'static> Pieces<R> {
    /// Promises that each of these buckets holds only one key, which then needs no sorting or
    /// splitting. A partition's first bucket is 0.
    pub fn with_one_key_in(self, buckets: impl IntoIterator<Item = usize>) -> Self {
        Self { one_key: buckets.into_iter().collect(), ..self }
    }

    /// Reads all buckets as one.
    pub fn whole(mut self) -> Result<R, BoxError> {
        (self.open)(0..self.sizes.len())
    }

    /// Converts each piece as it is read. Keys must stay as they are.
    pub fn map<S>(self, mut convert: impl FnMut(R) -> S + 'static) -> Pieces<S> {
        let Self { sizes, one_key, mut open } = self;
        Pieces { sizes, one_key, open: Box::new(move |at| open(at).map(&mut convert)) }
    }

    /// Pairs up the buckets of two inputs that were routed alike. If only one has several buckets,
    /// both are read whole.
    pub fn zip<S: 'static>(mut self, mut other: Pieces<S>) -> Pieces<(R, S)> {
        let (ours, theirs) = (self.sizes.len(), other.sizes.len());
        let sizes = if ours == theirs {
            self.sizes.iter().zip(&other.sizes).map(|(a, b)| a + b).collect()
        } else {
            vec![0]
        };
        let mut one_key = std::mem::take(&mut self.one_key);
        one_key.retain(|bucket| ours == theirs && other.one_key.contains(bucket));
        let open = move |at: Range<usize>| {
            let (a, b) = if ours == theirs { (at.clone(), at) } else { (0..ours, 0..theirs) };
            Ok(((self.open)(a)?, (other.open)(b)?))
        };
        Pieces { sizes, one_key, open: Box::new(open) }
    }
}

/// Some buckets that an operator takes on together.
pub(crate) struct Piece<R> {
    pub rows: R,
    /// Whether all rows are known to have one key, so that no split could help.
    pub has_one_key: bool,
    pub is_from_split: bool,
    /// Whether it is about as large as one that had to be split. Pieces are much alike, so it need
    /// not be tried.
    pub is_too_large: bool,
}

/// The pieces that an operator has yet to work on. Those of a split come before all others.
pub(crate) struct Worklist<R> {
    stack: Vec<Level<R>>,
    piece_bytes: u64,
    /// The encoded size of the last piece, if that is known and the piece was worth trying.
    tried_bytes: Option<u64>,
    too_large_bytes: u64,
}

struct Level<R> {
    pieces: Pieces<R>,
    unread: VecDeque<Range<usize>>,
    is_split: bool,
}

impl<R> Worklist<R> {
    pub fn new(pieces: Pieces<R>, workspace: &Workspace) -> Self {
        let piece_bytes = PIECE_BYTES.min(workspace.memory() / 16) as u64;
        let unread = merge_small(&pieces.sizes, piece_bytes);
        let stack = vec![Level { pieces, unread, is_split: false }];
        Self { stack, piece_bytes, tried_bytes: None, too_large_bytes: u64::MAX }
    }

    /// Puts `pieces` in the place of the last piece.
    pub fn push_split(&mut self, pieces: Pieces<R>) {
        if let Some(bytes) = self.tried_bytes {
            self.too_large_bytes = bytes - bytes / 8;
        }
        // However small the rows are when encoded, the split must not be merged back into one.
        let total: u64 = pieces.sizes.iter().sum();
        let mut unread = merge_small(&pieces.sizes, self.piece_bytes.min(total / 2));
        unread.retain(|buckets| pieces.sizes[buckets.clone()].iter().any(|&size| size > 0));
        self.stack.push(Level { pieces, unread, is_split: true });
    }

    pub fn next(&mut self) -> Result<Option<Piece<R>>, BoxError> {
        while let Some(level) = self.stack.last_mut() {
            let piece = level.unread.pop_front().map(|buckets| {
                let has_one_key =
                    buckets.len() == 1 && level.pieces.one_key.contains(&buckets.start);
                let bytes: u64 = level.pieces.sizes[buckets.clone()].iter().sum();
                let is_too_large = bytes >= self.too_large_bytes && !has_one_key;
                self.tried_bytes = (bytes > 0 && !is_too_large).then_some(bytes);
                (level.pieces.open)(buckets).map(|rows| Piece {
                    rows,
                    has_one_key,
                    is_from_split: level.is_split,
                    is_too_large,
                })
            });
            if level.unread.is_empty() {
                self.stack.pop();
            }
            if piece.is_some() {
                return piece.transpose();
            }
        }
        Ok(None)
    }
}

/// Covers all buckets with ranges that are either one bucket or no larger than `limit`.
fn merge_small(sizes: &[u64], limit: u64) -> VecDeque<Range<usize>> {
    let mut ranges = VecDeque::<Range<usize>>::new();
    let mut bytes = 0;
    for (bucket, &size) in sizes.iter().enumerate() {
        bytes += size;
        match ranges.back_mut() {
            Some(last) if bytes <= limit => last.end += 1,
            _ => {
                ranges.push_back(bucket..bucket + 1);
                bytes = size;
            }
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{MemoryBudget, SortShuffle};

    fn pieces(mebibytes: &[u64]) -> Pieces<()> {
        let sizes = mebibytes.iter().map(|size| size << 20).collect();
        Pieces { sizes, one_key: Vec::new(), open: Box::new(|_| Ok(())) }
    }

    #[test]
    fn a_piece_like_one_that_was_tried_and_split_is_too_large_unless_it_has_one_key() {
        let (folder, budget) =
            (tempfile::tempdir().unwrap(), MemoryBudget::new(1 << 20, 1).unwrap());
        let backend = SortShuffle::new(budget.clone(), &[folder.path()]).unwrap();
        let input = pieces(&[90, 80, 72, 69, 200, 200]).with_one_key_in([4]);
        let mut work = Worklist::new(input, &Workspace::new(Arc::new(backend), budget));
        let verdicts = [false, true, true, false, false, false].map(|is_split| {
            let piece = work.next().unwrap().unwrap();
            if is_split {
                work.push_split(pieces(&[]));
            }
            piece.is_too_large
        });
        assert_eq!(verdicts, [false, false, true, false, false, true]);
    }
}
