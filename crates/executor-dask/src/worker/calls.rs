//! Requests to and from other workers, which the relay carries on Dask's connections.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam::channel::{self, Receiver, Sender};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::frames::{self, Frame};
use crate::protocol::Peer;

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum ToRelay<'a> {
    Ready,
    Call { call: u64, peer: &'a Peer },
    Answer { call: u64 },
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum FromRelay {
    /// Comes with the link to the driver.
    Welcome {
        worker: u64,
        scratch: PathBuf,
        timeout: f64,
    },
    Called {
        call: u64,
    },
    Answered {
        call: u64,
    },
    Failed {
        call: u64,
        reason: String,
    },
}

/// The peer's answer, or why there is none.
pub type Outcome = Result<Vec<u8>, String>;

const PEER_LOST: &str = "the driver has lost it";

pub struct Calls {
    /// This worker.
    pub caller: u64,
    relay: Mutex<UnixStream>,
    ids: AtomicU64,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// The peer of each call, and where its outcome goes.
    calls: HashMap<u64, (u64, Sender<Outcome>)>,
    lost_peers: HashSet<u64>,
}

/// The way back to a peer that has called.
pub struct Answerer {
    calls: Arc<Calls>,
    call: u64,
}

impl Calls {
    pub fn new(caller: u64, relay: UnixStream) -> Self {
        let (ids, waiting) = Default::default();
        Self { caller, relay: Mutex::new(relay), ids, waiting }
    }

    /// A number that this process uses once.
    pub fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Relaxed)
    }

    /// Sends `request` without waiting. Its outcome always comes.
    pub fn call(&self, peer: &Peer, request: &[u8]) -> Receiver<Outcome> {
        let (call, (sender, outcome)) = (self.next_id(), channel::bounded(1));
        let mut waiting = self.waiting.lock();
        waiting.calls.insert(call, (peer.id, sender));
        let is_lost = waiting.lost_peers.contains(&peer.id);
        drop(waiting);
        if is_lost {
            self.end(call, Err(PEER_LOST.into()));
        } else {
            self.send(&ToRelay::Call { call, peer }, request);
        }
        outcome
    }

    /// Fails the calls to `peer` now, which Dask would go on trying.
    pub fn give_up_on(&self, peer: u64) {
        let mut waiting = self.waiting.lock();
        waiting.lost_peers.insert(peer);
        for (_, (_, outcome)) in waiting.calls.extract_if(|_, (called, _)| *called == peer) {
            let _ = outcome.send(Err(PEER_LOST.into()));
        }
    }

    /// Takes in outcomes, and passes requests to `serve`, until the relay has gone.
    pub fn listen(self: Arc<Self>, relay: &UnixStream, serve: impl Fn(Vec<u8>, Answerer)) {
        while let Ok(Frame { head, body, .. }) = frames::receive(relay) {
            match head {
                FromRelay::Called { call } => serve(body, Answerer { calls: self.clone(), call }),
                FromRelay::Answered { call } => self.end(call, Ok(body)),
                FromRelay::Failed { call, reason } => self.end(call, Err(reason)),
                FromRelay::Welcome { .. } => {}
            }
        }
    }

    fn end(&self, call: u64, outcome: Outcome) {
        // The caller may have stopped waiting.
        self.waiting.lock().calls.remove(&call).map(|(_, sender)| sender.send(outcome));
    }

    fn send(&self, head: &ToRelay<'_>, body: &[u8]) {
        // If this fails, the relay has gone and the process is about to end.
        let _ = frames::send(&self.relay.lock(), head, body);
    }
}

impl Answerer {
    pub fn send(self, answer: &[u8]) {
        self.calls.send(&ToRelay::Answer { call: self.call }, answer);
    }
}
