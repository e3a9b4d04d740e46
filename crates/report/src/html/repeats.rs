//! Finds RDDs that are computed again and again, across jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::findings::Finding;
use super::record::{JobRecord, RddRecord};
use crate::units::count;

/// The oldest RDDs are forgotten past this.
const MOST_RDDS: usize = 10_000;
/// A sort reads its input twice, so a second time is worth a finding only if it is slow.
const SLOW_REPEAT: Duration = Duration::from_millis(100);

/// How many partitions of each RDD have been computed, by its id.
#[derive(Default)]
pub struct Repeats(BTreeMap<u64, u64>);

/// What one job did with an RDD.
struct Use<'a> {
    rdd: &'a RddRecord,
    stage: usize,
    /// The time of the stages that computed it again.
    cost: Duration,
}

impl Repeats {
    /// Counts what `job` computed, and names the RDDs that are worth caching.
    pub fn add(&mut self, job: &JobRecord) -> Vec<Finding> {
        let mut uses = BTreeMap::new();
        for (place, stage) in job.stages.iter().enumerate() {
            for rdd in stage.rdds.iter().filter(|rdd| rdd.computed > 0) {
                *self.0.entry(rdd.id).or_default() += rdd.computed;
                if self.times(rdd) > 1 {
                    let unused = Use { rdd, stage: place, cost: Duration::ZERO };
                    uses.entry(rdd.id).or_insert(unused).cost += stage.span();
                }
            }
        }
        // Caching the last RDD of a repeated chain spares all those before it.
        let mut most_by_child = BTreeMap::<u64, u64>::new();
        for Use { rdd, .. } in uses.values() {
            for parent in &rdd.parents {
                let most = most_by_child.entry(*parent).or_default();
                *most = self.times(rdd).max(*most);
            }
        }
        let findings = uses.values().filter_map(|usage| {
            let times = self.times(usage.rdd);
            let is_last = most_by_child.get(&usage.rdd.id).is_none_or(|&most| most < times);
            let operator = usage.rdd.site.origin.operator();
            let is_free = matches!(operator.trim_end_matches("_in"), "range" | "parallelize");
            let matters = times > 2 || usage.cost >= SLOW_REPEAT;
            (is_last && !is_free && matters).then(|| usage.finding(times, job))
        });
        let findings = findings.collect();
        while self.0.len() > MOST_RDDS {
            self.0.pop_first();
        }
        findings
    }

    fn times(&self, rdd: &RddRecord) -> u64 {
        self.0[&rdd.id] / rdd.partitions.max(1) as u64
    }
}

impl Use<'_> {
    fn finding(&self, times: u64, job: &JobRecord) -> Finding {
        let name = self.rdd.name.as_ref().map_or(String::new(), |name| format!("\"{name}\" "));
        let (site, times) = (self.rdd.site.clone(), count(times, "time"));
        let (remedy, advice) = if self.rdd.cached {
            let advice = "It is cached, but its rows did not stay. Let them go to disk with \
                          `persist(StorageLevel::MemoryAndDisk)`, or raise `RDD_MEMORY`.";
            ("", advice)
        } else {
            (", so cache it", "Call `cache()` on it before its first use.")
        };
        Finding {
            kind: "recomputed",
            title: format!("The RDD {name}from {site} was computed {times}{remedy}"),
            evidence: format!("The last time was for {}.", job.action),
            advice: advice.into(),
            site,
            stage: self.stage,
            cost: self.cost.min(job.time),
        }
    }
}
