//! How blocks pass between workers: in streams, a chunk of them in answer to each request.

use std::ops::Range;

use rdd_api::Codec;
use rdd_api::ship::CachedPartition;
use rdd_shuffle::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub stream: StreamId,
    pub ask: Ask,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId {
    pub reader: u64,
    pub number: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Ask {
    Open(Source),
    Next,
    Close,
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    Shuffle { shuffle: u64, maps: Vec<usize>, buckets: Range<usize> },
    Cache(CachedPartition),
}

/// What follows a chunk.
#[derive(Serialize, Deserialize)]
pub enum Sequel {
    More,
    End,
    /// The rest cannot be read. With no `maps`, all that were asked for are to blame.
    Lost {
        maps: Vec<usize>,
        cause: String,
    },
}

/// Blocks that each follow their length. As an answer, it ends in its sequel and that one's length.
#[derive(Default)]
pub struct Chunk(Vec<u8>);

const LENGTH_BYTES: usize = size_of::<u32>();

impl Chunk {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, block: &[u8]) {
        self.0.extend_from_slice(&(block.len() as u32).to_le_bytes());
        self.0.extend_from_slice(block);
    }

    pub fn seal(&mut self, sequel: &Sequel) -> &[u8] {
        let sequel = Codec::Compact.encode_to_vec(sequel).expect("a sequel is plain data");
        self.0.extend_from_slice(&sequel);
        self.0.extend_from_slice(&(sequel.len() as u32).to_le_bytes());
        &self.0
    }

    pub fn open(mut answer: Vec<u8>) -> Result<(Self, Sequel)> {
        let (rest, length) = answer.split_last_chunk().expect("an answer ends in a length");
        let start = rest.len() - u32::from_le_bytes(*length) as usize;
        let sequel = Codec::Compact.decode(&rest[start..])?;
        answer.truncate(start);
        Ok((Self(answer), sequel))
    }

    /// Where the block lies that follows the place `after`, which is 0 or the end of a block.
    pub fn next_place(&self, after: usize) -> Option<Range<usize>> {
        let (length, start) = (self.0[after..].first_chunk()?, after + LENGTH_BYTES);
        Some(start..start + u32::from_le_bytes(*length) as usize)
    }

    pub fn block(&self, place: Range<usize>) -> &[u8] {
        &self.0[place]
    }

    pub fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::successors(self.next_place(0), |place| self.next_place(place.end))
            .map(|place| self.block(place))
    }
}

impl From<Error> for Sequel {
    fn from(error: Error) -> Self {
        match error {
            Error::Lost { maps, cause, .. } => Self::Lost { maps, cause },
            other => Self::Lost { maps: Vec::new(), cause: other.to_string() },
        }
    }
}

/// What each shuffle block starts with on a worker, since a backend's reader does not tell. The
/// derived order is the order of reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub bucket: usize,
    pub map: usize,
}

impl Label {
    pub const BYTES: usize = size_of::<u64>();

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        ((self.bucket as u64) << 32 | self.map as u64).to_le_bytes()
    }

    pub fn of(block: &[u8]) -> Self {
        let label = u64::from_le_bytes(*block.first_chunk().expect("a block has a label"));
        Self { bucket: (label >> 32) as usize, map: label as u32 as usize }
    }
}
