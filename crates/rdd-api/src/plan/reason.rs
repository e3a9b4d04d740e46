use std::fmt;

use crate::{AnyPartitioner, AnyRdd, Origin, ShuffleDependency};

/// Why an operator shuffles its input. It prints as part of a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ShuffleReason {
    /// The operator does so whatever its input, as a sort does.
    Always(Origin),
    /// The input has no partitioner.
    NoPartitioner,
    /// The input has a partitioner that differs from the shuffle's.
    OtherPartitioner {
        /// The input's.
        has: AnyPartitioner,
        /// The shuffle's.
        needs: AnyPartitioner,
    },
    /// The rows had a partitioner earlier in the stage.
    Dropped {
        /// The operator that dropped it.
        by: Origin,
        /// The partitioner.
        partitioner: AnyPartitioner,
        /// An operator that would keep it, for a closure that leaves keys as they are.
        instead: Option<&'static str>,
    },
}

impl ShuffleDependency {
    /// Why the rows have to move.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let sums = ctx.parallelize([(1, 2)]).reduce_by_key(|a, b| a + b);
    /// let rdd_api::Dependency::Shuffle(shuffle) = &sums.dependencies()[0] else { panic!() };
    /// assert_eq!(shuffle.reason().to_string(), "its rows have no partitioner");
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn reason(&self) -> ShuffleReason {
        let operator = self.origin().operator();
        if operator == "repartition" || operator.starts_with("sort_by") {
            return ShuffleReason::Always(self.origin().clone());
        }
        if let Some(has) = self.parent().partitioner() {
            return ShuffleReason::OtherPartitioner { has, needs: self.partitioner().clone() };
        }
        let Some((by, partitioner)) = last_drop(self.parent()) else {
            return ShuffleReason::NoPartitioner;
        };
        let instead = match by.operator() {
            "map" => Some("map_values"),
            "flat_map" | "flat_map_into" | "filter_map" => Some("flat_map_values"),
            "map_partitions" => Some("map_partitions_keeping_keys"),
            _ => None,
        };
        ShuffleReason::Dropped { by, partitioner, instead }
    }
}

/// The latest operator in this stage that gives no partitioner though its input has one.
fn last_drop(rdd: &AnyRdd) -> Option<(Origin, AnyPartitioner)> {
    let mut last = None;
    rdd.walk(|child, dependency| {
        if !dependency.is_shuffle() && last.is_none() {
            last = dependency.parent().partitioner().map(|had| (child.origin().clone(), had));
        }
        !dependency.is_shuffle() && last.is_none()
    });
    last
}

impl fmt::Display for ShuffleReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Always(origin) => write!(f, "{} always does", origin.operator()),
            Self::NoPartitioner => f.write_str("its rows have no partitioner"),
            Self::OtherPartitioner { has, needs } => {
                let other =
                    if format!("{has:?}") == format!("{needs:?}") { "another " } else { "" };
                write!(f, "its rows are in {has:?}, and it needs {other}{needs:?}")
            }
            Self::Dropped { by, partitioner, instead } => {
                write!(f, "the {by} dropped {partitioner:?}")?;
                match instead {
                    Some(instead) => write!(f, "; {instead} would keep it"),
                    None if by.operator() == "union" => {
                        f.write_str("; a union keeps only a partitioner that all its inputs have")
                    }
                    None => Ok(()),
                }
            }
        }
    }
}
