use std::collections::BTreeMap;
use std::fmt::{self, Write};

use crate::rdd::Role;
use crate::{AnyPartitioner, AnyRdd, Dependency, ShuffleDependency};

impl AnyRdd {
    /// The stages that compute this RDD, and why each by-key operator shuffles or does not.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let placed = ctx.parallelize([(1, 2)]).partition_by(8);
    /// let plan = placed.map(|(k, v)| (k, v + 1)).reduce_by_key(|a, b| a + b).explain();
    /// assert!(plan.contains("dropped Hash(8); map_values would keep it"), "{plan}");
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn explain(&self) -> String {
        let mut shuffles = BTreeMap::new();
        self.walk(|_, dependency| {
            if let Dependency::Shuffle(shuffle) = dependency {
                shuffles.insert(shuffle.id(), shuffle.clone());
            }
            true
        });
        // A shuffle is younger than all that it reads, so this order is one in which they can run.
        let mut plan =
            Plan { text: String::new(), stage_of: shuffles.keys().copied().zip(1..).collect() };
        for (number, shuffle) in (1..).zip(shuffles.values().map(Some).chain([None])) {
            let _ = plan.stage(number, shuffle.map_or(self, ShuffleDependency::parent), shuffle);
        }
        if let Err(error) = self.check() {
            let _ = writeln!(plan.text, "This cannot run: {error}");
        }
        plan.text.pop();
        plan.text
    }
}

struct Plan {
    text: String,
    stage_of: BTreeMap<u64, usize>,
}

impl Plan {
    fn stage(
        &mut self,
        number: usize,
        last: &AnyRdd,
        writes: Option<&ShuffleDependency>,
    ) -> fmt::Result {
        let tasks = last.num_partitions();
        write!(self.text, "Stage {number}: {tasks} task{}", if tasks == 1 { "" } else { "s" })?;
        if let Some(shuffle) = writes {
            let combining = if shuffle.map_side_combine() { "combined and " } else { "" };
            write!(self.text, ", {combining}shuffled into {:?}", shuffle.partitioner())?;
            if tasks > 0 && shuffle.missing_outputs().is_empty() {
                self.text += " (already done)";
            }
        }
        self.text.push('\n');
        let mut previous = None;
        for rdd in last.walk(|_, dependency| !dependency.is_shuffle()).iter().rev() {
            // One operator may be several RDDs.
            let label = label(rdd);
            if previous.as_ref() != Some(&label) {
                writeln!(self.text, "  {label}")?;
            }
            previous = Some(label);
            self.edges(rdd)?;
        }
        Ok(())
    }

    fn edges(&mut self, rdd: &AnyRdd) -> fmt::Result {
        let dependencies = rdd.dependencies();
        for (number, dependency) in (1..).zip(&dependencies) {
            let input =
                if dependencies.len() > 1 { format!("input {number} ") } else { String::new() };
            match (dependency, dependency.parent().partitioner()) {
                (Dependency::Shuffle(shuffle), _) => {
                    let stage = self.stage_of[&shuffle.id()];
                    writeln!(
                        self.text,
                        "    {input}shuffles: {} (from stage {stage})",
                        why_wide(rdd, shuffle)
                    )?;
                }
                (_, Some(partitioner)) if rdd.0.header.role == Role::ByKey => {
                    writeln!(
                        self.text,
                        "    {input}is narrow: its rows are already in {partitioner:?}"
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn label(rdd: &AnyRdd) -> String {
    let name = rdd.name().map_or(String::new(), |name| format!(" \"{name}\""));
    let is_kept = rdd.storage_level().is_some();
    let kept = if rdd.lineage().is_none() { ", a checkpoint" } else { ", cached" };
    format!("{}{name}{}", rdd.origin(), if is_kept { kept } else { "" })
}

fn why_wide(rdd: &AnyRdd, shuffle: &ShuffleDependency) -> String {
    let (wanted, input) = (shuffle.partitioner(), shuffle.parent());
    let operator = rdd.origin().operator();
    if operator == "repartition" || operator.starts_with("sort_by") {
        return format!("{operator} always does");
    }
    if let Some(has) = input.partitioner() {
        let other = if format!("{has:?}") == format!("{wanted:?}") { "another " } else { "" };
        return format!("its rows are in {has:?}, and it needs {other}{wanted:?}");
    }
    let Some((dropper, dropped)) = last_drop(input) else {
        return "its rows have no partitioner".into();
    };
    let advice = match dropper.origin().operator() {
        "map" => "; map_values would keep it",
        "flat_map" | "flat_map_into" | "filter_map" => "; flat_map_values would keep it",
        "map_partitions" => "; map_partitions_keeping_keys would keep it",
        "union" => "; a union keeps only a partitioner that all its inputs have",
        _ => "",
    };
    format!("the {} dropped {dropped:?}{advice}", dropper.origin())
}

/// The latest RDD in this stage that has no partitioner though its parent has one.
fn last_drop(rdd: &AnyRdd) -> Option<(AnyRdd, AnyPartitioner)> {
    let mut last = None;
    rdd.walk(|child, dependency| {
        if !dependency.is_shuffle() && last.is_none() {
            last = dependency.parent().partitioner().map(|dropped| (child.clone(), dropped));
        }
        !dependency.is_shuffle() && last.is_none()
    });
    last
}
