use std::ops::Range;
use std::sync::Arc;

use crate::{AnyRdd, Context, Error, Result, ShuffleDependency};

/// How an RDD's partitions depend on those of one parent.
#[derive(Clone, Debug)]
pub enum Dependency {
    /// Each partition reads a few whole partitions of the parent, in the same task.
    Narrow(NarrowDependency),
    /// Each partition reads a part of every partition of the parent. A stage ends here.
    Shuffle(ShuffleDependency),
}

/// Which partitions of a parent each partition of the child reads.
#[derive(Clone, Debug)]
pub enum NarrowDependency {
    /// Partition `i` reads partition `i`, as in `map` and `filter`.
    OneToOne {
        /// The parent.
        parent: AnyRdd,
    },
    /// A run of the child's partitions reads the parent's in order, as in `union`.
    Range {
        /// The parent.
        parent: AnyRdd,
        /// The child partition that reads the parent's first.
        child_start: usize,
    },
    /// The child keeps only some of the parent's partitions, as in `filter_by_range`.
    Prune {
        /// The parent.
        parent: AnyRdd,
        /// The parent partitions that are kept.
        kept: Range<usize>,
    },
    /// Any other fixed pattern, as in `coalesce` and `cartesian`.
    ManyToOne {
        /// The parent.
        parent: AnyRdd,
        /// For each child partition, the parent partitions that it reads.
        groups: Arc<[Range<usize>]>,
    },
}

impl Dependency {
    /// The dependency of an RDD that reads partition `i` of `parent` for its own partition `i`.
    pub fn one_to_one(parent: &AnyRdd) -> Self {
        Self::Narrow(NarrowDependency::OneToOne { parent: parent.clone() })
    }

    /// The parent.
    pub fn parent(&self) -> &AnyRdd {
        match self {
            Self::Narrow(narrow) => narrow.parent(),
            Self::Shuffle(shuffle) => shuffle.parent(),
        }
    }

    /// Whether this is a wide dependency.
    pub fn is_shuffle(&self) -> bool {
        matches!(self, Self::Shuffle(_))
    }

    /// Whether a child in `context` can be built on this.
    pub(crate) fn check(&self, context: &Context) -> Result<()> {
        self.parent().check()?;
        if !self.parent().context().is(context) {
            return Err(Error::invalid("its inputs belong to different contexts"));
        }
        match self {
            Self::Narrow(_) => Ok(()),
            Self::Shuffle(shuffle) => shuffle.check(),
        }
    }
}

impl NarrowDependency {
    /// The parent.
    pub fn parent(&self) -> &AnyRdd {
        match self {
            Self::OneToOne { parent }
            | Self::Range { parent, .. }
            | Self::Prune { parent, .. }
            | Self::ManyToOne { parent, .. } => parent,
        }
    }

    /// The parent partitions that partition `child` reads.
    pub fn parent_partitions(&self, child: usize) -> Range<usize> {
        let only = |partition: Option<usize>| partition.map_or(0..0, |one| one..one + 1);
        match self {
            Self::OneToOne { .. } => only(Some(child)),
            Self::Range { parent, child_start } => {
                only(child.checked_sub(*child_start).filter(|&at| at < parent.num_partitions()))
            }
            Self::Prune { kept, .. } => only(kept.clone().nth(child)),
            Self::ManyToOne { groups, .. } => groups.get(child).cloned().unwrap_or_default(),
        }
    }
}
