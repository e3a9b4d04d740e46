//! Computes partition `i` from partition `i` of each input. Maps, zips and every by-key operator
//! are this, with different inputs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::rdd::Role;
use crate::ship::{Arguments, Code};
use crate::{
    AnyPartitioner, Batches, BoxError, Compute, Context, Dependency, Rdd, Recipe, TaskContext,
};

/// One input or a pair of inputs, with equally many partitions.
pub trait Inputs: Arguments {
    type Opened;

    fn partitions(&self) -> usize;
    fn list(&self, dependencies: &mut Vec<Dependency>);
    fn open_at(&self, partition: usize, task: &TaskContext) -> Result<Self::Opened, BoxError>;

    /// The RDD that `body` computes from these inputs. `arguments` is all else that it gets.
    fn transform<A: Arguments, U: 'static>(
        self,
        context: &Context,
        (kind, role, partitioner): (&'static str, Role, Option<AnyPartitioner>),
        arguments: A,
        body: Body<A, Self::Opened, U>,
    ) -> Rdd<U> {
        let (arguments, body) = (Arc::new(arguments), Code(body));
        context.node(kind, role, Transform { inputs: self, arguments, body, partitioner })
    }
}

/// The partition that is being computed.
pub struct Partition<'a> {
    pub index: usize,
    pub task: &'a TaskContext,
}

pub type Body<A, Opened, U> = fn(Arc<A>, Opened, Partition<'_>) -> Result<Batches<U>, BoxError>;

#[derive(Serialize, Deserialize)]
#[serde(bound = "I: Inputs, A: Arguments")]
struct Transform<I: Inputs, A, U> {
    inputs: I,
    arguments: Arc<A>,
    body: Code<Body<A, I::Opened, U>>,
    /// A worker has this from the RDD's header.
    #[serde(skip)]
    partitioner: Option<AnyPartitioner>,
}

impl<I: Inputs, A: Arguments, U: 'static> Compute for Transform<I, A, U> {
    type Row = U;

    fn num_partitions(&self) -> usize {
        self.inputs.partitions()
    }

    fn compute(&self, index: usize, task: &TaskContext) -> Result<Batches<U>, BoxError> {
        self.body.0(
            self.arguments.clone(),
            self.inputs.open_at(index, task)?,
            Partition { index, task },
        )
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let mut dependencies = Vec::new();
        self.inputs.list(&mut dependencies);
        dependencies
    }

    fn partitioner(&self) -> Option<AnyPartitioner> {
        self.partitioner.clone()
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}

impl<T: 'static> Inputs for Rdd<T> {
    type Opened = Batches<T>;

    fn partitions(&self) -> usize {
        self.num_partitions()
    }

    fn list(&self, dependencies: &mut Vec<Dependency>) {
        dependencies.push(Dependency::one_to_one(self));
    }

    fn open_at(&self, partition: usize, task: &TaskContext) -> Result<Batches<T>, BoxError> {
        Ok(self.open(partition, task)?)
    }
}

impl<I: Inputs, J: Inputs> Inputs for (I, J) {
    type Opened = (I::Opened, J::Opened);

    fn partitions(&self) -> usize {
        self.0.partitions()
    }

    fn list(&self, dependencies: &mut Vec<Dependency>) {
        self.0.list(dependencies);
        self.1.list(dependencies);
    }

    fn open_at(&self, partition: usize, task: &TaskContext) -> Result<Self::Opened, BoxError> {
        Ok((self.0.open_at(partition, task)?, self.1.open_at(partition, task)?))
    }
}

impl<T: 'static> Rdd<T> {
    /// A narrow operator that may change keys.
    pub(crate) fn narrow<A: Arguments, U: 'static>(
        &self,
        arguments: A,
        body: Body<A, Batches<T>, U>,
    ) -> Rdd<U> {
        self.clone().transform(
            self.context(),
            ("MapPartitionsRDD", Role::Streams, None),
            arguments,
            body,
        )
    }

    /// A narrow operator that leaves keys as they are.
    pub(crate) fn narrow_keeping_keys<A: Arguments, U: 'static>(
        &self,
        arguments: A,
        body: Body<A, Batches<T>, U>,
    ) -> Rdd<U> {
        let shape = ("MapPartitionsRDD", Role::Streams, self.partitioner());
        self.clone().transform(self.context(), shape, arguments, body)
    }
}
