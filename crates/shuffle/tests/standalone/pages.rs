//! Stores that are large enough to keep their blocks in pages.

use fastrand::Rng;
use rdd_shuffle::{Block, MemoryBudget, ShuffleBackend, StoreSpec};

use crate::Bench;

const MAPS: usize = 4;
const BUCKETS: usize = 50;
const WRITES: usize = 12;

/// Most blocks are small. A few are too large to share a page, and one is larger than a page.
fn block(map: usize, write: usize, bucket: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(((map * WRITES + write) * BUCKETS + bucket) as u64);
    let len = match (write, bucket) {
        (5, 7) => 3 << 20,
        (_, 20) => 300 << 10,
        _ => rng.usize(1..20 << 10),
    };
    rng.u64(..).to_le_bytes().repeat(len.div_ceil(8))
}

#[test]
fn blocks_from_many_threads_come_back_in_order_and_within_the_pool() {
    for (memory, spills) in [(64 << 20, true), (512 << 20, false)] {
        // The first file goes through the page cache, and the others past it.
        let bench = Bench::with(memory, |backend| backend.with_page_cache(1));
        let spec = StoreSpec { shuffle: Some(0), maps: MAPS, buckets: BUCKETS, on_disk: false };
        let store = bench.backend.create(spec);
        let write_map = |map| {
            let mut writer = store.clone().writer(map).unwrap();
            for write in 0..WRITES {
                let all: Vec<_> = (0..BUCKETS).map(|bucket| block(map, write, bucket)).collect();
                let blocks = all.iter().enumerate().map(|(bucket, bytes)| Block { bucket, bytes });
                writer.write(&blocks.collect::<Vec<_>>()).unwrap();
            }
            writer
        };
        // An abandoned attempt leaves used pages behind for the others.
        drop(write_map(0));
        assert_eq!(bench.workspace.budget().reserved(), 0);
        std::thread::scope(|scope| {
            for map in 0..MAPS {
                scope.spawn(move || write_map(map).commit().unwrap());
            }
        });

        let mut reader = store.clone().reader(0..BUCKETS).unwrap();
        for bucket in 0..BUCKETS {
            for (map, write) in (0..MAPS * WRITES).map(|at| (at / WRITES, at % WRITES)) {
                assert!(reader.advance().unwrap() && reader.block() == block(map, write, bucket));
            }
        }
        assert!(!reader.advance().unwrap());
        assert_eq!(!bench.spill_files().is_empty(), spills);
        let budget = bench.workspace.budget();
        assert!(budget.peak_reserved() <= budget.pool() + (64 << 10), "only indexes overdraw");
    }
}

#[test]
fn fewer_tasks_run_when_their_shares_would_be_small() {
    let tasks = |mebibytes: usize| MemoryBudget::new(mebibytes << 20, 64).unwrap().max_tasks();
    assert_eq!([1, 2, 64, 256, 1024, 4096].map(tasks), [2, 4, 4, 16, 64, 64]);
}

#[test]
fn ample_shares_leave_more_of_the_budget_to_the_pool() {
    let share =
        |mebibytes: usize| MemoryBudget::new(mebibytes << 20, 2).unwrap().task_share() >> 20;
    assert_eq!([64, 128, 256, 1024, 8192].map(share), [16, 32, 32, 128, 512]);
}
