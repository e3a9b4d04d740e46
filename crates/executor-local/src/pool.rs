use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, JoinHandle};

use crossbeam::channel::{self, Sender};
use rdd_api::Task;
use rdd_scheduler::{Completion, Executor};

/// What the main thread has on Linux, so that a closure which works there works in a task.
const STACK_BYTES: usize = 8 << 20;

/// Threads that take tasks from one queue, and sleep while it is empty.
pub struct ThreadPool {
    queue: Option<Sender<(Task, Completion)>>,
    threads: Vec<JoinHandle<()>>,
}

impl ThreadPool {
    /// Starts `threads` threads, and at least one. They end when the pool is dropped.
    pub fn new(threads: usize) -> io::Result<Self> {
        let (queue, tasks) = channel::unbounded::<(Task, Completion)>();
        let mut pool = Self { queue: Some(queue), threads: Vec::new() };
        for number in 0..threads.max(1) {
            let tasks = tasks.clone();
            let builder =
                thread::Builder::new().name(format!("rdd-{number}")).stack_size(STACK_BYTES);
            pool.threads.push(builder.spawn(move || {
                for (task, completion) in tasks {
                    // `run` returns a task's panic as an error. This is for one in a row's `Drop`,
                    // which the completion reports as it unwinds.
                    let _ = panic::catch_unwind(AssertUnwindSafe(|| completion.finish(task.run())));
                }
            })?);
        }
        Ok(pool)
    }
}

impl Executor for ThreadPool {
    fn slots(&self) -> usize {
        self.threads.len()
    }

    fn launch(&self, task: Task, completion: Completion) {
        if let Some(queue) = &self.queue {
            // If this fails, the completion is dropped and reports it.
            let _ = queue.send((task, completion));
        }
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.queue = None;
        // The last reference to the scheduler, and so to this pool, may be dropped by a task's thread.
        for handle in
            self.threads.drain(..).filter(|handle| handle.thread().id() != thread::current().id())
        {
            let _ = handle.join();
        }
    }
}
