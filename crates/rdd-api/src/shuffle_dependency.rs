use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use rdd_shuffle::{Layout, Shuffle};
use serde::{Deserialize, Serialize};

use crate::run::Work;
use crate::ship::{Held, Lease, Release, with};
use crate::{AnyPartitioner, AnyRdd, Codec, Direction, Error, Origin, Result, Stage, Workspace};

/// A wide dependency. It owns the shuffle's rows, which go when the last RDD that can read them is
/// dropped, and it knows which map outputs exist.
#[derive(Clone)]
pub struct ShuffleDependency(Arc<Shared>);

struct Shared {
    parent: AnyRdd,
    origin: Origin,
    traits: ShuffleTraits,
    channel: Arc<Channel>,
    map_work: Arc<dyn Work>,
    outputs: Mutex<Vec<MapStatus>>,
    /// How many map outputs have never been made. Until that is 0, nothing has read the shuffle.
    unmade: AtomicUsize,
    /// Rises, under the lock of `outputs`, whenever a map output is made or lost.
    revision: AtomicU64,
}

/// What a shuffle does to its rows.
pub(crate) struct ShuffleTraits {
    pub partitioner: AnyPartitioner,
    pub key_ordering: Option<Direction>,
    pub aggregator: Option<Aggregation>,
    pub map_side_combine: bool,
}

impl ShuffleTraits {
    pub fn plain(partitioner: AnyPartitioner) -> Self {
        Self { partitioner, key_ordering: None, aggregator: None, map_side_combine: false }
    }
}

/// The types that a shuffle's aggregator turns values from and into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Aggregation {
    /// The name of the value type.
    pub value_type: &'static str,
    /// The name of the combined type.
    pub combined_type: &'static str,
}

impl Aggregation {
    pub(crate) fn of<V, C>() -> Self {
        Self { value_type: std::any::type_name::<V>(), combined_type: std::any::type_name::<C>() }
    }
}

/// Where and when a map output was made, in a scheduler's own terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The worker that holds it.
    pub worker: u64,
    /// A count that rises with each scheduler event.
    pub time: u64,
}

#[derive(Clone, Copy, Default)]
struct MapStatus {
    /// Kept when the output is lost, to check its recomputation by.
    digest: Option<u64>,
    provenance: Option<Provenance>,
}

/// The part of a shuffle that tasks need, on both of its sides. Clones share the rows.
#[derive(Clone)]
pub(crate) struct Channel {
    pub shape: ChannelShape,
    pub lease: Arc<Lease>,
    rows: Arc<RwLock<Shuffle>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ChannelShape {
    pub id: u64,
    pub maps: usize,
    pub layout: Layout,
}

impl ChannelShape {
    pub fn create(self, workspace: &Workspace) -> Shuffle {
        Shuffle::new(self.id, self.maps, self.layout, workspace)
    }
}

impl Channel {
    pub fn new(shape: ChannelShape, rows: Shuffle) -> Self {
        Self {
            shape,
            lease: Lease::new(Held::Shuffle(shape.id)),
            rows: Arc::new(RwLock::new(rows)),
        }
    }

    pub fn rows(&self) -> Shuffle {
        self.rows.read().clone()
    }

    /// Frees the rows, here and on any workers.
    pub fn empty(&self, workspace: &Workspace) {
        *self.rows.write() = self.shape.create(workspace);
        self.lease.announce(Release::Emptied(self.shape.id));
    }
}

impl ShuffleDependency {
    pub(crate) fn new(
        parent: &AnyRdd,
        traits: ShuffleTraits,
        channel: Arc<Channel>,
        map_work: Arc<dyn Work>,
    ) -> Self {
        let outputs = Mutex::new(vec![MapStatus::default(); parent.num_partitions()]);
        let unmade = AtomicUsize::new(parent.num_partitions());
        let (parent, origin) = (parent.clone(), Origin::here("shuffle"));
        let revision = AtomicU64::new(0);
        Self(Arc::new(Shared {
            parent,
            origin,
            traits,
            channel,
            map_work,
            outputs,
            unmade,
            revision,
        }))
    }

    /// The shuffle's number in its context.
    pub fn id(&self) -> u64 {
        self.0.channel.shape.id
    }

    /// The RDD whose rows are shuffled.
    pub fn parent(&self) -> &AnyRdd {
        &self.0.parent
    }

    /// The operator that asked for the shuffle.
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// Where rows go.
    pub fn partitioner(&self) -> &AnyPartitioner {
        &self.0.traits.partitioner
    }

    /// How rows are encoded.
    pub fn codec(&self) -> Codec {
        self.0.parent.context().workspace().codec()
    }

    /// The direction in which each partition is sorted by key, if it is.
    pub fn key_ordering(&self) -> Option<Direction> {
        self.0.traits.key_ordering
    }

    /// How the values of a key are combined, if they are.
    pub fn aggregator(&self) -> Option<Aggregation> {
        self.0.traits.aggregator
    }

    /// Whether combining starts before the rows are written.
    pub fn map_side_combine(&self) -> bool {
        self.0.traits.map_side_combine
    }

    /// The stage whose tasks write the map outputs, one for each partition of the parent.
    pub fn map_stage(&self) -> Stage {
        Stage::new(
            &self.0.parent,
            self.0.origin.clone(),
            self.0.map_work.clone(),
            Some(self.clone()),
        )
    }

    /// The map outputs that do not exist.
    pub fn missing_outputs(&self) -> Vec<usize> {
        let outputs = self.0.outputs.lock();
        (0..outputs.len()).filter(|&map| outputs[map].provenance.is_none()).collect()
    }

    /// The worker that holds each map output, if it exists.
    pub fn holders(&self) -> Vec<Option<u64>> {
        self.0.outputs.lock().iter().map(|output| Some(output.provenance?.worker)).collect()
    }

    /// A number that changes whenever [`holders`](Self::holders) does.
    pub fn revision(&self) -> u64 {
        self.0.revision.load(Relaxed)
    }

    /// Marks as missing each existing map output that `is_lost` picks, and returns those.
    pub fn forget_outputs(&self, mut is_lost: impl FnMut(usize, Provenance) -> bool) -> Vec<usize> {
        let mut outputs = self.0.outputs.lock();
        let mut forget =
            |map: usize| outputs[map].provenance.take_if(|at| is_lost(map, *at)).is_some();
        let lost: Vec<_> = (0..self.0.parent.num_partitions()).filter(|&map| forget(map)).collect();
        self.0.revision.fetch_add(lost.len() as u64, Relaxed);
        lost
    }

    /// Frees the map outputs of a shuffle that was never finished, as after a failed job. None of
    /// its tasks may be running.
    pub fn discard_if_unfinished(&self) {
        if self.0.unmade.load(Relaxed) > 0 {
            self.clean();
            self.0.outputs.lock().fill(MapStatus::default());
            self.0.unmade.store(self.parent().num_partitions(), Relaxed);
        }
    }

    /// The digest that `map` must have again, because others may have read it.
    pub(crate) fn expected_digest(&self, map: usize) -> Option<u64> {
        self.0.outputs.lock()[map].digest.filter(|_| self.0.unmade.load(Relaxed) == 0)
    }

    /// Returns whether this is the first time that `map` has been made.
    pub(crate) fn record(&self, map: usize, digest: u64, provenance: Provenance) -> bool {
        let status = MapStatus { digest: Some(digest), provenance: Some(provenance) };
        let mut outputs = self.0.outputs.lock();
        let is_first = std::mem::replace(&mut outputs[map], status).digest.is_none();
        self.0.revision.fetch_add(1, Relaxed);
        self.0.unmade.fetch_sub(usize::from(is_first), Relaxed);
        is_first
    }

    /// Frees the rows. They are written again when next needed.
    pub(crate) fn clean(&self) {
        self.forget_outputs(|_, _| true);
        self.0.channel.empty(self.0.parent.context().workspace());
    }

    pub(crate) fn check(&self) -> Result<()> {
        with::forbid("shuffle")?;
        if self.partitioner().num_partitions() == 0 && self.parent().num_partitions() > 0 {
            return Err(Error::zero_partitions());
        }
        Ok(())
    }
}

impl fmt::Debug for ShuffleDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShuffleDependency")
            .field("parent", self.parent())
            .field("partitioner", self.partitioner())
            .field("codec", &self.codec())
            .field("key_ordering", &self.key_ordering())
            .field("aggregator", &self.aggregator())
            .field("map_side_combine", &self.map_side_combine())
            .finish()
    }
}
