//! What the driver and a worker say to each other on their link. Python passes it on unread.

use rdd_api::ship::{CachedPartition, Release};
use rdd_api::{Codec, Error};
use serde::{Deserialize, Serialize};

/// A process on a Dask worker. One that is started again there has a new id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    pub id: u64,
    pub address: String,
}

/// Cached partitions that a task may read, each with the other workers that hold it.
pub type CacheHolders = Vec<(CachedPartition, Vec<Peer>)>;

/// From the driver. A worker obeys in order.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Comes first.
    Configure(WorkerSettings),
    /// The body is the value.
    Broadcast(u64),
    /// The body is the stage.
    Load(u64),
    /// The body is this shuffle's [`Locations`].
    Locate(u64),
    /// The body is the task.
    Run {
        task: u64,
        stage: u64,
        cached: CacheHolders,
    },
    Cancel(u64),
    Release(Release),
    /// Nothing more will come from this worker.
    PeerLost(u64),
}

/// From a worker.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Sent at intervals, so that silence means a fault.
    Alive,
    /// The body is this task's reply.
    Ended(u64),
    /// This task could not be run.
    Failed(u64, Error),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WorkerSettings {
    pub threads: usize,
    pub memory: usize,
    pub spill_limit: u64,
    pub shuffle_on_disk: bool,
    pub codec: Codec,
}

/// Where the map outputs of one shuffle are. Each list of maps is ascending.
#[derive(Default, Serialize, Deserialize)]
pub struct Locations {
    pub held: Vec<(Peer, Vec<usize>)>,
    pub missing: Vec<usize>,
}
