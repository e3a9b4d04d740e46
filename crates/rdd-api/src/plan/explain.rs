use std::collections::BTreeMap;
use std::fmt::{self, Write};

use crate::rdd::Role;
use crate::{AnyRdd, Dependency, ShuffleDependency};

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
                        shuffle.reason()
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
