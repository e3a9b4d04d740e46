use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use rdd_shuffle::conformance::check_backend;
use rdd_shuffle::{
    Block, BlockStore, Error, MemoryBudget, Result, ShuffleBackend, SortShuffle, Spillable,
    StoreSpec,
};

use crate::Bench;

fn store(bench: &Bench, maps: usize, buckets: usize, on_disk: bool) -> Arc<dyn BlockStore> {
    bench.backend.create(StoreSpec { shuffle: Some(7), maps, buckets, on_disk })
}

fn write(store: &Arc<dyn BlockStore>, map: usize, bytes: &[u8]) -> Result<()> {
    let mut writer = store.clone().writer(map)?;
    writer.write(&[Block { bucket: 0, bytes }])?;
    writer.commit()
}

fn read(store: &Arc<dyn BlockStore>, buckets: Range<usize>) -> Result<Vec<Vec<u8>>> {
    let (mut reader, mut blocks) = (store.clone().reader(buckets)?, Vec::new());
    while reader.advance()? {
        blocks.push(reader.block().to_vec());
    }
    Ok(blocks)
}

fn noise(len: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(1);
    (0..len).map(|_| rng.u8(..)).collect()
}

fn flip_a_bit(file: &Path, place_in: fn(usize) -> usize) {
    let mut bytes = fs::read(file).unwrap();
    let place = place_in(bytes.len());
    bytes[place] ^= 4;
    fs::write(file, bytes).unwrap();
}

#[test]
fn the_default_backend_conforms_in_memory_and_when_it_spills() {
    for (memory, page_cache) in [(256 << 20, u64::MAX), (1 << 20, u64::MAX), (1 << 20, 0)] {
        check_backend(&Bench::with(memory, |backend| backend.with_page_cache(page_cache)).backend);
    }
}

#[test]
fn blocks_spill_only_past_the_budget_and_are_compressed() {
    let bench = Bench::new(4 << 20);
    let store = store(&bench, 100, 1, false);
    (0..10).for_each(|map| write(&store, map, &[map as u8; 100_000]).unwrap());
    assert_eq!(bench.backend.scratch_usage().files_written, 0);
    (10..100).for_each(|map| write(&store, map, &[map as u8; 100_000]).unwrap());

    let (usage, budget) = (bench.backend.scratch_usage(), bench.workspace.budget());
    assert!((1..20).contains(&usage.files_written) && usage.bytes < 200_000, "{usage:?}");
    assert!(budget.peak_reserved() <= budget.pool() + 10_000);
    assert!(
        read(&store, 0..1).unwrap().iter().zip(0..).all(|(block, map)| *block == [map; 100_000])
    );
}

#[test]
fn a_damaged_output_is_lost_and_can_be_written_again() {
    let damages: [fn(&Path); 5] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, b"").unwrap(),
        |file| fs::File::options().write(true).open(file).unwrap().set_len(5000).unwrap(),
        |file| flip_a_bit(file, |_| 9000),
        // This is in the index.
        |file| flip_a_bit(file, |len| len - 20),
    ];
    for (damage, page_cache) in damages.iter().flat_map(|it| [(it, u64::MAX), (it, 0)]) {
        let bench = Bench::with(4 << 20, |backend| backend.with_page_cache(page_cache));
        let (store, bytes) = (store(&bench, 1, 1, true), noise(100_000));
        let is_lost = || matches!(read(&store, 0..1), Err(Error::Lost { shuffle: Some(7), maps, .. }) if maps == [0]);
        write(&store, 0, &bytes).unwrap();
        assert!(!is_lost());
        damage(&bench.spill_files()[0]);
        assert!(is_lost());
        write(&store, 0, &bytes).unwrap();
        assert_eq!((read(&store, 0..1).unwrap(), bench.spill_files().len()), (vec![bytes], 1));
    }
}

#[test]
fn a_store_that_was_all_on_disk_spills_again_after_a_rewrite() {
    let bench = Bench::new(1 << 20);
    let (store, budget) = (store(&bench, 1, 1, false), bench.workspace.budget());
    for _ in 0..3 {
        write(&store, 0, &noise(300_000)).unwrap();
        // The second finds nothing to spill, and so lets the budget forget the store.
        for bytes in [budget.pool() / 2, 2 * budget.pool()] {
            drop(budget.reserve(bytes).unwrap());
        }
        assert!(budget.reserved() < 1000 && read(&store, 0..1).unwrap() == [noise(300_000)]);
    }
}

#[test]
fn a_reader_of_more_than_the_pool_leaves_the_pool_to_others() {
    let bench = Bench::new(1 << 20);
    let (store, budget) = (store(&bench, 9, 1, false), bench.workspace.budget());
    (0..9).for_each(|map| write(&store, map, &noise(100_000)).unwrap());
    assert!(budget.reserved() > budget.pool() / 2);
    let _reader = store.clone().reader(0..1).unwrap();
    let _taken = budget.reserve(budget.pool() - 10_000).unwrap();
    assert!(budget.reserved() <= budget.pool());
}

#[test]
fn a_spent_holder_is_not_asked_again() {
    struct Spent(AtomicUsize);

    impl Spillable for Spent {
        fn spillable_bytes(&self) -> usize {
            0
        }

        fn spill(&self) -> Result<()> {
            Ok(())
        }

        fn is_spent(&self) -> bool {
            self.0.fetch_add(1, Relaxed);
            true
        }
    }

    let (budget, spent) = (MemoryBudget::new(1 << 20, 1).unwrap(), Arc::new(Spent(0.into())));
    budget.register(Arc::<Spent>::downgrade(&spent));
    (0..5).for_each(|_| drop(budget.reserve(budget.total()).unwrap()));
    assert_eq!(spent.0.load(Relaxed), 1);
}

#[test]
fn a_failed_spill_names_the_folder_and_loses_nothing() {
    let bench = Bench::with(1 << 20, |backend| backend.with_spill_limit(1000));
    let (kept, bytes) = (store(&bench, 1, 1, false), noise(300_000));
    write(&kept, 0, &bytes).unwrap();
    let error = write(&store(&bench, 1, 1, false), 0, &bytes).unwrap_err().to_string();
    assert!(
        error.contains(bench.folder.path().to_str().unwrap()) && error.contains("limit of 1000"),
        "{error}"
    );
    assert_eq!((read(&kept, 0..1).unwrap(), bench.spill_files().len()), (vec![bytes], 0));
}

#[test]
fn a_spill_that_fails_beside_its_task_is_reported_and_loses_nothing() {
    for on_disk in [false, true] {
        let bench = Bench::with(1 << 20, |it| it.with_page_cache(0).with_spill_limit(1 << 20));
        let (store, bytes) = (store(&bench, 2, 1, on_disk), noise(50_000));
        let write_blocks = |map, blocks| {
            let mut writer = store.clone().writer(map)?;
            (0..blocks).try_for_each(|_| writer.write(&[Block { bucket: 0, bytes: &bytes }]))?;
            writer.commit()
        };
        write_blocks(0, 14).unwrap();
        assert!(matches!(write_blocks(1, 100), Err(Error::SpillLimit { .. })));
        write_blocks(1, 0).unwrap();
        assert!(read(&store, 0..1).unwrap() == vec![bytes.clone(); 14]);
    }
}

#[test]
fn a_removed_scratch_folder_is_made_again() {
    let bench = Bench::new(1 << 20);
    fs::remove_dir_all(bench.scratch_folder()).unwrap();
    let store = store(&bench, 1, 1, true);
    write(&store, 0, b"rows").unwrap();
    assert_eq!(read(&store, 0..1).unwrap(), [b"rows"]);
}

#[test]
fn several_folders_take_turns_and_go_with_the_backend() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let backend = SortShuffle::new(MemoryBudget::new(1 << 20, 1).unwrap(), &folders).unwrap();
    let stores = [(); 2]
        .map(|()| backend.create(StoreSpec { shuffle: None, maps: 1, buckets: 1, on_disk: true }));
    stores.iter().for_each(|store| write(store, 0, b"rows").unwrap());
    for folder in &folders {
        let own = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        assert_eq!(own.read_dir().unwrap().count(), 2, "a lock and a spill file");
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&own.metadata().unwrap()) & 0o777, 0o700);
    }
    drop((backend, stores));
    assert!(folders.iter().all(|folder| folder.path().read_dir().unwrap().next().is_none()));
}

#[test]
fn an_overflow_is_compressed_only_once_it_is_large() {
    let bench = Bench::new(1 << 20);
    let spec = StoreSpec { shuffle: None, maps: 1, buckets: 1, on_disk: false };
    let store = bench.backend.create(spec);
    let mut writer = store.clone().writer(0).unwrap();
    (0..100).for_each(|_| writer.write(&[Block { bucket: 0, bytes: &[7; 100_000] }]).unwrap());
    writer.commit().unwrap();
    assert!((1 << 20..3 << 19).contains(&bench.backend.scratch_usage().bytes));
    assert!(read(&store, 0..1).unwrap() == vec![[7; 100_000]; 100]);
}
