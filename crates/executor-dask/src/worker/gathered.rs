//! One partition of a shuffle, from all the workers that hold a part of it.
//!
//! Other workers' blocks are copied into a private store first, which spills like any other. So
//! memory is bounded however many workers there are, and none of them waits on a slow operator.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rdd_shuffle::{Block, BlockReader, BlockStore, Error, Result, ShuffleBackend, StoreSpec};

use super::blocks::{Label, Source};
use super::download::Downloader;
use super::outputs::Outputs;
use crate::protocol::Locations;

/// How many workers one task has asked at a time.
const DOWNLOADS_AT_ONCE: usize = 4;

pub struct Gathered {
    buckets: Range<usize>,
    /// This worker's own outputs, and the maps to take from them.
    own: Option<(Arc<Outputs>, Arc<[usize]>)>,
    /// Has a run of `buckets.len()` buckets for each peer.
    copies: Arc<dyn BlockStore>,
    peers: usize,
    copied_sizes: Vec<u64>,
}

impl Gathered {
    pub fn new(
        (worker, outputs): (u64, &Arc<Outputs>),
        locations: &Locations,
        buckets: Range<usize>,
        downloader: &Downloader,
        backend: &dyn ShuffleBackend,
    ) -> Result<Self> {
        let shuffle = outputs.shuffle;
        if !locations.missing.is_empty() {
            let (maps, cause) = (locations.missing.clone(), "their worker was lost".into());
            return Err(Error::Lost { shuffle: Some(shuffle), maps, cause });
        }
        let (own, mut peers): (Vec<_>, Vec<_>) =
            locations.held.iter().partition(|(peer, _)| peer.id == worker);
        let own = own.first().map(|(_, maps)| (outputs.clone(), maps[..].into()));
        // Tasks start with different workers, so that they do not all ask the same one.
        let first = buckets.start / buckets.len().max(1) % peers.len().max(1);
        peers.rotate_left(first);

        let spec = StoreSpec {
            shuffle: None,
            maps: 1,
            buckets: peers.len() * buckets.len(),
            on_disk: false,
        };
        let (copies, mut copied_sizes) = (backend.create(spec), vec![0; buckets.len()]);
        let mut writer = copies.clone().writer(0)?;
        let mut unasked = peers.iter().map(|(peer, maps)| {
            let source = Source::Shuffle { shuffle, maps: maps.clone(), buckets: buckets.clone() };
            downloader.start(peer, source)
        });
        let mut asked: VecDeque<_> = unasked.by_ref().take(DOWNLOADS_AT_ONCE).enumerate().collect();
        let mut numbered = (asked.len()..).zip(unasked);
        while let Some((number, mut download)) = asked.pop_front() {
            let Some(chunk) = download.next_chunk()? else {
                asked.extend(numbered.next());
                continue;
            };
            let place = |bytes| {
                let bucket = Label::of(bytes).bucket - buckets.start;
                copied_sizes[bucket] += payload(bytes).len() as u64;
                Block { bucket: number * buckets.len() + bucket, bytes }
            };
            writer.write(&chunk.blocks().map(place).collect::<Vec<_>>())?;
            asked.push_back((number, download));
        }
        writer.commit()?;
        drop(numbered);
        Ok(Self { buckets, own, copies, peers: peers.len(), copied_sizes })
    }

    pub fn covers(&self, buckets: &Range<usize>) -> bool {
        self.buckets.start <= buckets.start && buckets.end <= self.buckets.end
    }

    pub fn sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
        let mut sizes = self.copied_sizes[self.within(&buckets, 0)].to_vec();
        if let Some(mut own) = self.own_reader(&buckets).transpose()? {
            while own.advance()? {
                sizes[Label::of(own.block()).bucket - buckets.start] +=
                    payload(own.block()).len() as u64;
            }
        }
        Ok(sizes)
    }

    pub fn reader(&self, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
        let copied =
            (0..self.peers).map(|peer| self.copies.clone().reader(self.within(&buckets, peer)));
        let mut parts = copied.chain(self.own_reader(&buckets)).collect::<Result<Vec<_>>>()?;
        let mut queue = BinaryHeap::new();
        for (number, part) in parts.iter_mut().enumerate() {
            if part.advance()? {
                queue.push(Reverse((Label::of(part.block()), number)));
            }
        }
        Ok(Box::new(Merge { parts, queue, has_started: false }))
    }

    fn own_reader(&self, buckets: &Range<usize>) -> Option<Result<Box<dyn BlockReader>>> {
        self.own.clone().map(|(outputs, maps)| outputs.reader(maps, buckets.clone()))
    }

    /// Where `buckets` lie among the copies from `peer`.
    fn within(&self, buckets: &Range<usize>, peer: usize) -> Range<usize> {
        let start = peer * self.buckets.len() + buckets.start - self.buckets.start;
        start..start + buckets.len()
    }
}

fn payload(block: &[u8]) -> &[u8] {
    &block[Label::BYTES..]
}

/// Reads by bucket, then by map. Each map is in one part, which has its blocks as written.
struct Merge {
    parts: Vec<Box<dyn BlockReader>>,
    queue: BinaryHeap<Reverse<(Label, usize)>>,
    has_started: bool,
}

impl BlockReader for Merge {
    fn advance(&mut self) -> Result<bool> {
        if std::mem::replace(&mut self.has_started, true)
            && let Some(mut head) = self.queue.peek_mut()
        {
            let part = &mut self.parts[head.0.1];
            if part.advance()? {
                head.0.0 = Label::of(part.block());
            } else {
                PeekMut::pop(head);
            }
        }
        Ok(!self.queue.is_empty())
    }

    fn block(&self) -> &[u8] {
        let Reverse((_, part)) = self.queue.peek().expect("advance found a block");
        payload(self.parts[*part].block())
    }
}
