//! Spark's RDD model in Rust: lazy, partitioned collections and plain closures, over more data than
//! fits in memory. Start with [`LocalEngine`], make an [`Rdd`] from the [`Context`] that it gives,
//! and end with an action.
//!
//! ```
//! use rdd_engine::prelude::*;
//!
//! let ctx = LocalEngine::new().start()?;
//! let sums = ctx.range(0..100).map(|n| (n % 2, n)).reduce_by_key(|a, b| a + b);
//! assert_eq!(sums.sort_by_key().collect()?, [(0, 2450), (1, 2500)]);
//! # Ok::<(), rdd_engine::Error>(())
//! ```

pub use rdd_api::*;
#[cfg(feature = "dask")]
pub use rdd_executor_dask as dask;
pub use rdd_executor_local::{LocalEngine, ThreadPool};
pub use rdd_io as io;
pub use rdd_partitioner as partitioner;
pub use rdd_report as report;
pub use rdd_scheduler as scheduler;
pub use rdd_shuffle as shuffle;

/// What most programs need.
pub mod prelude {
    pub use rdd_api::{
        Codec, Context, Data, Dependency, Direction, HashPartitioner, Key, NarrowDependency,
        OrderedFloat, Partitioner, Partitioning, RangePartitioner, Rdd, SortKey, StorageLevel,
    };
    pub use rdd_executor_local::LocalEngine;
    pub use rdd_io::{ReadFiles, SaveFiles};
}

/// Runs the code in the README and in the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/dependencies.md")]
    struct Dependencies;
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/observing.md")]
    struct Observing;
    #[doc = include_str!("../docs/layers.md")]
    struct Layers;
    #[cfg(feature = "dask")]
    #[doc = include_str!("../docs/cluster.md")]
    struct Cluster;
}
