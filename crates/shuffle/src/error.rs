use std::io;
use std::path::PathBuf;

/// Whatever a stream of rows fails with. It may come from the caller's own code.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a storage operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong while rows are encoded, stored or read back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Stored blocks are missing or damaged. Writing the named map outputs again mends it.
    #[error("stored rows were lost: {cause}")]
    Lost {
        /// The [`StoreSpec::shuffle`](crate::StoreSpec::shuffle) of the store.
        shuffle: Option<u64>,
        /// The map outputs that cannot be read.
        maps: Vec<usize>,
        /// What was found.
        cause: String,
    },
    /// Writing to, or mapping from, a scratch folder failed.
    #[error(
        "cannot use the scratch folder {folder}: {source}; free some space there, or set RDD_SPILL_DIR to another folder"
    )]
    Scratch {
        /// The folder.
        folder: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// Spill files would take more than they are allowed.
    #[error(
        "the spill files in {folder} have reached their limit of {limit} bytes; raise RDD_SPILL_LIMIT, or drop RDDs that are no longer needed"
    )]
    SpillLimit {
        /// The folder that was being written to.
        folder: PathBuf,
        /// The limit, for all folders together.
        limit: u64,
    },
    /// The codec cannot carry a row type.
    #[error("cannot encode and decode rows of type `{row_type}`: {cause}")]
    Codec {
        /// The type's name.
        row_type: &'static str,
        /// What went wrong, and the remedy if there is one.
        cause: String,
    },
    /// One row does not fit in the whole budget.
    #[error(
        "one row takes {bytes} bytes, more than the limit of {limit}; split it, or raise RDD_MEMORY (rows stay under 4 GiB)"
    )]
    RowTooLarge {
        /// The size of the row.
        bytes: usize,
        /// The most that a row may take.
        limit: usize,
    },
    /// The values of one key, needed as a `Vec`, do not fit beside the other tasks' shares.
    #[error(
        "the values of one key take more than the {limit} bytes that the memory budget allows a group; stream them with map_groups, or raise RDD_MEMORY"
    )]
    GroupTooLarge {
        /// The most that a group may take.
        limit: usize,
    },
    /// The budget is too small to work with.
    #[error(
        "a memory budget of {bytes} bytes is too small; the smallest that works is {}MiB",
        crate::MemoryBudget::SMALLEST >> 20
    )]
    BudgetTooSmall {
        /// The budget asked for.
        bytes: usize,
    },
    /// A partitioner returned a number that is not one of its partitions.
    #[error("the partitioner {partitioner} chose partition {partition}, but it has {partitions}")]
    PartitionOutOfRange {
        /// The partitioner's `Debug` form.
        partitioner: String,
        /// What it returned.
        partition: usize,
        /// Its count.
        partitions: usize,
    },
    /// The work was cancelled.
    #[error("cancelled")]
    Cancelled,
}
