use std::fmt::{self, Write};

use super::outline::{Outline, PlannedStage, remarks};
use crate::rdd::Role;
use crate::{AnyRdd, Dependency};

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
        let mut plan = Plan { text: String::new(), outline: &Outline::of(self) };
        for stage in plan.outline.stages() {
            let _ = plan.stage(&stage);
        }
        if let Err(error) = self.check() {
            let _ = writeln!(plan.text, "This cannot run: {error}");
        }
        plan.text.pop();
        plan.text
    }
}

struct Plan<'a> {
    text: String,
    outline: &'a Outline,
}

impl Plan<'_> {
    fn stage(&mut self, stage: &PlannedStage<'_>) -> fmt::Result {
        writeln!(self.text, "{stage}")?;
        let mut previous = None;
        for rdd in &stage.rdds() {
            // One operator may be several RDDs.
            let label = format!("{}{}", rdd.origin(), remarks(rdd));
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
                    let stage = self.outline.writer_of(shuffle);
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
