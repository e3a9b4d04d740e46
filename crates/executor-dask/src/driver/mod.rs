//! The driver's side of a cluster.

mod bridge;
mod dispatcher;
mod member;
mod no_rows;
mod placement;
mod roster;
mod sizing;
mod startup;

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{self, Sender};
use parking_lot::Mutex;
use rdd_api::ship::Release;
use rdd_api::{Error, Result, Task, Workspace};
use rdd_scheduler::{Completion, Executor};
use rdd_shuffle::MemoryBudget;

use crate::protocol::WorkerSettings;
use bridge::{Bridge, Notice};
use dispatcher::Dispatcher;

/// A free thread picks from the tasks that wait, which lets it find one whose input it has cached.
const TASKS_PER_THREAD: usize = 4;

pub struct Settings {
    pub scheduler: String,
    pub python: PathBuf,
    /// The authority, the certificate and its key.
    pub tls: Option<[PathBuf; 3]>,
    pub timeout: Duration,
    pub min_workers: usize,
    pub worker_arguments: Vec<String>,
    pub locality_wait: Duration,
    pub straggler_wait: Option<Duration>,
    /// The budget of each worker.
    pub memory: Option<usize>,
    /// All but the threads and the memory, which depend on the worker.
    pub workers: WorkerSettings,
}

enum Event {
    Launch(Task, Completion),
    Release(Release),
    Notice(Notice, Option<UnixStream>),
    /// A worker, a task, and its reply.
    Ended(u64, u64, Result<Vec<u8>>),
    LinkEnded(u64),
    /// With its last words.
    BridgeEnded(String),
    Stop,
}

/// Runs the tasks of one context on a Dask cluster. [`DaskEngine`](crate::DaskEngine) makes it.
/// Clones share the cluster, whose processes and files go with the last of them.
#[derive(Clone)]
pub struct DaskExecutor(Arc<Cluster>);

struct Cluster {
    events: Sender<Event>,
    threads: Arc<AtomicUsize>,
    dispatcher: Mutex<Option<JoinHandle<()>>>,
}

impl DaskExecutor {
    pub(crate) fn connect(settings: Settings) -> Result<(Self, Workspace)> {
        let (sender, events) = channel::unbounded();
        let mut bridge = Bridge::start(&settings, sender.clone())?;
        let (roster, sizing) = startup::gather_workers(&settings, &mut bridge, (&sender, &events))?;
        let failed = |error: &dyn std::error::Error| Error::Executor(error.to_string());
        let budget = MemoryBudget::new(sizing.thread_memory, 1).map_err(|error| failed(&error))?;
        let workspace =
            Workspace::new(Arc::new(no_rows::NoRows), budget).with_codec(settings.workers.codec);

        let threads = roster.threads.clone();
        let dispatcher = Dispatcher::new(roster, settings, sender.clone());
        let dispatcher = thread::Builder::new().name("rdd-dask".into()).spawn(move || {
            dispatcher.run(&events);
            drop((events, bridge));
        });
        let dispatcher = Mutex::new(Some(dispatcher.map_err(|error| failed(&error))?));
        Ok((Self(Arc::new(Cluster { events: sender, threads, dispatcher })), workspace))
    }

    pub(crate) fn stop(&self) {
        self.0.stop();
    }
}

impl Executor for DaskExecutor {
    fn slots(&self) -> usize {
        self.threads() * TASKS_PER_THREAD
    }

    fn threads(&self) -> usize {
        self.0.threads.load(Relaxed).max(1)
    }

    fn launch(&self, task: Task, completion: Completion) {
        // If this fails, the completion is dropped and reports it.
        let _ = self.0.events.send(Event::Launch(task, completion));
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}

impl Cluster {
    fn stop(&self) {
        let _ = self.events.send(Event::Stop);
        let dispatcher = self.dispatcher.lock().take();
        // The dispatcher itself may drop the last reference, with a task or a completion.
        if let Some(dispatcher) = dispatcher.filter(|it| it.thread().id() != thread::current().id())
        {
            let _ = dispatcher.join();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Settings {
    fn lacks_workers(&self, count: usize, trouble: Option<&str>) -> Error {
        let Self { scheduler, min_workers, timeout, .. } = self;
        let workers = match count {
            0 => "no workers".into(),
            _ => format!("only {count} of {min_workers} workers"),
        };
        let advice = trouble
            .map_or_else(|| format!("start some with `dask worker {scheduler}`"), String::from);
        Error::Executor(format!(
            "the Dask cluster at {scheduler} has {workers} to use after {timeout:?}; {advice}"
        ))
    }
}
