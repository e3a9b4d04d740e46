//! Passes on whole partitions of its parents, unchanged: unions, prunes and coalesces.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::slice;
use crate::{AnyPartitioner, AnyRdd, Batches, BoxError, Compute, Dependency, NarrowDependency};
use crate::{Rdd, Recipe, TaskContext};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Concat<T> {
    pub parents: Vec<Rdd<T>>,
    pub pattern: Pattern,
}

#[derive(Serialize, Deserialize)]
pub enum Pattern {
    /// The partitions of one parent after another. Holds where each parent starts, then the end.
    Appended(Vec<usize>),
    /// Partition `i` of every parent. They share a partitioner.
    Aligned,
    /// These partitions of the only parent.
    Pruned(Range<usize>),
    /// The partitions of the only parent, in this many runs.
    Coalesced(usize),
}

impl<T: 'static> Concat<T> {
    /// The parents that `partition` reads, and which of the partitions of each.
    fn sources(&self, partition: usize) -> (&[Rdd<T>], Range<usize>) {
        let only = |at: usize| at..at + 1;
        match &self.pattern {
            Pattern::Appended(starts) => {
                let parent = starts.partition_point(|&start| start <= partition) - 1;
                (&self.parents[only(parent)], only(partition - starts[parent]))
            }
            Pattern::Aligned => (&self.parents, only(partition)),
            Pattern::Pruned(kept) => (&self.parents, only(kept.start + partition)),
            Pattern::Coalesced(runs) => {
                let run = slice(self.parents[0].num_partitions() as u64, partition, *runs);
                (&self.parents, run.start as usize..run.end as usize)
            }
        }
    }
}

impl<T: 'static> Compute for Concat<T> {
    type Row = T;

    fn num_partitions(&self) -> usize {
        match &self.pattern {
            Pattern::Appended(starts) => starts[starts.len() - 1],
            Pattern::Aligned => self.parents[0].num_partitions(),
            Pattern::Pruned(kept) => kept.len(),
            Pattern::Coalesced(runs) => *runs,
        }
    }

    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<T>, BoxError> {
        let (parents, partitions) = self.sources(partition);
        if let ([parent], 1) = (parents, partitions.len()) {
            return Ok(parent.open(partitions.start, task)?);
        }
        let (parents, task) = (parents.to_vec(), task.clone());
        let mut sources = parents
            .into_iter()
            .flat_map(move |parent| partitions.clone().map(move |at| (parent.clone(), at)));
        Ok(Batches::concat(move || {
            Ok(sources.next().map(|(parent, at)| parent.open(at, &task)).transpose()?)
        }))
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let narrow = |(number, parent): (usize, &Rdd<T>)| {
            let parent = AnyRdd::clone(parent);
            match &self.pattern {
                Pattern::Appended(starts) => {
                    NarrowDependency::Range { parent, child_start: starts[number] }
                }
                Pattern::Aligned => NarrowDependency::OneToOne { parent },
                Pattern::Pruned(kept) => NarrowDependency::Prune { parent, kept: kept.clone() },
                Pattern::Coalesced(runs) => {
                    let groups = (0..*runs).map(|run| self.sources(run).1).collect();
                    NarrowDependency::ManyToOne { parent, groups }
                }
            }
        };
        self.parents.iter().enumerate().map(narrow).map(Dependency::Narrow).collect()
    }

    fn partitioner(&self) -> Option<AnyPartitioner> {
        if let Pattern::Aligned = self.pattern { self.parents[0].partitioner() } else { None }
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}
