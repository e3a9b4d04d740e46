use std::sync::Arc;

use rdd_engine::scheduler::{Completion, Executor};
use rdd_engine::ship::{Watcher, Worker};
use rdd_engine::{Result, Task};

/// Passes every stage, task and result through bytes, to a worker that shares no RDD with the driver.
pub struct BytesExecutor {
    worker: Worker,
    watcher: Watcher,
    pool: rayon::ThreadPool,
}

impl BytesExecutor {
    pub fn new(worker: Worker, pool: rayon::ThreadPool) -> Self {
        let watched = worker.clone();
        Self { worker, watcher: Arc::new(move |release| watched.release(release)), pool }
    }
}

#[allow(unsafe_code)]
fn run(task: &Task, worker: Worker, watcher: Watcher) -> Result<Vec<u8>> {
    let shipment = task.stage().shipment()?;
    shipment.watch(&watcher);
    shipment.broadcasts().for_each(|(id, value)| worker.add_broadcast(id, &value[..]));
    // SAFETY: the bytes come straight from the stage.
    let stage = unsafe { worker.load(shipment.bytes()) }?;
    Ok(stage.run(&task.to_bytes(), task.cancellation().clone(), ()))
}

impl Executor for BytesExecutor {
    fn slots(&self) -> usize {
        self.pool.current_num_threads()
    }

    fn launch(&self, task: Task, completion: Completion) {
        let (worker, watcher) = (self.worker.clone(), self.watcher.clone());
        self.pool.spawn(move || {
            let reply = run(&task, worker, watcher);
            completion.finish(reply.and_then(move |reply| task.decode_reply(0, &reply)));
        });
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}
