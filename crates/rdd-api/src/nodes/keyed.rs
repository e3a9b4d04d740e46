//! The input of a by-key operator: the parent itself if it is partitioned as needed, or a shuffle.

use std::sync::Arc;

use rdd_shuffle::{Layout, Pieces, route};
use serde::{Deserialize, Serialize};

use super::Inputs;
use crate::rdd::Role;
use crate::run::{Sink, SinkBody};
use crate::ship::{self, Arguments};
use crate::shuffle_dependency::{Channel, ChannelShape, ShuffleTraits};
use crate::{AnyPartitioner, Batches, BoxError, Data, Dependency, Error, Key, Origin, Rdd};
use crate::{ShuffleDependency, StorageError, TaskContext};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub enum KeyedInput<T> {
    Narrow(Rdd<T>),
    /// A worker has no dependency: its stage ends here.
    Shuffled(Arc<Channel>, #[serde(skip)] Option<ShuffleDependency>),
}

/// What a map task needs beside its operator's own arguments.
#[derive(Serialize, Deserialize)]
pub struct Routing {
    channel: Arc<Channel>,
    #[serde(with = "ship::partitioner")]
    partitioner: AnyPartitioner,
    origin: Origin,
}

impl Routing {
    pub fn layout(&self) -> Layout {
        self.channel.shape.layout
    }

    /// Writes the task's map output, and returns its digest.
    pub fn write<T: Data>(
        &self,
        rows: Batches<T>,
        route: impl FnMut(&[T], &mut Vec<usize>) -> Result<(), StorageError>,
        task: &TaskContext,
    ) -> Result<u64, BoxError> {
        let partition = task.partition();
        let output = self.channel.rows().write(partition, rows, route, &task.output_workspace())?;
        let digest = output.digest();
        // Other partitions were built from the first version, so a different one must stay unread.
        if task.expected_digest().is_some_and(|expected| expected != digest) {
            return Err(Error::NotRepeatable { origin: self.origin.clone(), partition }.into());
        }
        output.commit()?;
        Ok(digest)
    }

    pub fn write_by_key<K: Key, V: Data>(
        &self,
        rows: Batches<(K, V)>,
        task: &TaskContext,
    ) -> Result<u64, BoxError> {
        let Some(partitioner) = self.partitioner.for_key::<K>() else {
            let key = std::any::type_name::<K>();
            let reason =
                format!("the partitioner {:?} is not for keys of type `{key}`", self.partitioner);
            return Err(Error::Invalid { origin: self.origin.clone(), reason }.into());
        };
        self.write(rows, route::by_key(partitioner, self.layout()), task)
    }
}

impl<T: Data> KeyedInput<T> {
    /// A shuffle of `parent`. `write` turns a partition into rows of `T`, and routes them.
    pub fn shuffle<S: 'static, A: Arguments>(
        parent: &Rdd<S>,
        traits: ShuffleTraits,
        layout: Layout,
        arguments: A,
        write: SinkBody<S, (Routing, A), u64>,
    ) -> Self {
        let context = parent.context();
        let shape = ChannelShape { id: context.next_id(), maps: parent.num_partitions(), layout };
        let channel = Arc::new(Channel::new(shape, shape.create(context.workspace())));
        let (partitioner, origin) = (traits.partitioner.clone(), Origin::here("shuffle"));
        let routing = Routing { channel: channel.clone(), partitioner, origin };
        let work = Sink::work(parent, (routing, arguments), write);
        Self::Shuffled(channel.clone(), Some(ShuffleDependency::new(parent, traits, channel, work)))
    }

    /// What the by-key RDD on this one input looks like in plans.
    pub fn shape(
        &self,
        partitioner: AnyPartitioner,
    ) -> (&'static str, Role, Option<AnyPartitioner>) {
        let kind = if let Self::Narrow(_) = self { "MapPartitionsRDD" } else { "ShuffledRDD" };
        (kind, Role::ByKey, Some(partitioner))
    }
}

impl<K: Key, V: Data> KeyedInput<(K, V)> {
    /// `parent` with its rows where the partitioner in `traits` puts them.
    pub fn by_key(
        parent: &Rdd<(K, V)>,
        traits: ShuffleTraits,
        layout: fn(usize) -> Layout,
    ) -> Self {
        if parent.partitioner().as_ref() == Some(&traits.partitioner) {
            return Self::Narrow(parent.clone());
        }
        let layout = layout(traits.partitioner.num_partitions());
        Self::shuffle(parent, traits, layout, (), |(routing, ()), rows, task| {
            routing.write_by_key(rows, task)
        })
    }

    /// One input of a join or cogroup.
    pub fn co_partitioned(parent: &Rdd<(K, V)>, partitioner: &AnyPartitioner) -> Self {
        Self::by_key(parent, ShuffleTraits::plain(partitioner.clone()), Layout::fine)
    }

    /// Two inputs of a join or cogroup. Each is shuffled only if it needs to be.
    pub fn pair<W: Data>(
        left: &Rdd<(K, V)>,
        right: &Rdd<(K, W)>,
        partitioner: &AnyPartitioner,
    ) -> (Self, KeyedInput<(K, W)>) {
        (Self::co_partitioned(left, partitioner), KeyedInput::co_partitioned(right, partitioner))
    }
}

impl<T: Data> Inputs for KeyedInput<T> {
    type Opened = Pieces<Batches<T>>;

    fn partitions(&self) -> usize {
        match self {
            Self::Narrow(parent) => parent.num_partitions(),
            Self::Shuffled(channel, _) => channel.shape.layout.partitions(),
        }
    }

    fn list(&self, dependencies: &mut Vec<Dependency>) {
        match self {
            Self::Narrow(parent) => parent.list(dependencies),
            Self::Shuffled(_, shuffle) => {
                dependencies.extend(shuffle.clone().map(Dependency::Shuffle))
            }
        }
    }

    fn open_at(&self, partition: usize, task: &TaskContext) -> Result<Self::Opened, BoxError> {
        Ok(match self {
            Self::Narrow(parent) => parent.open(partition, task)?.into(),
            Self::Shuffled(channel, _) => channel.rows().read(partition, &task.workspace())?,
        })
    }
}
