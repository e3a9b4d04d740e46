//! Stores with many times their budget on disk, from maps that ran at the same time.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use rdd_shuffle::{Block, BlockStore, ShuffleBackend, StoreSpec};

use crate::Bench;

const MAPS: usize = 6;

struct Shape {
    buckets: usize,
    writes: usize,
    longest_block: usize,
    /// Noise is not compressed, and so makes files that are large enough to fetch from.
    is_noise: bool,
}

impl Shape {
    fn block(&self, bucket: usize, map: usize, write: usize) -> Vec<u8> {
        let mut rng = Rng::with_seed(((bucket * MAPS + map) * self.writes + write) as u64);
        let mut block = rng.u64(..).to_le_bytes().repeat(rng.usize(1..=self.longest_block / 8));
        if self.is_noise {
            rng.fill(&mut block);
        }
        block
    }

    /// The maps take turns, and with them an attempt that is never committed.
    fn write(&self, bench: &Bench) -> Arc<dyn BlockStore> {
        let spec =
            StoreSpec { shuffle: Some(0), maps: MAPS, buckets: self.buckets, on_disk: false };
        let store = bench.backend.create(spec);
        let mut writers =
            Vec::from_iter((0..MAPS).chain([2]).map(|map| store.clone().writer(map).unwrap()));
        for write in 0..self.writes {
            for (map, writer) in writers.iter_mut().enumerate() {
                let all = Vec::from_iter((0..self.buckets).map(|at| self.block(at, map, write)));
                let blocks = all.iter().enumerate().map(|(bucket, bytes)| Block { bucket, bytes });
                writer.write(&Vec::from_iter(blocks)).unwrap();
            }
        }
        writers.into_iter().take(MAPS).for_each(|writer| writer.commit().unwrap());
        store
    }

    fn check(&self, store: &Arc<dyn BlockStore>, buckets: Range<usize>) {
        let mut reader = store.clone().reader(buckets.clone()).unwrap();
        for bucket in buckets {
            for at in 0..MAPS * self.writes {
                let expected = self.block(bucket, at / self.writes, at % self.writes);
                assert!(reader.advance().unwrap() && reader.block() == expected);
            }
        }
        assert!(!reader.advance().unwrap());
    }
}

#[test]
fn blocks_come_back_in_order_and_a_reader_keeps_to_its_share() {
    for (shape, page_cache) in [
        (Shape { buckets: 2, writes: 200, longest_block: 12_000, is_noise: false }, u64::MAX),
        (Shape { buckets: 2, writes: 200, longest_block: 12_000, is_noise: false }, 0),
        (Shape { buckets: 2, writes: 200, longest_block: 12_000, is_noise: true }, 0),
        (Shape { buckets: 300, writes: 40, longest_block: 400, is_noise: false }, u64::MAX),
        (Shape { buckets: 300, writes: 40, longest_block: 400, is_noise: false }, 100_000),
    ] {
        let bench = Bench::with(1 << 20, |backend| backend.with_page_cache(page_cache));
        let (store, budget) = (shape.write(&bench), bench.workspace.budget());
        // The first long reader spills what was left in memory, which is not what is measured.
        drop(store.clone().reader(0..shape.buckets).unwrap());
        assert!(bench.spill_files().len() > 80);
        for buckets in [0..shape.buckets.min(20), 1..2, shape.buckets - 1..shape.buckets] {
            let heap = allocation_counter::measure(|| shape.check(&store, buckets));
            // Stored as it is, a frame is also as large in the window being read and in the next.
            let quarters = if shape.is_noise { 3 } else { 2 };
            assert!(heap.bytes_max < budget.task_share() as u64 / 4 * quarters, "{heap:?}");
        }
    }
}

#[test]
fn blocks_that_are_fetched_from_the_disk_come_back_in_order() {
    let mut rng = Rng::with_seed(1);
    // With the last, a file's index has several sections.
    for (memory, buckets, writes) in [(2, 5, 30), (4, 12, 8), (4, 1, 100), (16, 40, 10)] {
        let shape = Shape { buckets, writes, longest_block: 14_000, is_noise: true };
        let bench = Bench::with(memory << 20, |backend| backend.with_page_cache(0));
        let store = shape.write(&bench);
        assert!(bench.spill_files().len() > 3);
        for _ in 0..3 {
            let start = rng.usize(..buckets);
            shape.check(&store, start..rng.usize(start + 1..=buckets));
        }
    }
}

#[test]
fn little_of_a_large_file_stays_in_memory() {
    let bench = Bench::new(16 << 20);
    let spec = StoreSpec { shuffle: None, maps: 1, buckets: 2000, on_disk: true };
    let store = bench.backend.create(spec);
    let mut writer = store.clone().writer(0).unwrap();
    for first in (0..2000).step_by(100) {
        let blocks = (first..first + 100).map(|bucket| Block { bucket, bytes: &[0; 9000] });
        writer.write(&Vec::from_iter(blocks)).unwrap();
    }
    writer.commit().unwrap();
    assert!((1..2000 * 9000 / 4000).contains(&bench.workspace.budget().reserved()));
}
