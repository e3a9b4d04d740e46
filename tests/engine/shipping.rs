//! Stages that are rebuilt from bytes, in this process and in another.

use std::io::{self, Read, Write};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rdd_engine::prelude::*;
use rdd_engine::scheduler::{Completion, DagScheduler, Executor};
use rdd_engine::ship::Worker;
use rdd_engine::shuffle::{MemoryBudget, SortShuffle};
use rdd_engine::{Batches, BoxError, Cancellation, Compute, Job, Task, TaskContext, Workspace};

use crate::support::{Mode, Setup, engine_in, in_every_mode};
use crate::{assert_fails, child};

fn workspace() -> Workspace {
    let budget = MemoryBudget::new(16 << 20, 1).unwrap();
    Workspace::new(
        Arc::new(SortShuffle::new(budget.clone(), &[std::env::temp_dir()]).unwrap()),
        budget,
    )
}

fn send(to: &mut impl Write, message: &[u8]) {
    to.write_all(&[&message.len().to_le_bytes(), message].concat()).unwrap();
}

fn receive(from: &mut impl Read) -> Option<Vec<u8>> {
    let mut len = [0; size_of::<usize>()];
    from.read_exact(&mut len).ok()?;
    let mut message = vec![0; usize::from_le_bytes(len)];
    from.read_exact(&mut message).ok().map(|()| message)
}

/// Sends each task to a child's stdin. Replies come on stderr, as the test harness has stdout.
struct OtherProcess(Mutex<Child>);

impl Executor for OtherProcess {
    fn slots(&self) -> usize {
        1
    }

    fn launch(&self, task: Task, completion: Completion) {
        let mut child = self.0.lock().unwrap();
        send(child.stdin.as_mut().unwrap(), task.stage().shipment().unwrap().bytes());
        send(child.stdin.as_mut().unwrap(), &task.to_bytes());
        completion.finish(task.decode_reply(0, &receive(child.stderr.as_mut().unwrap()).unwrap()));
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}

impl Drop for OtherProcess {
    fn drop(&mut self) {
        let _ = self.0.get_mut().map(Child::wait);
    }
}

#[allow(unsafe_code)]
fn serve() {
    let worker = Worker::new(workspace());
    while let (Some(stage), Some(task)) = (receive(&mut io::stdin()), receive(&mut io::stdin())) {
        // SAFETY: only the parent test writes to this pipe, and it sends a stage's own bytes.
        let stage = unsafe { worker.load(&stage) }.unwrap();
        send(&mut io::stderr(), &stage.run(&task, Cancellation::default(), ()));
    }
}

#[test]
fn a_second_process_rebuilds_stages_and_runs_their_tasks() {
    if child::is_child() {
        return serve();
    }
    let child = child::command("")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let child_id = child.id();
    let ctx = Context::new(
        Arc::new(DagScheduler::new(OtherProcess(Mutex::new(child)))),
        workspace(),
        None,
    );
    assert_eq!(ctx.range(0..1).map(|_| std::process::id()).collect().unwrap(), [child_id]);

    let (limit, dropped) = (90, ctx.accumulator(0));
    let kept = ctx.range_in(3, 0..100).with((limit, dropped.clone()), |rdd, (limit, dropped)| {
        rdd.inspect(move |n| dropped.add(u64::from(*n >= limit))).filter(move |n| *n < limit)
    });
    let sums = kept.key_by(|n| format!("key {}", n % 3)).reduce_by_key_in(8, |a, b| a + b).cache();
    let joined = sums.join(&ctx.parallelize([("key 1".to_owned(), 'x')])).sort_by_key();
    assert_eq!(
        (joined.collect().unwrap(), dropped.value()),
        (vec![("key 1".to_owned(), (1335, 'x'))], 10)
    );

    // This process picks the partition, and the other one filled it.
    assert_eq!(
        [0, 1, 2].map(|n| sums.lookup(&format!("key {n}")).unwrap()),
        [[1305], [1335], [1365]]
    );
    assert_eq!(ctx.budget().peak_reserved(), 0, "no row was stored here");
}

#[test]
#[allow(unsafe_code)]
fn a_stage_from_another_build_is_refused() {
    let ctx = engine_in(Mode::Memory);
    let job = Job::new(&ctx.range(0..1), [0], |rows| rows.count()).unwrap();
    let mut bytes = job.stage.shipment().unwrap().bytes().to_vec();
    bytes[0] ^= 1;
    // SAFETY: the changed byte is in the build's hash, which is checked before any code is read.
    assert_fails(unsafe { Worker::new(workspace()).load(&bytes) }, &["different binaries"]);
}

struct WithoutRecipe;

impl Compute for WithoutRecipe {
    type Row = u64;

    fn num_partitions(&self) -> usize {
        1
    }

    fn compute(&self, _: usize, _: &TaskContext) -> Result<Batches<u64>, BoxError> {
        Ok(Batches::empty())
    }
}

#[test]
fn what_cannot_travel_is_refused_before_any_task_runs() {
    for codec in [Codec::Compact, Codec::SelfDescribing] {
        let ctx = Setup { mode: Mode::Bytes, codec, ..Setup::default() }.start();
        let (limit, rows) = (5, ctx.accumulator(0));
        let shuffled = ctx
            .range(0..9)
            .with(rows.clone(), |rdd, rows| rdd.inspect(move |_| rows.add(1)))
            .repartition(2);
        let (capturing, line) = (shuffled.filter(move |n| *n > limit), line!());
        assert_fails(
            capturing.repartition(2).count(),
            &[&format!("filter at {}:{line}", file!()), "rdd.with(limit, "],
        );
        assert_fails(ctx.rdd("Custom", WithoutRecipe).count(), &["rdd at", "Compute::recipe"]);
        assert_eq!(rows.value(), 0);
        assert_eq!((shuffled.sort_by(|n| *n).count().unwrap(), rows.value()), (9, 9));
    }
}

#[test]
fn with_carries_rdds_nests_and_keeps_partitioners() {
    in_every_mode(|ctx| {
        let placed = ctx.range(0..4).key_by(|n| n % 2).partition_by(3);
        let merged = placed.with((placed.map_values(|n| n * 10), 100), |rdd, (other, bonus)| {
            let sums = rdd.union(&other).reduce_by_key(|a, b| a + b).cache();
            sums.with(bonus + 1, |rdd, bonus| rdd.map_values(move |sum| sum + bonus))
        });
        assert_eq!(merged.partitioner(), placed.partitioner());
        assert_eq!(merged.sort_by_key().collect().unwrap(), [(0, 123), (1, 145)]);
    });
}

#[test]
fn with_refuses_shuffles_and_jobs_everywhere() {
    in_every_mode(|ctx| {
        let numbers = ctx.range(0..4);
        assert_fails(
            numbers.with((), |rdd, ()| rdd.repartition(2)).count(),
            &["repartition at", "may shuffle"],
        );
        let ignoring = numbers.with((), |rdd, ()| rdd.count().map_or(rdd.clone(), |_| rdd.clone()));
        assert_fails(ignoring.count(), &["count at", "may start a job"]);
    });
}

#[test]
fn a_source_inside_with_has_the_partitions_that_the_driver_gave_it() {
    in_every_mode(|ctx| {
        let pairs = ctx.range_in(2, 0..10).with(vec![1u8, 2, 3, 4], |rdd, small| {
            rdd.cartesian(&rdd.context().parallelize(small))
        });
        assert_eq!((pairs.num_partitions(), pairs.count().unwrap()), (4, 40));
    });
}

#[test]
fn a_with_that_builds_another_rdd_on_the_worker_is_an_error() {
    static BUILDS: AtomicUsize = AtomicUsize::new(0);
    let ctx = engine_in(Mode::Bytes);
    let fickle =
        ctx.range_in(4, 0..10).with((), |rdd, ()| rdd.coalesce(4 - BUILDS.swap(1, Relaxed)));
    assert_fails(fickle.count(), &["built another RDD on the worker"]);
}
