use rdd_engine::scheduler::{Completion, Executor};
use rdd_engine::{Task, Worker};

/// Passes every stage, task and result through bytes, to a worker that shares no RDD with the driver.
pub struct BytesExecutor {
    pub worker: Worker,
    pub pool: rayon::ThreadPool,
}

impl Executor for BytesExecutor {
    fn slots(&self) -> usize {
        self.pool.current_num_threads()
    }

    #[allow(unsafe_code)]
    fn launch(&self, task: Task, completion: Completion) {
        let worker = self.worker.clone();
        self.pool.spawn(move || {
            // SAFETY: the bytes come straight from the stage.
            let stage = task.stage().to_bytes().and_then(|bytes| unsafe { worker.load(bytes) });
            let reply = stage.map(|stage| stage.run(&task.to_bytes(), task.cancellation().clone()));
            drop(worker);
            completion.finish(reply.and_then(move |reply| task.finish(&reply)));
        });
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}
