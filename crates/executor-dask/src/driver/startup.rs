//! From nothing to a cluster with enough workers, or to an error that says what is missing.

use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender};
use rdd_api::{Error, Result};

use super::bridge::{Bridge, Notice};
use super::roster::Roster;
use super::sizing::Sizing;
use super::{Event, Settings};

/// Python may be slow to import Dask, as from a network disk.
const IMPORT_TIME: Duration = Duration::from_secs(60);

pub fn gather_workers(
    settings: &Settings,
    bridge: &mut Bridge,
    (sender, events): (&Sender<Event>, &Receiver<Event>),
) -> Result<(Roster, Sizing)> {
    let (mut offers, mut troubles) = (Vec::new(), Vec::new());
    let mut deadline = Some(Instant::now() + IMPORT_TIME + settings.timeout);
    let mut is_settled = false;
    while !is_settled || offers.len() < settings.min_workers {
        let event = match deadline {
            Some(deadline) => events.recv_deadline(deadline).ok(),
            None => events.recv().ok(),
        };
        match event {
            // The bridge limits each step of its first try at a worker, and a large binary takes time.
            Some(Event::Notice(Notice::Connected, _)) => {
                bridge.set_connected();
                deadline = None;
            }
            Some(Event::Notice(Notice::Settled, _)) => {
                (is_settled, deadline) = (true, Some(Instant::now() + settings.timeout));
            }
            Some(Event::Notice(Notice::Joined(offer), Some(link))) => offers.push((offer, link)),
            Some(Event::Notice(Notice::Trouble { reason }, _)) => troubles.push(reason),
            Some(Event::Notice(Notice::Refused { reason }, _) | Event::BridgeEnded(reason)) => {
                return Err(Error::Executor(reason));
            }
            Some(_) => {}
            None if is_settled => {
                return Err(
                    settings.lacks_workers(offers.len(), troubles.last().map(String::as_str))
                );
            }
            None => {
                let python = settings.python.display();
                return Err(Error::Executor(format!(
                    "the Dask bridge in {python} does not answer"
                )));
            }
        }
    }
    let sizing = Sizing::new(settings, offers.iter().map(|(offer, _)| offer));
    let mut roster = Roster::new(sizing, sender.clone());
    troubles.into_iter().for_each(|trouble| roster.warn(trouble));
    offers.into_iter().for_each(|(offer, link)| roster.add(offer, link));
    if roster.members.is_empty() {
        return Err(settings.lacks_workers(0, roster.trouble.as_deref()));
    }
    Ok((roster, sizing))
}
