use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rdd_api::{Accumulator, Context};
use serde::{Deserialize, Serialize};

use crate::{FileError, Position};

/// A record that was skipped or mended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BadRecord {
    /// Its file.
    pub path: PathBuf,
    /// Where it is in the file.
    pub position: Position,
    /// What is wrong with it.
    pub reason: String,
}

/// Leave to skip some records that cannot be read, and the list of those. Clones share the list.
///
/// ```
/// # use rdd_io::{BadRecords, Position, ReadFiles};
/// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("numbers.jsonl");
/// std::fs::write(&path, "1\noops\n3\n")?;
/// let bad = BadRecords::skip_up_to(&ctx, 10);
/// assert_eq!(ctx.read(&path).bad_records(&bad).json_lines::<u8>().collect()?, [1, 3]);
/// assert_eq!(bad.records()?[0].position, Position::Byte(2));
/// # Ok::<(), rdd_api::BoxError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BadRecords {
    limit: usize,
    pub(super) replaces: bool,
    reported: Accumulator<BTreeSet<BadRecord>>,
    /// What the tasks of this process have met, since a task cannot read an accumulator.
    #[serde(skip)]
    seen: Arc<Mutex<BTreeSet<BadRecord>>>,
}

impl BadRecords {
    /// Skips up to `limit` records, in all files together. One more fails the job. A record counts
    /// once, however often it is read.
    pub fn skip_up_to(context: &Context, limit: usize) -> Self {
        let reported = context.accumulator_with(BTreeSet::new(), |all, more| all.extend(more));
        Self { limit, replaces: false, reported, seen: Arc::default() }
    }

    /// Keeps a record whose text is invalid, with U+FFFD for the bad bytes. It still counts.
    #[must_use]
    pub fn replacing_invalid_text(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// The records that finished tasks have met, by file and position.
    ///
    /// Tasks in separate processes cannot see each other's count, so together they may pass the
    /// limit. Then this is an error.
    pub fn records(&self) -> Result<Vec<BadRecord>, FileError> {
        let records = Vec::from_iter(self.reported.value());
        match records.get(self.limit).cloned() {
            None => Ok(records),
            Some(BadRecord { path, position, reason }) => {
                Err(FileError::Malformed { path, position, reason: self.over_limit(&reason) })
            }
        }
    }

    pub(super) fn note(&self, record: BadRecord) -> Result<(), String> {
        let mut seen = self.seen.lock();
        if seen.len() >= self.limit && !seen.contains(&record) {
            return Err(self.over_limit(&record.reason));
        }
        seen.insert(record.clone());
        self.reported.add(BTreeSet::from([record]));
        Ok(())
    }

    fn over_limit(&self, reason: &str) -> String {
        format!("{reason} (there are more bad records than the {} allowed)", self.limit)
    }
}
