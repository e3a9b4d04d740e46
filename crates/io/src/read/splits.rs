//! Cuts a list of files into partitions of about equal size.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::paths::InputFile;

/// Spark's block size for local files.
const LARGEST_PARTITION: u64 = 32 << 20;
/// Opening a file costs about as much as reading this many bytes.
const OPEN_COST: u64 = 4 << 10;

/// The records of a file that start in `bytes`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    pub file: InputFile,
    pub bytes: Range<u64>,
}

/// Large files are split, and small ones share a partition. There are at least `fewest` partitions
/// if every file can be split.
pub fn plan(
    files: Vec<InputFile>,
    fewest: usize,
    can_split: impl Fn(&InputFile) -> bool,
) -> Vec<Vec<Split>> {
    let open_cost = if files.len() > 1 { OPEN_COST } else { 0 };
    let total: u64 = files.iter().map(|file| file.len + open_cost).sum();
    // `fewest` is usually the number of threads, and a multiple of it leaves none idle at the end.
    let count = total.div_ceil(LARGEST_PARTITION).max(1).next_multiple_of(fewest.max(1) as u64);
    let size = total.div_ceil(count).max(1);
    let all_split = files.iter().all(&can_split);
    let mut partitions = vec![Vec::new(); count as usize];
    let mut position = 0;
    for file in files {
        let len = file.len;
        if len == 0 || !can_split(&file) {
            partitions[((position + len / 2) / size) as usize].push(Split { file, bytes: 0..len });
        } else {
            let mut start = 0;
            while start < len {
                let partition = (position + start) / size;
                let end = len.min((partition + 1) * size - position);
                partitions[partition as usize]
                    .push(Split { file: file.clone(), bytes: start..end });
                start = end;
            }
        }
        position += len + open_cost;
    }
    partitions.retain(|splits| all_split || !splits.is_empty());
    partitions
}
