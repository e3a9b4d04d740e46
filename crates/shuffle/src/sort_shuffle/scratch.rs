//! The folders that spill files live in, and the count of their bytes.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tempfile::TempDir;

use super::fetch::{Fetch, Fetcher};
use super::page_cache::{PageCache, Share};
use crate::{Error, Result};

const FOLDER_PREFIX: &str = "rdd-scratch-";
/// The owner holds a lock on this file, and the system frees that however the owner ends.
const LOCK_FILE: &str = "owner.lock";

/// How much disk a [`SortShuffle`](crate::SortShuffle) takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScratchUsage {
    /// The bytes in spill files now.
    pub bytes: u64,
    /// The most bytes that they ever held at once.
    pub peak_bytes: u64,
    /// The number of spill files ever written.
    pub files_written: u64,
}

pub struct Scratch {
    pub page_cache: PageCache,
    fetcher: Fetcher,
    folders: Vec<Folder>,
    limit: AtomicU64,
    bytes: AtomicU64,
    peak_bytes: AtomicU64,
    files_written: AtomicU64,
}

struct Folder {
    _lock: File,
    directory: TempDir,
}

/// A file that is counted while it exists, and removed on drop.
pub struct ScratchFile {
    scratch: Arc<Scratch>,
    path: PathBuf,
    len: u64,
    /// The share that it counts against, unless it went past the page cache.
    share: Option<Share>,
    fetched_bytes: AtomicU64,
}

impl Scratch {
    pub fn new(parents: &[&Path]) -> Result<Self> {
        let failed = |folder: &Path, source| Error::Scratch { folder: folder.to_owned(), source };
        if parents.is_empty() {
            return Err(failed(Path::new(""), io::Error::other("no folder was given")));
        }
        let create = |parent: &&Path| Folder::create(parent).map_err(|error| failed(parent, error));
        Ok(Self {
            folders: parents.iter().map(create).collect::<Result<_>>()?,
            page_cache: PageCache::default(),
            fetcher: Fetcher::default(),
            limit: AtomicU64::new(u64::MAX),
            bytes: AtomicU64::new(0),
            peak_bytes: AtomicU64::new(0),
            files_written: AtomicU64::new(0),
        })
    }

    pub fn set_limit(&self, bytes: u64) {
        self.limit.store(bytes, Relaxed);
    }

    pub fn usage(&self) -> ScratchUsage {
        ScratchUsage {
            bytes: self.bytes.load(Relaxed),
            peak_bytes: self.peak_bytes.load(Relaxed),
            files_written: self.files_written.load(Relaxed),
        }
    }

    pub fn create_file(self: &Arc<Self>) -> Result<(ScratchFile, File)> {
        let number = self.files_written.fetch_add(1, Relaxed);
        let folder = &self.folders[number as usize % self.folders.len()];
        let owner = ScratchFile {
            scratch: self.clone(),
            path: folder.directory.path().join(format!("{number}.spill")),
            len: 0,
            share: None,
            fetched_bytes: AtomicU64::new(0),
        };
        // A cleaner of temporary folders may have removed ours.
        let file = File::create_new(&owner.path)
            .or_else(|_| restore(&owner.folder()).and_then(|()| File::create_new(&owner.path)));
        let file = file.map_err(|error| owner.failed(error))?;
        Ok((owner, file))
    }
}

impl Folder {
    fn create(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        remove_abandoned(parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix(FOLDER_PREFIX).tempdir_in(parent)?;
        // The lock file takes its name only once it is locked, so a sweep never finds it free.
        let unnamed = directory.path().join("starting");
        let lock = File::create_new(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, directory.path().join(LOCK_FILE))?;
        Ok(Self { _lock: lock, directory })
    }
}

fn restore(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(folder).or_else(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Ok(()),
        _ => Err(error),
    })
}

/// Removes the folders of dead processes. Those that it cannot remove are other users' business.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        let lock = entry.path().join(LOCK_FILE);
        if is_ours && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl ScratchFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Counts bytes that are about to be written.
    pub fn grow(&mut self, added: u64) -> Result<()> {
        self.len += added;
        let total = self.scratch.bytes.fetch_add(added, Relaxed) + added;
        let limit = self.scratch.limit.load(Relaxed);
        if total > limit {
            return Err(Error::SpillLimit { folder: self.folder(), limit });
        }
        self.scratch.peak_bytes.fetch_max(total, Relaxed);
        crate::Usage::count(|usage| usage.spilled_bytes += added);
        Ok(())
    }

    /// Notes that the finished file went through the page cache.
    pub fn charge_to(&mut self, share: Share) {
        self.share.insert(share).take(self.len);
    }

    /// Notes how long it took to write the finished file past the page cache.
    pub fn note_direct_write(&self, time: Duration) {
        self.scratch.page_cache.note_direct_write(self.len, time);
    }

    /// Whether the file is read past the page cache. One that was read twice over is likely to be
    /// read again, and is left to the system from then on.
    pub fn is_direct(&self) -> bool {
        self.share.is_none() && self.fetched_bytes.load(Relaxed) < 2 * self.len
    }

    pub fn fetch(&self, place: Range<u64>) -> Fetch {
        self.fetched_bytes.fetch_add(place.end - place.start, Relaxed);
        self.scratch.fetcher.fetch(&self.path, place)
    }

    pub fn failed(&self, source: io::Error) -> Error {
        Error::Scratch { folder: self.folder(), source }
    }

    fn folder(&self) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).to_owned()
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        if let Some(share) = &self.share {
            share.give_back(self.len);
        }
        // If this fails, the file goes with its folder.
        let _ = fs::remove_file(&self.path);
        self.scratch.bytes.fetch_sub(self.len, Relaxed);
    }
}
