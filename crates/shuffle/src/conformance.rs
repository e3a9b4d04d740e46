//! The tests that every [`ShuffleBackend`] must pass.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use fastrand::Rng;

use crate::{Block, BlockStore, Error, Result, ShuffleBackend, StoreSpec};

/// Blocks, each with its bucket.
type Run = Vec<(usize, Vec<u8>)>;
type Store = Arc<dyn BlockStore>;
type Check = fn(&mut Bench<'_>) -> Result<()>;

/// Each check, and how often it runs with new random blocks.
const CHECKS: [(&str, usize, Check); 6] = [
    ("missing outputs", 1, missing_outputs_are_lost),
    ("empty outputs", 1, empty_outputs_are_not_lost),
    ("private stores", 1, private_stores_are_separate),
    ("bucket sizes", 3, sizes_count_committed_blocks),
    ("threads", 2, threads_share_a_store),
    ("attempts", 20, the_last_commit_counts),
];

/// Checks that `backend` keeps the promises in [`BlockStore`]'s documentation. It stores a few
/// megabytes at a time, so a backend with a smaller budget is tested as it spills.
///
/// ```
/// # use rdd_shuffle::{MemoryBudget, SortShuffle};
/// # let backend = SortShuffle::new(MemoryBudget::new(64 << 20, 1)?, &[std::env::temp_dir()])?;
/// rdd_shuffle::conformance::check_backend(&backend);
/// # Ok::<(), rdd_shuffle::Error>(())
/// ```
///
/// # Panics
/// At the first broken promise, which the message names.
pub fn check_backend(backend: &dyn ShuffleBackend) {
    let mut bench = Bench { backend, rng: Rng::with_seed(0), on_disk: false, last_shuffle: 0 };
    for on_disk in [false, true] {
        bench.on_disk = on_disk;
        for (name, rounds, check) in CHECKS {
            if let Err(error) = (0..rounds).try_for_each(|_| check(&mut bench)) {
                panic!("the check of {name} failed, with `on_disk` {on_disk}: {error}");
            }
        }
    }
}

struct Bench<'a> {
    backend: &'a dyn ShuffleBackend,
    rng: Rng,
    on_disk: bool,
    last_shuffle: u64,
}

impl Bench<'_> {
    fn store(&mut self, maps: usize, buckets: usize) -> Store {
        self.last_shuffle += 1;
        let (shuffle, on_disk) = (Some(self.last_shuffle), self.on_disk);
        self.backend.create(StoreSpec { shuffle, maps, buckets, on_disk })
    }

    /// Many small blocks or a few large ones, of which some would compress.
    fn run(&mut self, buckets: usize) -> Run {
        let rng = &mut self.rng;
        let (count, largest) = [(300, 40), (20, 9000), (3, 90_000)][rng.usize(..3)];
        let block = |_| {
            let mut bytes = vec![0; rng.usize(..largest)];
            let noisy = bytes.len() / rng.usize(1..4);
            rng.fill(&mut bytes[..noisy]);
            (rng.usize(..buckets), bytes)
        };
        let mut run: Run = (0..count).map(block).collect();
        run.sort_by_key(|block| block.0);
        run
    }
}

fn blocks(run: &Run) -> Vec<Block<'_>> {
    run.iter().map(|(bucket, bytes)| Block { bucket: *bucket, bytes }).collect()
}

fn commit(store: &Store, map: usize, run: &Run) -> Result<()> {
    let mut writer = store.clone().writer(map)?;
    writer.write(&blocks(run))?;
    writer.commit()
}

fn read(store: &Store, buckets: Range<usize>) -> Result<Vec<Vec<u8>>> {
    let (mut reader, mut blocks) = (store.clone().reader(buckets)?, Vec::new());
    while reader.advance()? {
        blocks.push(reader.block().to_vec());
    }
    Ok(blocks)
}

/// `outputs` are the committed blocks, in map order.
fn expect_blocks(store: &Store, buckets: Range<usize>, outputs: &[Run]) -> Result<()> {
    let mut wanted: Vec<_> = outputs.iter().flatten().filter(|b| buckets.contains(&b.0)).collect();
    wanted.sort_by_key(|block| block.0);
    assert!(
        read(store, buckets.clone())?.iter().eq(wanted.iter().map(|block| &block.1)),
        "buckets {buckets:?} must give the blocks of each map's last commit, unchanged: by bucket, \
         then by map, then as they were written"
    );
    Ok(())
}

fn missing_outputs_are_lost(bench: &mut Bench<'_>) -> Result<()> {
    let (store, run) = (bench.store(3, 2), bench.run(2));
    commit(&store, 1, &run)?;
    store.clone().writer(2)?.write(&blocks(&run))?;
    let is_lost = |result: Result<()>| {
        matches!(result, Err(Error::Lost { shuffle, maps, .. })
            if shuffle == Some(bench.last_shuffle)
                && !maps.is_empty()
                && maps.iter().all(|map| [0, 2].contains(map)))
    };
    assert!(
        is_lost(read(&store, 0..2).map(drop)),
        "an output that was never committed must be `Error::Lost`, with its shuffle and map"
    );
    [0, 2].into_iter().try_for_each(|map| commit(&store, map, &run))?;
    expect_blocks(&store, 0..2, &vec![run; 3])
}

fn empty_outputs_are_not_lost(bench: &mut Bench<'_>) -> Result<()> {
    let store = bench.store(2, 4);
    store.clone().writer(0)?.commit()?;
    commit(&store, 1, &Run::new())?;
    expect_blocks(&store, 0..4, &[])?;
    expect_blocks(&bench.store(0, 4), 0..4, &[])
}

/// They have no number to tell them apart by.
fn private_stores_are_separate(bench: &mut Bench<'_>) -> Result<()> {
    let spec = StoreSpec { shuffle: None, maps: 1, buckets: 2, on_disk: bench.on_disk };
    let [first, second] = [(); 2].map(|()| (bench.backend.create(spec), [bench.run(2)]));
    commit(&first.0, 0, &first.1[0])?;
    commit(&second.0, 0, &second.1[0])?;
    expect_blocks(&first.0, 0..2, &first.1)?;
    drop(first);
    expect_blocks(&second.0, 0..2, &second.1)
}

fn sizes_count_committed_blocks(bench: &mut Bench<'_>) -> Result<()> {
    let (store, mut sizes) = (bench.store(4, 30), [0; 30]);
    for map in 0..4 {
        store.clone().writer(map)?.write(&blocks(&bench.run(30)))?;
        let run = bench.run(30);
        run.iter().for_each(|(bucket, bytes)| sizes[*bucket] += bytes.len() as u64);
        // A second commit replaces the first, so it adds nothing.
        commit(&store, map, &run)?;
        commit(&store, map, &run)?;
    }
    for buckets in [0..30, 11..17] {
        assert_eq!(
            store.bucket_sizes(buckets.clone())?,
            sizes[buckets],
            "a bucket's size must be that of its committed blocks, before any compression"
        );
    }
    Ok(())
}

fn threads_share_a_store(bench: &mut Bench<'_>) -> Result<()> {
    let (store, outputs) = (bench.store(8, 8), [(); 8].map(|()| bench.run(8)));
    on_threads(8, &|map| commit(&store, map, &outputs[map]))?;
    on_threads(8, &|bucket| expect_blocks(&store, bucket..8, &outputs))
}

fn on_threads(threads: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    thread::scope(|scope| {
        let handles: Vec<_> =
            (0..threads).map(|number| scope.spawn(move || work(number))).collect();
        handles.into_iter().try_for_each(|handle| {
            handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// Some maps have two attempts. All write at once, and some never commit.
fn the_last_commit_counts(bench: &mut Bench<'_>) -> Result<()> {
    let (maps, buckets) = (bench.rng.usize(1..6), [1, 3, 200][bench.rng.usize(..3)]);
    let store = bench.store(maps, buckets);
    let mut open = Vec::new();
    for map in (0..maps).chain((0..maps).filter(|_| bench.rng.bool())) {
        open.push((map, store.clone().writer(map)?, Run::new()));
    }
    let mut committed = BTreeMap::new();
    while !open.is_empty() {
        let at = bench.rng.usize(..open.len());
        if bench.rng.u8(..4) > 0 {
            let run = bench.run(buckets);
            open[at].1.write(&blocks(&run))?;
            open[at].2.extend(run);
            continue;
        }
        let (map, writer, output) = open.swap_remove(at);
        if !committed.contains_key(&map) || bench.rng.bool() {
            writer.commit()?;
            committed.insert(map, output);
        }
    }
    let outputs: Vec<Run> = committed.into_values().collect();
    [0..buckets, 0..1, buckets / 3..buckets / 2, buckets - 1..buckets]
        .into_iter()
        .try_for_each(|buckets| expect_blocks(&store, buckets, &outputs))
}
