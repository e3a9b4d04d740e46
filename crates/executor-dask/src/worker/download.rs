//! Reads a stream of blocks from another worker.

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{Receiver, select};
use rdd_api::Codec;
use rdd_shuffle::{BlockReader, Error, Result};

use super::blocks::{Ask, Chunk, Request, Sequel, Source, StreamId};
use super::calls::{Calls, Outcome};
use crate::protocol::Peer;

/// Starts the downloads of one task.
#[derive(Clone)]
pub struct Downloader {
    calls: Arc<Calls>,
    /// Closed when the task is cancelled.
    cancelled: Receiver<()>,
}

/// A stream whose next chunk is on its way while this one is used.
pub struct Download {
    downloader: Downloader,
    peer: Peer,
    stream: StreamId,
    /// The shuffle and its maps, which are lost if the peer is.
    shuffle: Option<(u64, Vec<usize>)>,
    /// `None` once the stream has ended.
    coming: Option<Receiver<Outcome>>,
}

/// A download, read block by block.
pub struct DownloadReader {
    download: Download,
    chunk: Chunk,
    place: Range<usize>,
}

impl Downloader {
    pub fn new(calls: Arc<Calls>, cancelled: Receiver<()>) -> Self {
        Self { calls, cancelled }
    }

    pub fn start(&self, peer: &Peer, source: Source) -> Download {
        let stream = StreamId { reader: self.calls.caller, number: self.calls.next_id() };
        let shuffle = match &source {
            Source::Shuffle { shuffle, maps, .. } => Some((*shuffle, maps.clone())),
            Source::Cache(_) => None,
        };
        let coming = Some(self.ask(peer, stream, Ask::Open(source)));
        Download { downloader: self.clone(), peer: peer.clone(), stream, shuffle, coming }
    }

    fn ask(&self, peer: &Peer, stream: StreamId, ask: Ask) -> Receiver<Outcome> {
        let request = Codec::Compact.encode_to_vec(&Request { stream, ask });
        self.calls.call(peer, &request.expect("a request is plain data"))
    }
}

impl Download {
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let Some(coming) = &self.coming else { return Ok(None) };
        let outcome = select! {
            recv(coming) -> outcome => outcome.unwrap_or_else(|error| Err(error.to_string())),
            recv(self.downloader.cancelled) -> _ => return Err(Error::Cancelled),
        };
        let (chunk, sequel) = Chunk::open(outcome.map_err(|cause| self.lost(Vec::new(), &cause))?)?;
        self.coming = None;
        match sequel {
            Sequel::More => {
                self.coming = Some(self.downloader.ask(&self.peer, self.stream, Ask::Next))
            }
            Sequel::End => {}
            Sequel::Lost { maps, cause } => return Err(self.lost(maps, &cause)),
        }
        Ok(Some(chunk))
    }

    /// Waits for the first chunk, so it fails if the peer does not have the blocks.
    pub fn into_reader(mut self) -> Result<DownloadReader> {
        let chunk = self.next_chunk()?.unwrap_or_default();
        Ok(DownloadReader { download: self, chunk, place: 0..0 })
    }

    fn lost(&self, named: Vec<usize>, cause: &str) -> Error {
        let (shuffle, asked) = self.shuffle.clone().unzip();
        Error::Lost {
            shuffle,
            maps: if named.is_empty() { asked.unwrap_or_default() } else { named },
            cause: format!("worker {} did not send them: {cause}", self.peer.address),
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // Calls may overtake each other, so the stream is closed only once the last has its answer.
        if let Some(coming) = self.coming.take() {
            let (downloader, peer, stream) =
                (self.downloader.clone(), self.peer.clone(), self.stream);
            let close = move || {
                let _ = coming.recv();
                downloader.ask(&peer, stream, Ask::Close);
            };
            let _ = thread::Builder::new().name("rdd-closing".into()).spawn(close);
        }
    }
}

impl BlockReader for DownloadReader {
    fn advance(&mut self) -> Result<bool> {
        loop {
            if let Some(place) = self.chunk.next_place(self.place.end) {
                self.place = place;
                return Ok(true);
            }
            let Some(chunk) = self.download.next_chunk()? else { return Ok(false) };
            (self.chunk, self.place) = (chunk, 0..0);
        }
    }

    fn block(&self) -> &[u8] {
        self.chunk.block(self.place.clone())
    }
}
