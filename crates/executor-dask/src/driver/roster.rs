//! The workers that the driver has now, and what they hold.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use crossbeam::channel::Sender;
use foldhash::HashMap;
use rdd_api::ship::{Held, Release, Shipment};
use rdd_api::{Codec, ShuffleDependency};

use super::Event;
use super::bridge::Offer;
use super::member::Member;
use super::sizing::Sizing;
use crate::protocol::{Locations, Order, Peer};

pub struct Roster {
    pub members: BTreeMap<u64, Member>,
    /// The threads of all members, for other threads to read.
    pub threads: Arc<AtomicUsize>,
    /// When the last worker was lost, until another joins.
    pub empty_since: Option<Instant>,
    /// What last went wrong with a worker.
    pub trouble: Option<String>,
    sizing: Sizing,
    events: Sender<Event>,
    /// Each shuffle's encoded [`Locations`], and the revision that they are of.
    locations: HashMap<u64, (u64, Arc<[u8]>)>,
    /// Links to workers that are too small. If one were closed, the bridge would open it again.
    unused: Vec<UnixStream>,
}

impl Roster {
    pub fn new(sizing: Sizing, events: Sender<Event>) -> Self {
        let (members, threads, trouble, locations, unused) = Default::default();
        let empty_since = Some(Instant::now());
        Self { members, threads, empty_since, trouble, sizing, events, locations, unused }
    }

    pub fn add(&mut self, offer: Offer, link: UnixStream) {
        let Some(settings) = self.sizing.fit(&offer) else {
            self.unused.push(link);
            return self.warn(format!(
                "worker {} is not used: each thread needs a budget of {} bytes, which RDD_MEMORY lowers",
                offer.address, self.sizing.thread_memory
            ));
        };
        let peer = Peer { id: offer.worker, address: offer.address };
        match Member::start(peer, link, settings, self.events.clone()) {
            Ok(member) => {
                self.threads.fetch_add(member.threads, Relaxed);
                self.members.insert(offer.worker, member);
                self.empty_since = None;
            }
            Err(error) => self.warn(format!("cannot start a thread for a worker: {error}")),
        }
    }

    pub fn remove(&mut self, worker: u64) -> Option<Member> {
        let member = self.members.remove(&worker)?;
        self.threads.fetch_sub(member.threads, Relaxed);
        self.empty_since = self.members.is_empty().then(Instant::now);
        self.locations.clear();
        self.members.values().for_each(|other| other.send(Order::PeerLost(worker), None));
        Some(member)
    }

    /// A job carries on without a worker, so the user would not otherwise learn of it.
    pub fn warn(&mut self, trouble: String) {
        if self.trouble.as_ref() != Some(&trouble) {
            let _ = writeln!(io::stderr(), "warning: {trouble}");
        }
        self.trouble = Some(trouble);
    }

    pub fn release(&mut self, release: Release) {
        if let Release::Dropped(Held::Shuffle(shuffle)) = release {
            self.locations.remove(&shuffle);
        }
        self.members.values_mut().for_each(|member| member.release(release));
    }

    /// Those of `workers` that are still here.
    pub fn peers(&self, workers: impl Iterator<Item = u64>) -> Vec<Peer> {
        workers.filter_map(|id| Some(self.members.get(&id)?.peer.clone())).collect()
    }

    /// Gives `worker` all that it needs for a task of this stage.
    pub fn prepare(&mut self, worker: u64, shipment: &Shipment) -> &mut Member {
        let inputs: Vec<_> =
            shipment.inputs().iter().map(|input| (input.id(), self.locations_of(input))).collect();
        let member = self.members.get_mut(&worker).expect("tasks are placed on members");
        member.supply(shipment);
        inputs.iter().for_each(|(shuffle, locations)| member.locate(*shuffle, locations));
        member
    }

    fn locations_of(&mut self, shuffle: &ShuffleDependency) -> Arc<[u8]> {
        let revision = shuffle.revision();
        if let Some((_, known)) = self.locations.get(&shuffle.id()).filter(|it| it.0 == revision) {
            return known.clone();
        }
        let (mut held, mut missing) = (BTreeMap::new(), Vec::new());
        for (map, holder) in shuffle.holders().into_iter().enumerate() {
            match holder.and_then(|id| self.members.get(&id)) {
                Some(Member { peer, .. }) => {
                    held.entry(peer.id).or_insert_with(|| (peer.clone(), Vec::new())).1.push(map)
                }
                None => missing.push(map),
            }
        }
        let locations = Locations { held: held.into_values().collect(), missing };
        let encoded = Codec::Compact.encode_to_vec(&locations).expect("locations are plain data");
        let encoded: Arc<[u8]> = encoded.into();
        self.locations.insert(shuffle.id(), (revision, encoded.clone()));
        encoded
    }
}
