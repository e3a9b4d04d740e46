//! Gives other workers the blocks that they ask for.

use std::sync::Arc;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_api::Codec;
use rdd_api::ship::Worker;
use rdd_shuffle::{BlockReader, Error, Result};

use super::blocks::{Ask, Chunk, Request, Sequel, Source, StreamId};
use super::calls::Answerer;
use super::outputs::Shelf;

/// Enough that Python's cost for each message is small beside that of copying it.
const CHUNK_BYTES: usize = 2 << 20;
/// A reader holds several chunks, all within its task's share of memory.
const CHUNKS_PER_SHARE: usize = 32;

pub struct Server {
    worker: Worker,
    shelf: Arc<Shelf>,
    chunk_bytes: usize,
    /// A block reader cannot change threads, so each open stream has one, which waits here.
    streams: Mutex<HashMap<StreamId, Sender<Answerer>>>,
}

impl Server {
    pub fn new(worker: Worker, shelf: Arc<Shelf>, task_share: usize) -> Self {
        let chunk_bytes = CHUNK_BYTES.min(task_share / CHUNKS_PER_SHARE);
        Self { worker, shelf, chunk_bytes, streams: Mutex::default() }
    }

    /// Has `request` answered, without waiting for that.
    pub fn handle(self: &Arc<Self>, request: &[u8], answerer: Answerer) {
        let Request { stream, ask } = match Codec::Compact.decode(request) {
            Ok(request) => request,
            Err(error) => return answerer.send(Chunk::default().seal(&error.into())),
        };
        match ask {
            Ask::Open(source) => self.start(stream, source),
            Ask::Next => {}
            Ask::Close => drop(self.streams.lock().remove(&stream)),
        }
        let thread = self.streams.lock().get(&stream).cloned();
        let unanswered = match thread {
            Some(thread) => thread.send(answerer).err().map(|refused| refused.0),
            None => Some(answerer),
        };
        if let Some(answerer) = unanswered {
            answerer.send(Chunk::default().seal(&lost("it has stopped sending them").into()));
        }
    }

    /// Closes the streams that `peer` will never finish.
    pub fn give_up_on(&self, peer: u64) {
        self.streams.lock().retain(|stream, _| stream.reader != peer);
    }

    fn start(self: &Arc<Self>, stream: StreamId, source: Source) {
        let (server, (sender, requests)) = (self.clone(), channel::unbounded());
        self.streams.lock().insert(stream, sender);
        let spawned = thread::Builder::new().name("rdd-serving".into()).spawn(move || {
            server.serve(source, &requests);
            server.streams.lock().remove(&stream);
        });
        if spawned.is_err() {
            self.streams.lock().remove(&stream);
        }
    }

    fn serve(&self, source: Source, requests: &Receiver<Answerer>) {
        let mut chunk = Chunk::default();
        let mut blocks = self.open(source).map_err(Some);
        for answerer in requests {
            chunk.clear();
            let sequel = match &mut blocks {
                Ok(blocks) => self.fill(&mut chunk, &mut **blocks).unwrap_or_else(Sequel::from),
                Err(error) => error.take().map_or(Sequel::End, Sequel::from),
            };
            answerer.send(chunk.seal(&sequel));
            if !matches!(sequel, Sequel::More) {
                return;
            }
        }
    }

    fn open(&self, source: Source) -> Result<Box<dyn BlockReader>> {
        match source {
            Source::Shuffle { shuffle, maps, buckets } => {
                let outputs =
                    self.shelf.find(shuffle).ok_or_else(|| lost("it has none of them"))?;
                outputs.reader(maps.into(), buckets)
            }
            Source::Cache(at) => {
                self.worker.export(at).ok_or_else(|| lost("it does not have them"))
            }
        }
    }

    fn fill(&self, chunk: &mut Chunk, blocks: &mut dyn BlockReader) -> Result<Sequel> {
        while chunk.len() < self.chunk_bytes {
            if !blocks.advance()? {
                return Ok(Sequel::End);
            }
            chunk.push(blocks.block());
        }
        Ok(Sequel::More)
    }
}

fn lost(cause: &str) -> Error {
    Error::Lost { shuffle: None, maps: Vec::new(), cause: cause.into() }
}
