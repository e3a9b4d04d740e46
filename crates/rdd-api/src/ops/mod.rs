//! The operators, a family to a file. Each takes its closure and other arguments through the
//! primitives in `nodes`, never by capture, which is what lets it run in another process.
//!
//! `Data`, `Key` and the like are bounds on each method. On an `impl` block, rustc would report a
//! missing one without the advice that the trait carries.

mod aggregate;
mod approx_distinct;
mod broadcast_join;
mod cogroup;
mod collect;
mod combine;
mod fallible;
mod group;
mod join;
mod local_iterator;
mod map;
mod map_init;
mod map_partitions;
mod numbers;
mod pair_actions;
mod pairs;
mod persist;
mod pipe;
mod repartition;
mod sample;
mod sample_exact;
mod set;
mod sort;
mod sort_sample;
mod sources;
mod top;
mod union;
mod zip;
mod zip_partitions;

pub use local_iterator::LocalIterator;
pub use numbers::{Histogram, Number, Stats};

use crate::{AnyPartitioner, AnyRdd, Key};

/// Spark's choice for a by-key operator on these inputs, among partitioners that suit `K`.
fn default_partitioner<K: Key>(inputs: &[&AnyRdd]) -> AnyPartitioner {
    let usable = |rdd: &AnyRdd| rdd.partitioner().filter(|p| p.for_key::<K>().is_some());
    let shapes: Vec<_> = inputs.iter().map(|rdd| (rdd.num_partitions(), usable(rdd))).collect();
    rdd_partitioner::default_partitioner(&shapes, inputs[0].context().configured_parallelism())
}
