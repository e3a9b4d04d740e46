//! One worker, as the driver knows it.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use crossbeam::channel::{self, Sender};
use foldhash::{HashMap, HashSet};
use rdd_api::ship::{Held, Release, Shipment};

use super::Event;
use crate::frames::{self, Frame};
use crate::protocol::{Order, Peer, Report, WorkerSettings};

/// Dropping this ends the worker's process.
pub struct Member {
    pub peer: Peer,
    pub threads: usize,
    /// By task. An attempt keeps its thread until it ends, even if another has won.
    pub attempts: HashMap<u64, Attempt>,
    held: HashSet<Held>,
    /// What it was last told of each shuffle.
    locations: HashMap<u64, Arc<[u8]>>,
    /// A thread writes these, so that a slow worker holds up no other.
    outbox: Sender<(Order, Option<Arc<[u8]>>)>,
    link: Arc<UnixStream>,
}

pub struct Attempt {
    pub started: Instant,
    /// The shuffle and map that it writes.
    pub output: Option<(u64, usize)>,
}

impl Member {
    /// Its reports, and then the end of its link, go to `events`.
    pub fn start(
        peer: Peer,
        link: UnixStream,
        settings: WorkerSettings,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        let (id, link, (outbox, orders)) = (peer.id, Arc::new(link), channel::unbounded());
        let (reading, writing) = (link.clone(), link.clone());
        let (attempts, held, locations) = Default::default();
        let member =
            Self { peer, threads: settings.threads, attempts, held, locations, outbox, link };
        member.send(Order::Configure(settings), None);
        thread::Builder::new().name(format!("rdd-dask-to-{id}")).spawn(move || {
            // If a write fails, so does the other thread's read.
            orders.iter().try_for_each(|(order, body)| {
                frames::send(&writing, &order, body.as_deref().unwrap_or_default())
            })
        })?;
        thread::Builder::new().name(format!("rdd-dask-from-{id}")).spawn(move || {
            while let Ok(Frame { head, body, .. }) = frames::receive(&reading) {
                let _ = match head {
                    Report::Alive => continue,
                    Report::Ended(task) => events.send(Event::Ended(id, task, Ok(body))),
                    Report::Failed(task, error) => events.send(Event::Ended(id, task, Err(error))),
                };
            }
            let _ = events.send(Event::LinkEnded(id));
        })?;
        Ok(member)
    }

    pub fn free_threads(&self) -> usize {
        self.threads.saturating_sub(self.attempts.len())
    }

    pub fn send(&self, order: Order, body: Option<Arc<[u8]>>) {
        let _ = self.outbox.send((order, body));
    }

    /// Sends what the worker lacks of a stage.
    pub fn supply(&mut self, shipment: &Shipment) {
        if self.held.contains(&Held::Stage(shipment.id())) {
            return;
        }
        for (id, value) in shipment.broadcasts() {
            if !self.held.contains(&Held::Broadcast(id)) {
                self.send(Order::Broadcast(id), Some(value.clone()));
            }
        }
        self.send(Order::Load(shipment.id()), Some(shipment.bytes().clone()));
        self.held.extend(shipment.held());
    }

    /// Sends the locations of a shuffle, unless the worker has these.
    pub fn locate(&mut self, shuffle: u64, locations: &Arc<[u8]>) {
        let known = self.locations.insert(shuffle, locations.clone());
        if known.is_none_or(|known| !Arc::ptr_eq(&known, locations)) {
            self.send(Order::Locate(shuffle), Some(locations.clone()));
        }
    }

    pub fn release(&mut self, release: Release) {
        if let Release::Dropped(Held::Shuffle(shuffle)) = release {
            self.locations.remove(&shuffle);
        }
        let has_it = match release {
            Release::Dropped(held) => self.held.remove(&held),
            Release::Emptied(shuffle) => self.held.contains(&Held::Shuffle(shuffle)),
        };
        if has_it {
            self.send(Order::Release(release), None);
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let _ = self.link.shutdown(Shutdown::Both);
    }
}
