//! Runs programs that were run on real Spark, and checks every field of every step.
//! `tests/oracle/README.md` has the format. `ORACLE_CASES=FILE` runs other programs.

#[cfg(feature = "dask")]
#[path = "dask/cluster.rs"]
mod cluster;
mod support;

use std::collections::BTreeSet;
use std::fs;

use rdd_engine::prelude::*;
use rdd_engine::{AnyPartitioner, AnyRdd, PartitionerRecipe};
use serde::{Deserialize, Serialize};
use support::{Mode, Setup, sorted};

type Row = (i64, i64);
type Pairs = Rdd<Row>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    default_parallelism: Option<usize>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    op: String,
    inputs: Vec<usize>,
    expect: Outcome,
    rows: Option<Vec<Row>>,
    n: Option<usize>,
    by: Option<String>,
    step: Option<usize>,
    preserves_partitioning: Option<bool>,
    ascending: Option<bool>,
    lower: Option<i64>,
    upper: Option<i64>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Outcome {
    partitions: usize,
    partitioner: String,
    same_partitioner_as: Vec<usize>,
    edges: Vec<String>,
    shuffles: usize,
    rows: Vec<Row>,
    layout: Option<Vec<Vec<Row>>>,
    key_layout: Option<Vec<Vec<i64>>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Modulo(usize);

impl Partitioning for Modulo {
    fn num_partitions(&self) -> usize {
        self.0
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Partitioner<i64> for Modulo {
    fn partition(&self, key: &i64) -> usize {
        *key as usize % self.0
    }

    fn recipe(&self) -> Option<PartitionerRecipe<'_>> {
        Some(PartitionerRecipe::of::<i64, _>(self))
    }
}

fn mix(a: i64, b: i64) -> i64 {
    (a * 31 + b) % 1009
}

fn summary(values: Vec<i64>) -> i64 {
    mix(values.len() as i64, values.iter().sum())
}

fn mix_sides((v, w): (impl Into<Option<i64>>, impl Into<Option<i64>>)) -> i64 {
    mix(v.into().unwrap_or(500), w.into().unwrap_or(500))
}

fn build(ctx: &Context, step: &Step, earlier: &[Pairs]) -> Pairs {
    let n = || step.n.unwrap();
    if step.op == "parallelize" {
        return ctx.parallelize_in(n(), step.rows.clone().unwrap());
    }
    let (a, b) = (&earlier[step.inputs[0]], &earlier[step.inputs[step.inputs.len() - 1]]);
    let by = match step.by.as_deref() {
        None | Some("default") => None,
        Some("hash") => Some(AnyPartitioner::hash(n())),
        Some("modulo") => Some(AnyPartitioner::new(Modulo(n()))),
        Some("step") => Some(earlier[step.step.unwrap()].partitioner().unwrap()),
        Some(other) => panic!("unknown partitioner {other}"),
    };
    macro_rules! keyed {
        ($default:ident, $explicit:ident $(, $argument:expr)*) => {
            match by {
                None => a.$default($($argument),*),
                Some(by) => a.$explicit(by $(, $argument)*),
            }
        };
    }
    match step.op.as_str() {
        "map" => a.map(|(k, v)| (v % 12, mix(k, v))),
        "filter" => a.filter(|(k, v)| (k + v) % 3 != 0),
        "flat_map" => a.flat_map(|(k, v)| (0..v % 3).map(move |x| (k + x, v))),
        "map_values" => a.map_values(|v| mix(v, 1)),
        "flat_map_values" => a.flat_map_values(|v| (0..v % 3).map(move |x| v + x)),
        "map_partitions" if step.preserves_partitioning.unwrap() => {
            a.map_partitions_keeping_keys(|rows| rows.map(|(k, v)| (k, v + 1)))
        }
        "map_partitions" => a.map_partitions(|rows| rows.map(|(k, v)| (k, v + 1))),
        "reduce_by_key" => keyed!(reduce_by_key, reduce_by_key_in, |a, b| a + b),
        "group_by_key" => keyed!(group_by_key, group_by_key_in).map_values(summary),
        "aggregate_by_key" => {
            keyed!(aggregate_by_key, aggregate_by_key_in, 0, |sum, v| sum + v % 7, |a, b| a + b)
        }
        "partition_by" => a.partition_by(by.unwrap()),
        "sort_by_key" if step.ascending.unwrap() => a.sort_by_key_in(n()),
        "sort_by_key" => a.sort_by_key_descending_in(n()),
        "filter_by_range" => a.filter_by_range(step.lower.unwrap(), step.upper.unwrap()),
        "repartition" => a.repartition(n()),
        "coalesce" => a.coalesce(n()),
        "distinct" => a.distinct(),
        "union" => a.union(b),
        "subtract_by_key" => a.subtract_by_key(b),
        "join" => keyed!(join, join_in, b).map_values(mix_sides),
        "left_outer_join" => keyed!(left_outer_join, left_outer_join_in, b).map_values(mix_sides),
        "right_outer_join" => {
            keyed!(right_outer_join, right_outer_join_in, b).map_values(mix_sides)
        }
        "full_outer_join" => keyed!(full_outer_join, full_outer_join_in, b).map_values(mix_sides),
        "cogroup" => {
            keyed!(cogroup, cogroup_in, b).map_values(|(v, w)| mix(summary(v), summary(w)))
        }
        "zip_with_index" => a.zip_with_index().map(|((k, _), index)| (k, index as i64)),
        other => panic!("unknown op {other}"),
    }
}

/// Whether `input` can be reached from `rdd` without a shuffle, and without passing another input.
fn is_narrow(rdd: &AnyRdd, input: u64, inputs: &[u64]) -> bool {
    let leads_there =
        |edge: &Dependency| !edge.is_shuffle() && is_narrow(edge.parent(), input, inputs);
    rdd.id() == input || !inputs.contains(&rdd.id()) && rdd.dependencies().iter().any(leads_there)
}

fn count_shuffles(rdd: &AnyRdd, seen: &mut BTreeSet<u64>) -> usize {
    let below = |edge: &Dependency, seen: &mut _| {
        usize::from(edge.is_shuffle()) + count_shuffles(edge.parent(), seen)
    };
    if seen.insert(rdd.id()) {
        rdd.dependencies().iter().map(|edge| below(edge, seen)).sum()
    } else {
        0
    }
}

fn observe(rdd: &Pairs, step: &Step, earlier: &[Pairs]) -> rdd_engine::Result<Outcome> {
    let partitioner = rdd.partitioner();
    let kind = match &partitioner {
        None => "none",
        Some(any) if any.downcast_ref::<HashPartitioner>().is_some() => "hash",
        Some(any) if any.downcast_ref::<RangePartitioner<i64>>().is_some() => "range",
        Some(any) if any.downcast_ref::<Modulo>().is_some() => "modulo",
        Some(other) => panic!("unknown partitioner {other:?}"),
    };
    let is_same = |at: &usize| partitioner.is_some() && earlier[*at].partitioner() == partitioner;
    let inputs: Vec<u64> = step.inputs.iter().map(|&at| earlier[at].id()).collect();
    let edge =
        |&input: &u64| if is_narrow(rdd, input, &inputs) { "narrow" } else { "wide" }.to_owned();
    Ok(Outcome {
        partitions: rdd.num_partitions(),
        partitioner: kind.to_owned(),
        same_partitioner_as: (0..earlier.len()).filter(is_same).collect(),
        edges: inputs.iter().map(edge).collect(),
        shuffles: count_shuffles(rdd, &mut BTreeSet::new()),
        rows: sorted(rdd.collect()?),
        layout: step.expect.layout.as_ref().map(|_| rdd.glom().collect()).transpose()?,
        key_layout: step
            .expect
            .key_layout
            .as_ref()
            .map(|_| rdd.keys().glom().collect())
            .transpose()?,
    })
}

/// Each program, after the number of its line.
fn cases() -> Vec<(usize, Case)> {
    let path = std::env::var_os("ORACLE_CASES")
        .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracle/cases.jsonl").into());
    let cases = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    assert!(!cases.trim().is_empty(), "{path:?} has no programs");
    let lines = (1..).zip(cases.lines()).filter(|(_, text)| !text.trim().is_empty());
    lines.map(|(line, text)| (line, serde_json::from_str(text).unwrap())).collect()
}

fn check(ctx: &Context, line: usize, case: &Case) {
    let mut earlier = Vec::new();
    for (number, step) in case.steps.iter().enumerate() {
        let rdd = build(ctx, step, &earlier);
        let outcome = observe(&rdd, step, &earlier);
        assert_eq!(
            outcome.as_ref().ok(),
            Some(&step.expect),
            "line {line}, step {number}, {}: {outcome:?}",
            step.op
        );
        earlier.push(rdd);
    }
}

fn check_all(mode: Mode) {
    for (line, case) in cases() {
        let setup = Setup { mode, parallelism: case.default_parallelism, ..Setup::default() };
        check(&setup.start(), line, &case);
    }
}

#[test]
fn in_memory() {
    check_all(Mode::Memory);
}

#[test]
fn with_every_block_on_disk() {
    check_all(Mode::Disk);
}

#[test]
fn with_every_task_through_bytes() {
    check_all(Mode::Bytes);
}

#[test]
fn on_the_rayon_executor() {
    check_all(Mode::Rayon);
}

#[test]
fn on_the_map_backend() {
    check_all(Mode::MapBackend);
}

#[test]
#[cfg(feature = "dask")]
fn on_a_dask_cluster() {
    use rayon::prelude::*;

    let mut cluster = cluster::Cluster::with_workers(0);
    (0..2).for_each(|_| cluster.add_worker(serde_json::json!({ "nthreads": 8 })));
    let cases = cases();
    // Side by side, these tiny tasks share their messages.
    let drivers = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    for parallelism in BTreeSet::from_iter(cases.iter().map(|(_, it)| it.default_parallelism)) {
        let engine =
            parallelism.into_iter().fold(cluster.engine(), |it, n| it.default_parallelism(n));
        let ctx = engine.start().unwrap();
        let alike = cases.par_iter().filter(|(_, case)| case.default_parallelism == parallelism);
        drivers.install(|| alike.for_each(|(line, case)| check(&ctx, *line, case)));
    }
}
