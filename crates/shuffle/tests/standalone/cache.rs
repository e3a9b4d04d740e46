//! Cached rows, as they come back from being stored.

use rdd_shuffle::{Batches, BoxError, CachedRows, Data, StorageLevel};

use crate::Bench;

const ROWS: usize = 100_000;

fn count<T: Data>(mut rows: Batches<T>) -> Result<usize, BoxError> {
    let (mut buffer, mut count) = (Vec::new(), 0);
    while let Some(skipped) = rows.skip(&mut buffer, 1000)? {
        count += skipped;
    }
    Ok(count)
}

fn check_counts<T: Data>(row: fn(u128) -> T) {
    for level in [StorageLevel::MemoryAndDisk, StorageLevel::Disk] {
        let bench = Bench::new(1 << 20);
        let store = || {
            let rows = Batches::from_rows((0..ROWS as u128).map(row));
            CachedRows::store(rows, level, &bench.workspace).unwrap()
        };
        let (mut filled, mut lent, mut taken) = (store().1, store().1, Vec::new());
        assert!(filled.fill(&mut taken, 10).unwrap());
        assert_eq!(taken.len() + count(filled).unwrap(), ROWS);
        let shown = lent.lend(&mut taken, 10).unwrap().unwrap().len();
        assert_eq!(shown + count(lent).unwrap(), ROWS);

        let (cached, just_stored) = store();
        bench.spill_files().iter().for_each(|file| std::fs::remove_file(file).unwrap());
        assert_eq!(count(just_stored).unwrap(), ROWS);
        let later = count(cached.unwrap().read(&bench.workspace).unwrap());
        assert!(later.unwrap_err().to_string().contains("is gone"));
    }
}

#[test]
fn rows_that_were_just_stored_are_counted_without_being_read_back() {
    check_counts(|n| n);
    check_counts(|n| n.to_string());
}
