//! Our executors and backends pass the conformance suites, and broken ones do not.

mod support;

use std::ops::Range;
use std::sync::Arc;

use rdd_engine::scheduler::conformance::{check_context, check_executor};
use rdd_engine::scheduler::{Completion, Executor};
use rdd_engine::shuffle::conformance::check_backend;
use rdd_engine::shuffle::{
    BlockReader, BlockStore, BlockWriter, Result, ShuffleBackend, StoreSpec,
};
use rdd_engine::{Error, Task, ThreadPool};
use support::map_backend::MapBackend;
use support::rayon_executor::RayonExecutor;
use support::{Mode, engine_in};

#[test]
fn the_thread_pool_conforms() {
    for threads in [1, 3] {
        check_executor(|_| ThreadPool::new(threads).unwrap());
    }
}

#[test]
fn the_rayon_executor_conforms() {
    check_executor(|_| RayonExecutor(rayon::ThreadPoolBuilder::new().build().unwrap()));
}

#[test]
fn an_executor_that_ships_tasks_conforms() {
    check_context(&engine_in(Mode::Bytes));
}

#[test]
fn the_map_backend_conforms() {
    check_backend(&MapBackend);
}

#[test]
#[should_panic = "a task's panic or error comes back as it is"]
fn an_executor_that_hides_errors_does_not() {
    struct Vague;

    impl Executor for Vague {
        fn slots(&self) -> usize {
            1
        }

        fn launch(&self, task: Task, completion: Completion) {
            completion.finish(task.run().map_err(|_| Error::Executor("it failed".into())));
        }
    }

    check_executor(|_| Vague);
}

#[test]
#[should_panic = "then by map"]
fn a_backend_that_reorders_maps_does_not() {
    struct Reversing;
    struct Store(Arc<dyn BlockStore>, usize);

    impl ShuffleBackend for Reversing {
        fn create(&self, spec: StoreSpec) -> Arc<dyn BlockStore> {
            Arc::new(Store(MapBackend.create(spec), spec.maps))
        }
    }

    impl BlockStore for Store {
        fn writer(self: Arc<Self>, map: usize) -> Result<Box<dyn BlockWriter>> {
            self.0.clone().writer(self.1 - 1 - map)
        }

        fn bucket_sizes(&self, buckets: Range<usize>) -> Result<Vec<u64>> {
            self.0.bucket_sizes(buckets)
        }

        fn reader(self: Arc<Self>, buckets: Range<usize>) -> Result<Box<dyn BlockReader>> {
            self.0.clone().reader(buckets)
        }
    }

    check_backend(&Reversing);
}
