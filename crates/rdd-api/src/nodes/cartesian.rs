use std::vec;

use rdd_shuffle::Paced;
use serde::{Deserialize, Serialize};

use crate::{
    AnyRdd, Batches, BoxError, Compute, Data, Dependency, NarrowDependency, Rdd, Recipe,
    TaskContext,
};

/// Pairs each partition of the left with each of the right.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Cartesian<T, U>(pub Rdd<T>, pub Rdd<U>);

impl<T: Clone + 'static, U: Data> Compute for Cartesian<T, U> {
    type Row = (T, U);

    fn num_partitions(&self) -> usize {
        self.0.num_partitions() * self.1.num_partitions()
    }

    /// Holds as much of the right partition as fits, and streams the left past each such part.
    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<(T, U)>, BoxError> {
        let (left, width, task) = (self.0.clone(), self.1.num_partitions(), task.clone());
        let mut right = Paced::new(self.1.open(partition % width, &task)?);
        Ok(Batches::concat(move || {
            let mut part = Vec::new();
            right.fill_up_to(&mut part, task.workspace().memory() / 2)?;
            if part.is_empty() {
                return Ok(None);
            }
            Ok(Some(pairs(left.open(partition / width, &task)?, part)))
        }))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let width = self.1.num_partitions();
        let reading = |parent: &AnyRdd, source: &dyn Fn(usize) -> usize| {
            let groups = (0..self.num_partitions()).map(source).map(|at| at..at + 1).collect();
            Dependency::Narrow(NarrowDependency::ManyToOne { parent: parent.clone(), groups })
        };
        vec![reading(&self.0, &|child| child / width), reading(&self.1, &|child| child % width)]
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}

/// Each row of `left` with each of `right`.
fn pairs<T: Clone + 'static, U: Data>(mut left: Batches<T>, right: Vec<U>) -> Batches<(T, U)> {
    // The first row of `batch` has met this many of `right`.
    let (mut batch, mut met) = (vec::IntoIter::default(), 0);
    Batches::from_fn(move |out, max| {
        let (more, mut room) = (left.refill(&mut batch, max)?, max);
        while room > 0
            && let Some(row) = batch.as_slice().first()
        {
            let others = &right[met..right.len().min(met + room)];
            out.extend(others.iter().map(|other| (row.clone(), other.clone())));
            (met, room) = (met + others.len(), room - others.len());
            if met == right.len() {
                batch.next();
                met = 0;
            }
        }
        Ok(more)
    })
}
