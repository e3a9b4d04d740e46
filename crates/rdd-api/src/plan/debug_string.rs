use std::fmt::Write;

use foldhash::HashSet;

use crate::{AnyRdd, StorageLevel};

/// Deeper stages are not indented further, or a long lineage would print in quadratic space.
const DEEPEST_MARGIN: usize = 120;

/// An RDD that is yet to be printed.
struct Line {
    rdd: AnyRdd,
    /// The margin of the RDD that reads it, up to that stage's own bar.
    outer: String,
    /// That stage's bar, with the spaces after it.
    bar: String,
    /// For an RDD that ends a stage: what comes before its count, and what goes under that.
    branch: Option<(&'static str, &'static str)>,
}

impl AnyRdd {
    /// The lineage in Spark's layout, where each indent is a shuffle. The ancestors of an RDD that
    /// appears several times are shown once.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let counts = ctx.range_in(3, 0..5).map(|n| (n, 1)).reduce_by_key(|a, b| a + b);
    /// assert!(counts.to_debug_string().starts_with("(3) ShuffledRDD[2] at reduce_by_key at "));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn to_debug_string(&self) -> String {
        let (mut text, mut seen) = (String::new(), HashSet::default());
        let (outer, bar) = Default::default();
        let mut unprinted = vec![Line { rdd: self.clone(), outer, bar, branch: Some(("", "")) }];
        while let Some(Line { rdd, mut outer, mut bar, branch }) = unprinted.pop() {
            text += &outer;
            if let Some((branch, below)) = branch {
                let count = format!("({})", rdd.num_partitions());
                let indent = (count.len() - 1) / 2;
                let _ = write!(text, "{branch}{count} ");
                if outer.len() < DEEPEST_MARGIN {
                    let _ = write!(outer, "{below}{:indent$}", "");
                }
                bar = format!("|{:1$}", "", count.len() - indent);
            } else {
                text += &bar;
            }
            let storage = match rdd.storage_level() {
                None => "",
                Some(StorageLevel::Memory) => "Memory",
                Some(StorageLevel::MemoryAndDisk) => "Disk Memory",
                Some(StorageLevel::Disk) => "Disk",
            };
            let _ = write!(text, "{rdd:?} [{storage}]");

            let dependencies = rdd.dependencies();
            if !seen.insert(rdd.id()) && !dependencies.is_empty() {
                text += " (as above)\n";
                continue;
            }
            text.push('\n');
            unprinted.extend(dependencies.iter().rev().enumerate().map(
                |(from_last, dependency)| {
                    Line {
                        rdd: dependency.parent().clone(),
                        outer: outer.clone(),
                        bar: bar.clone(),
                        branch: dependency
                            .is_shuffle()
                            .then_some(("+-", if from_last == 0 { "  " } else { "| " })),
                    }
                },
            ));
        }
        text.pop();
        text
    }
}
