//! Carries out the driver's orders, and runs its tasks.

use std::io;
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{self, Receiver, Sender};
use foldhash::HashMap;
use parking_lot::Mutex;
use rdd_api::Workspace;
use rdd_api::ship::Worker;
use rdd_api::ship::{Held, LoadedStage, Release};
use rdd_api::{BoxError, Cancellation, Codec, Error, Result};
use rdd_shuffle::{MemoryBudget, SortShuffle};

use super::Session;
use super::calls::Calls;
use super::download::Downloader;
use super::outputs::Shelf;
use super::reading::{CachePeers, ClusterShuffle};
use super::serving::Server;
use crate::frames::{self, Frame};
use crate::protocol::{CacheHolders, Order, Report};

/// What the main thread has on Linux, so that a closure which works there works in a task.
const STACK_BYTES: usize = 8 << 20;
const HEARTBEATS_PER_TIMEOUT: u32 = 10;

/// What the threads of the process share.
struct Reporter {
    driver: Mutex<UnixStream>,
    /// Each task's flag, and a channel whose closing ends its waits for other workers.
    running: Mutex<HashMap<u64, (Cancellation, Sender<()>)>>,
}

struct QueuedTask {
    id: u64,
    stage: Result<Arc<LoadedStage>>,
    bytes: Vec<u8>,
    cached: CacheHolders,
    cancellation: Cancellation,
    downloader: Downloader,
}

/// Returns when the driver has gone.
pub fn obey(session: Session) -> Result<(), BoxError> {
    let Session { worker: id, folder, timeout, relay, driver } = session;
    let reporter = Reporter { driver: Mutex::new(driver.try_clone()?), running: Mutex::default() };
    let reporter = Arc::new(reporter);
    let beating = reporter.clone();
    thread::Builder::new().name("rdd-heartbeat".into()).spawn(move || {
        while beating.send(&Report::Alive, &[]).is_ok() {
            thread::sleep(timeout / HEARTBEATS_PER_TIMEOUT);
        }
    })?;
    let Ok(Frame { head: Order::Configure(settings), .. }) = frames::receive(&driver) else {
        return Ok(());
    };

    let budget = MemoryBudget::new(settings.memory, settings.threads)?;
    let local = SortShuffle::new(budget.clone(), &[folder.spills()])?;
    let shelf = Arc::new(Shelf::new(local.with_spill_limit(settings.spill_limit)));
    let shuffles = ClusterShuffle::new(id, shelf.clone());
    let workspace = Workspace::new(Arc::new(shuffles.clone()), budget.clone())
        .with_codec(settings.codec)
        .with_shuffle_on_disk(settings.shuffle_on_disk);
    let worker = Worker::new(workspace);
    let server = Arc::new(Server::new(worker.clone(), shelf, budget.task_share()));
    let calls = Arc::new(Calls::new(id, relay.try_clone()?));
    let (listening, serving) = (calls.clone(), server.clone());
    thread::Builder::new().name("rdd-calls".into()).spawn(move || {
        listening.listen(&relay, |request, answer| serving.handle(&request, answer));
        folder.leave()
    })?;
    let queue = start_threads(settings.threads, &reporter)?;

    let mut stages = HashMap::default();
    while let Ok(Frame { head, body, .. }) = frames::receive(&driver) {
        match head {
            Order::Configure(_) => return Err("the driver sent its settings twice".into()),
            Order::Broadcast(id) => worker.add_broadcast(id, body),
            Order::Load(id) => drop(stages.insert(id, load(&worker, &body))),
            Order::Locate(shuffle) => shuffles.locate(shuffle, Codec::Compact.decode(&body)?),
            Order::Run { task: id, stage, cached } => {
                let (cancellation, (waker, woken)) = (Cancellation::default(), channel::bounded(0));
                reporter.running.lock().insert(id, (cancellation.clone(), waker));
                let stage = stages.get(&stage).cloned().ok_or("the driver sent no stage")?;
                let downloader = Downloader::new(calls.clone(), woken);
                queue.send(QueuedTask {
                    id,
                    stage,
                    bytes: body,
                    cached,
                    cancellation,
                    downloader,
                })?;
            }
            Order::Cancel(task) => {
                reporter.running.lock().remove(&task).inspect(|(flag, _)| flag.cancel());
            }
            Order::Release(release) => {
                match release {
                    Release::Dropped(Held::Stage(id)) => drop(stages.remove(&id)),
                    Release::Dropped(Held::Shuffle(id)) => shuffles.forget(id),
                    _ => {}
                }
                worker.release(release);
            }
            Order::PeerLost(peer) => {
                calls.give_up_on(peer);
                server.give_up_on(peer);
            }
        }
    }
    Ok(())
}

#[allow(unsafe_code)]
fn load(worker: &Worker, stage: &[u8]) -> Result<Arc<LoadedStage>> {
    // SAFETY: the bytes come from the driver that sent this binary, on the connection that brought
    // it. Whoever can write to that could have sent any program.
    let loaded = panic::catch_unwind(AssertUnwindSafe(|| unsafe { worker.load(stage) }));
    loaded.unwrap_or_else(|_| Err(panicked("as it rebuilt a stage"))).map(Arc::new)
}

fn panicked(when: &str) -> Error {
    Error::Executor(format!("a worker panicked {when}; the message is in its log"))
}

fn start_threads(count: usize, reporter: &Arc<Reporter>) -> io::Result<Sender<QueuedTask>> {
    let (queue, tasks) = channel::unbounded();
    for number in 0..count {
        let (tasks, reporter): (Receiver<QueuedTask>, _) = (tasks.clone(), reporter.clone());
        let builder = thread::Builder::new().name(format!("rdd-{number}")).stack_size(STACK_BYTES);
        builder.spawn(move || tasks.iter().for_each(|task| reporter.run(task)))?;
    }
    Ok(queue)
}

impl Reporter {
    fn send(&self, report: &Report, body: &[u8]) -> io::Result<()> {
        frames::send(&self.driver.lock(), report, body)
    }

    fn run(&self, task: QueuedTask) {
        let QueuedTask { id, stage, bytes, cached, cancellation, downloader } = task;
        let peers = CachePeers { holders: cached, downloader: downloader.clone() };
        let run =
            || ClusterShuffle::in_task(downloader, || Ok(stage?.run(&bytes, cancellation, peers)));
        // A task's own panic is in its reply. This is for one in the serde or `Drop` of its result.
        let reply = panic::catch_unwind(AssertUnwindSafe(run))
            .unwrap_or_else(|_| Err(panicked("as it sent a task's result")));
        self.running.lock().remove(&id);
        // If this fails, the driver has gone and the process is about to end.
        let _ = match reply {
            Ok(reply) => self.send(&Report::Ended(id), &reply),
            Err(error) => self.send(&Report::Failed(id, error), &[]),
        };
    }
}
