use rdd_engine::Task;
use rdd_engine::scheduler::{Completion, Executor};

/// Runs tasks on a rayon pool.
pub struct RayonExecutor(pub rayon::ThreadPool);

impl Executor for RayonExecutor {
    fn slots(&self) -> usize {
        self.0.current_num_threads()
    }

    fn launch(&self, task: Task, completion: Completion) {
        self.0.spawn(move || completion.finish(task.run()));
    }
}
