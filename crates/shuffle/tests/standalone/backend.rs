use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use rdd_shuffle::{
    Block, BlockStore, Error, MemoryBudget, Result, ShuffleBackend, SortShuffle, StoreSpec,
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

fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let is_sparse = rng.bool();
    (0..len).map(|at| if is_sparse && at % 8 > 1 { 0 } else { rng.u8(..) }).collect()
}

#[test]
fn blocks_come_back_by_bucket_and_map_wherever_they_were_kept() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let bench = Bench::new(1 << 20);
        let (maps, buckets) = (rng.usize(1..6), rng.choice([1, 3, 200]).unwrap());
        let store = store(&bench, maps, buckets, seed % 3 == 0);
        // Some maps have two attempts. All write at once, and the last to commit counts.
        let attempts = (0..maps).chain((0..maps).filter(|_| rng.bool())).collect::<Vec<_>>();
        let mut open: Vec<_> = attempts
            .into_iter()
            .map(|map| (map, store.clone().writer(map).unwrap(), Vec::new()))
            .collect();
        let mut committed = BTreeMap::new();
        while !open.is_empty() {
            let at = rng.usize(..open.len());
            if rng.u8(..4) == 0 {
                let (map, writer, blocks) = open.swap_remove(at);
                if !committed.contains_key(&map) || rng.bool() {
                    writer.commit().unwrap();
                    committed.insert(map, blocks);
                }
                continue;
            }
            let (count, largest) = rng.choice([(300, 40), (20, 9000), (3, 90_000)]).unwrap();
            let mut run: Vec<_> =
                (0..count).map(|_| (rng.usize(..buckets), rng.usize(..largest))).collect();
            run.sort_by_key(|block| block.0);
            let run: Vec<_> =
                run.into_iter().map(|(bucket, len)| (bucket, noise(&mut rng, len))).collect();
            let blocks: Vec<_> =
                run.iter().map(|(bucket, bytes)| Block { bucket: *bucket, bytes }).collect();
            open[at].1.write(&blocks).unwrap();
            open[at].2.extend(run);
        }
        let mut expected: Vec<(usize, Vec<u8>)> = committed.into_values().flatten().collect();
        expected.sort_by_key(|block| block.0);
        for range in [0..buckets, 0..1, buckets / 3..buckets / 2, buckets - 1..buckets] {
            let wanted =
                expected.iter().filter(|block| range.contains(&block.0)).map(|block| &block.1);
            assert!(
                read(&store, range.clone()).unwrap().iter().eq(wanted),
                "seed {seed}, {range:?}"
            );
        }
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
fn a_missing_or_damaged_output_is_lost_and_can_be_written_again() {
    let damages: [fn(&Path); 4] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, b"").unwrap(),
        |file| fs::File::options().write(true).open(file).unwrap().set_len(5000).unwrap(),
        |file| {
            let mut bytes = fs::read(file).unwrap();
            bytes[9000] ^= 4;
            fs::write(file, bytes).unwrap();
        },
    ];
    for damage in damages {
        let bench = Bench::new(4 << 20);
        let (store, bytes) = (store(&bench, 1, 1, true), noise(&mut Rng::with_seed(1), 100_000));
        let is_lost = || matches!(read(&store, 0..1), Err(Error::Lost { shuffle: Some(7), maps, .. }) if maps == [0]);
        assert!(is_lost());
        write(&store, 0, &bytes).unwrap();
        assert!(!is_lost());
        damage(&bench.spill_files()[0]);
        assert!(is_lost());
        write(&store, 0, &bytes).unwrap();
        assert_eq!((read(&store, 0..1).unwrap(), bench.spill_files().len()), (vec![bytes], 1));
    }
}

#[test]
fn a_failed_spill_names_the_folder_and_loses_nothing() {
    let bench = Bench::new(1 << 20);
    bench.backend.clone().with_scratch_limit(1000);
    let (kept, bytes) = (store(&bench, 1, 1, false), noise(&mut Rng::with_seed(1), 300_000));
    write(&kept, 0, &bytes).unwrap();
    let error = write(&store(&bench, 1, 1, false), 0, &bytes).unwrap_err().to_string();
    assert!(
        error.contains(bench.folder.path().to_str().unwrap()) && error.contains("limit of 1000"),
        "{error}"
    );
    assert_eq!((read(&kept, 0..1).unwrap(), bench.spill_files().len()), (vec![bytes], 0));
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
