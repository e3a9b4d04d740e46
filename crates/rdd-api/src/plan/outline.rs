//! The stages of a lineage, numbered as every view of a plan numbers them.

use std::collections::BTreeMap;
use std::fmt;

use crate::{AnyRdd, Dependency, ShuffleDependency};

pub struct Outline {
    last: AnyRdd,
    /// A shuffle is younger than all that it reads, so this order is one in which they can run.
    shuffles: Vec<ShuffleDependency>,
}

/// It prints as the stage's heading.
pub struct PlannedStage<'a> {
    pub number: usize,
    pub last: &'a AnyRdd,
    writes: Option<&'a ShuffleDependency>,
}

impl Outline {
    pub fn of(last: &AnyRdd) -> Self {
        let mut shuffles = BTreeMap::new();
        last.walk(|_, dependency| {
            if let Dependency::Shuffle(shuffle) = dependency {
                shuffles.insert(shuffle.id(), shuffle.clone());
            }
            true
        });
        Self { last: last.clone(), shuffles: shuffles.into_values().collect() }
    }

    pub fn stages(&self) -> impl Iterator<Item = PlannedStage<'_>> {
        (1..).zip(self.shuffles.iter().map(Some).chain([None])).map(|(number, writes)| {
            PlannedStage { number, last: writes.map_or(&self.last, |it| it.parent()), writes }
        })
    }

    /// The number of the stage that writes `shuffle`.
    pub fn writer_of(&self, shuffle: &ShuffleDependency) -> usize {
        1 + self.shuffles.partition_point(|other| other.id() < shuffle.id())
    }
}

impl PlannedStage<'_> {
    /// Parents come before their children.
    pub fn rdds(&self) -> Vec<AnyRdd> {
        let mut rdds = self.last.walk(|_, dependency| !dependency.is_shuffle());
        rdds.reverse();
        rdds
    }
}

impl fmt::Display for PlannedStage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks = self.last.num_partitions();
        write!(f, "Stage {}: {tasks} task{}", self.number, if tasks == 1 { "" } else { "s" })?;
        let Some(shuffle) = self.writes else { return Ok(()) };
        let combining = if shuffle.map_side_combine() { "combined and " } else { "" };
        write!(f, ", {combining}shuffled into {:?}", shuffle.partitioner())?;
        let is_done = tasks > 0 && shuffle.missing_outputs().is_empty();
        f.write_str(if is_done { " (already done)" } else { "" })
    }
}

/// What follows an RDD's operator: its name, and whether it is kept.
pub fn remarks(rdd: &AnyRdd) -> String {
    let name = rdd.name().map_or(String::new(), |name| format!(" \"{name}\""));
    let kept = if rdd.lineage().is_none() { ", a checkpoint" } else { ", cached" };
    name + if rdd.storage_level().is_some() { kept } else { "" }
}
