//! Plain answers to "why was this job slow?".

use std::time::Duration;

use bytesize::ByteSize;
use serde::Serialize;

use super::record::{JobRecord, StageRecord, as_micros};
use super::sources::Site;
use super::tasks::TaskRecord;
use crate::units::{count, time};

/// A shorter delay may be the operating system's doing.
const NOTICEABLE: Duration = Duration::from_millis(20);
/// Fewer rows than this are quick work, however unevenly they lie.
const MANY_ROWS: u64 = 10_000;
const TINY_TASK: Duration = Duration::from_micros(200);
const MANY_TASKS: usize = 1000;

#[derive(Serialize)]
pub struct Finding {
    /// The page shows those of one kind and site as one, however many jobs had them.
    pub kind: &'static str,
    pub site: Site,
    /// The stage's place in its job.
    pub stage: usize,
    /// The most time that following the advice could save, or zero if that is not known.
    #[serde(serialize_with = "as_micros")]
    pub cost: Duration,
    pub title: String,
    pub evidence: String,
    /// Our own words only, with code between backticks.
    pub advice: String,
}

/// One stage, with what is needed to judge it.
struct Case<'a> {
    job: &'a JobRecord,
    stage: &'a StageRecord,
    place: usize,
}

pub fn of(job: &JobRecord) -> Vec<Finding> {
    let cases = job.stages.iter().enumerate().map(|(place, stage)| Case { job, stage, place });
    let checks = [
        Case::skew,
        Case::few_partitions,
        Case::tiny_tasks,
        Case::avoidable,
        Case::spill,
        Case::retries,
    ];
    cases.flat_map(|case| checks.map(|check| check(&case))).flatten().collect()
}

impl Case<'_> {
    fn skew(&self) -> Option<Finding> {
        let mut tasks: Vec<_> = self.stage.tasks.iter().filter(|task| !task.has_failed).collect();
        let median = tasks.len().checked_sub(2)? / 2;
        let mut middle = |figure: fn(&&TaskRecord) -> u128| {
            tasks.select_nth_unstable_by_key(median, figure).1.figures
        };
        let usual_time = middle(|task| task.figures.time.as_nanos()).time;
        let usual_rows = middle(|task| task.figures.rows_in.into()).rows_in;
        let slowest = tasks.iter().max_by_key(|task| task.figures.time)?;
        let largest = tasks.iter().max_by_key(|task| task.figures.rows_in)?;

        let (rows, all_rows) = (largest.figures.rows_in, self.stage.figures.rows_in);
        let holds_up_stage = |task: &TaskRecord| task.figures.time * 4 > self.stage.span();
        let is_slow = |task: &TaskRecord| task.figures.time > usual_time * 3 + NOTICEABLE;
        let is_large = rows > usual_rows * 3
            && (rows >= MANY_ROWS || is_slow(largest))
            && (holds_up_stage(largest) || rows * 4 > all_rows);
        let (task, evidence, advice) = if is_large {
            let evidence = format!(
                "has {}, which is {}% of all; the median has {}",
                count(rows, "row"),
                rows * 100 / all_rows.max(rows),
                count(usual_rows, "row")
            );
            let advice = "If one key has most rows, combine them early with `reduce_by_key`, or \
                          add a salt to the key. Otherwise `repartition` the input.";
            (largest, evidence, advice)
        } else if is_slow(slowest) && holds_up_stage(slowest) {
            let (read, gave) = (slowest.figures.rows_in, slowest.figures.rows_out);
            let evidence = format!("read {} and gave {}", count(read, "row"), count(gave, "row"));
            let advice = "Its rows cost more than the others do. Spread them with `repartition` \
                          before the costly operator.";
            (slowest, evidence, advice)
        } else {
            return None;
        };
        let (partition, took, usual) = (task.partition, time(task.figures.time), time(usual_time));
        let evidence =
            format!("Partition {partition} {evidence}. It took {took}, against {usual}.");
        Some(self.finding("skew", self.idle_time(), "is skewed", evidence, advice))
    }

    fn few_partitions(&self) -> Option<Finding> {
        let (partitions, slots) = (self.stage.partitions, self.job.slots);
        if partitions >= slots || self.stage.span() < NOTICEABLE {
            return None;
        }
        // Other stages may have kept the other cores busy.
        let is_beside = |other: &StageRecord| {
            let shared =
                other.end.min(self.stage.end).saturating_sub(other.start.max(self.stage.start));
            shared * 2 > self.stage.span()
        };
        let busy: usize =
            self.job.stages.iter().filter(|it| is_beside(it)).map(|it| it.partitions).sum();
        let evidence = format!(
            "It has {} and ran for {}, while {} could have run at once.",
            count(partitions, "partition"),
            time(self.stage.span()),
            count(slots, "task")
        );
        let advice = "Ask for more with the `_in` form of its source or shuffle, with \
                      `read(..).partitions(n)` for files, or with `repartition`.";
        let what = "has too few partitions for the cores";
        (busy < slots)
            .then(|| self.finding("few-partitions", self.idle_time(), what, evidence, advice))
    }

    fn tiny_tasks(&self) -> Option<Finding> {
        let tasks = self.stage.task_count;
        let mean = self.stage.figures.time.checked_div(tasks.try_into().ok()?)?;
        (tasks >= MANY_TASKS && mean < TINY_TASK).then(|| {
            let evidence = format!("Its {} took {} each.", count(tasks, "task"), time(mean));
            let advice = "Starting them is much of the work. Ask for fewer, or `coalesce`.";
            self.finding(
                "tiny-tasks",
                self.idle_time(),
                "has too many partitions",
                evidence,
                advice,
            )
        })
    }

    fn avoidable(&self) -> Option<Finding> {
        let (dropper, instead) = self.stage.output.as_ref()?.avoidable.as_ref()?;
        let evidence = format!(
            "The rows were already in place, but the {dropper} dropped their partitioner, so {} moved.",
            ByteSize(self.stage.figures.written)
        );
        let operator = dropper.origin.operator();
        let advice = format!("If that `{operator}` leaves keys as they are, use `{instead}`.");
        let title = format!("The shuffle for {} would go away with {instead}", self.stage.feeds);
        let finding = self.finding("avoidable-shuffle", self.stage.span(), "", evidence, &advice);
        Some(Finding { title, site: dropper.clone(), ..finding })
    }

    fn spill(&self) -> Option<Finding> {
        (self.stage.figures.spilled > 0).then(|| {
            let evidence = format!("It wrote {} to disk.", ByteSize(self.stage.figures.spilled));
            let advice = "If there is memory to spare, raise `RDD_MEMORY`. Otherwise drop unneeded \
                          rows and fields before the shuffle.";
            self.finding("spill", Duration::ZERO, "spilled", evidence, advice)
        })
    }

    fn retries(&self) -> Option<Finding> {
        let first = self.stage.failures.values().next().filter(|_| self.stage.retries > 0)?;
        let failed = self.stage.tasks.iter().filter(|task| task.has_failed);
        let cost = failed.map(|task| task.figures.time).sum::<Duration>().min(self.stage.span());
        let what = format!("ran {} again", count(self.stage.retries, "task"));
        let evidence = format!("The first error: {first}");
        Some(self.finding(
            "retries",
            cost,
            &what,
            evidence,
            "Failed tasks are red in the timeline.",
        ))
    }

    /// How much sooner the stage would have ended with every slot busy.
    fn idle_time(&self) -> Duration {
        self.stage.span().saturating_sub(self.stage.figures.time.div_f64(self.job.slots as f64))
    }

    fn finding(
        &self,
        kind: &'static str,
        cost: Duration,
        what: &str,
        evidence: String,
        advice: &str,
    ) -> Finding {
        // Its first operator sets a stage's partitions, so that is the line to change.
        let site = self.stage.rdds.first().map_or(&self.stage.feeds, |rdd| &rdd.site).clone();
        let title = format!("Stage {}, from {site}, {what}", self.place + 1);
        Finding { kind, site, stage: self.place, cost, title, evidence, advice: advice.into() }
    }
}
