//! What can happen to a task in another process.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rdd_engine::prelude::*;
use rdd_engine::scheduler::{Completion, DagScheduler, Executor};
use rdd_engine::ship::Worker;
use rdd_engine::{Task, Workspace};

use crate::scratch::{Sale, Scratch, assert_fails, names, sales};
use crate::support::engine;

/// Runs two copies of each task from bytes at once, and reports one. `before` runs first.
struct Twice<F> {
    worker: Worker,
    before: F,
}

impl<F: Fn() + Send + Sync + 'static> Executor for Twice<F> {
    fn slots(&self) -> usize {
        1
    }

    #[allow(unsafe_code)]
    fn launch(&self, task: Task, completion: Completion) {
        (self.before)();
        let worker = self.worker.clone();
        std::thread::spawn(move || {
            // SAFETY: the bytes come straight from the stage.
            let stage = unsafe { worker.load(task.stage().shipment().unwrap().bytes()) }.unwrap();
            let (bytes, cancellation) = (task.to_bytes(), task.cancellation());
            let run = || stage.run(&bytes, cancellation.clone(), ());
            let reply = std::thread::scope(|scope| {
                scope.spawn(run);
                run()
            });
            completion.finish(task.decode_reply(0, &reply));
        });
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}

fn with_workers(before: impl Fn() + Send + Sync + 'static, test: impl FnOnce(&Context)) {
    let engine = engine();
    let workspace = Workspace::new(Arc::new(engine.backend.clone()), engine.budget().clone());
    let scheduler = DagScheduler::new(Twice { worker: Worker::new(workspace.clone()), before });
    test(&Context::new(Arc::new(scheduler), workspace, None));
}

#[test]
fn of_two_attempts_at_once_only_one_counts() {
    with_workers(
        || {},
        |ctx| {
            let (scratch, rows) = (Scratch::new(), ctx.parallelize_in(2, sales(3000)));
            rows.save_as_csv(scratch.path("parts")).unwrap();
            rows.write(scratch.path("one")).single_file().csv().unwrap();
            assert_eq!(names(scratch.root()), ["one", "parts"]);
            for name in ["one", "parts"] {
                assert!(ctx.csv_file::<Sale>(scratch.path(name)).collect().unwrap() == sales(3000));
            }
        },
    );
}

#[test]
fn a_path_that_the_worker_cannot_see_is_an_error_that_says_so() {
    let scratch = Scratch::new();
    let shared: PathBuf = scratch.path("shared");
    let cause = ["a task cannot see", "shared", "the worker does not have the driver's files"];
    with_workers(
        move || fs::remove_dir_all(&shared).unwrap(),
        |ctx| {
            assert_fails(ctx.text_file_in(1, scratch.file("shared/a.txt", "a")).count(), &cause);
            let out = scratch.path("shared/out");
            assert_fails(ctx.range_in(1, 0..1).save_as_text_file(out), &cause);
        },
    );
}
