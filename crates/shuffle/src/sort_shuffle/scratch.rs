//! The folders that spill files live in, and the count of their bytes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tempfile::TempDir;

use super::page_cache::{self, PageCache};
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
    number: u64,
    path: PathBuf,
    len: u64,
    read_while_cold: AtomicU64,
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
        let owner = ScratchFile {
            scratch: self.clone(),
            number,
            path: self.path_of(number),
            len: 0,
            read_while_cold: AtomicU64::new(0),
        };
        // A cleaner of temporary folders may have removed ours.
        let file = File::create_new(&owner.path)
            .or_else(|_| restore(&owner.folder()).and_then(|()| File::create_new(&owner.path)));
        let file = file.map_err(|error| owner.failed(error))?;
        Ok((owner, file))
    }

    fn path_of(&self, number: u64) -> PathBuf {
        let folder = &self.folders[number as usize % self.folders.len()];
        folder.directory.path().join(format!("{number}.spill"))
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

    /// An ordinary write: under a writable map, a full disk would kill the process.
    pub fn append(&mut self, mut file: &File, bytes: &[u8]) -> Result<()> {
        let added = bytes.len() as u64;
        self.len += added;
        let total = self.scratch.bytes.fetch_add(added, Relaxed) + added;
        let limit = self.scratch.limit.load(Relaxed);
        if total > limit {
            return Err(Error::SpillLimit { folder: self.folder(), limit });
        }
        self.scratch.peak_bytes.fetch_max(total, Relaxed);
        crate::Usage::count(|usage| usage.spilled_bytes += added);
        file.write_all(bytes).map_err(|error| self.failed(error))
    }

    /// Counts what is written so far against the page cache's share, for which older files may go cold.
    pub fn keep_warm(&self) {
        for (number, bytes) in self.scratch.page_cache.admit(self.number, self.len) {
            page_cache::give_up(&self.scratch.path_of(number), 0..bytes);
        }
    }

    /// A cold file that was read twice over is likely to be read again, and is left to the system.
    pub fn is_cold(&self) -> bool {
        self.scratch.page_cache.is_cold(self.number)
            && self.read_while_cold.load(Relaxed) < 2 * self.len
    }

    pub fn count_read(&self, bytes: u64) {
        if self.is_cold() {
            self.read_while_cold.fetch_add(bytes, Relaxed);
        }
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
        self.scratch.page_cache.forget(self.number);
        // If this fails, the file goes with its folder.
        let _ = fs::remove_file(&self.path);
        self.scratch.bytes.fetch_sub(self.len, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_cold_from_when_newer_ones_fill_the_share_until_it_was_read_twice() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Arc::new(Scratch::new(&[folder.path()]).unwrap());
        scratch.page_cache.set_share(250);
        let write = || {
            let (mut file, handle) = scratch.create_file().unwrap();
            file.append(&handle, &[0; 100]).unwrap();
            file.keep_warm();
            file
        };
        let oldest = write();
        (0..5).for_each(|_| drop(write()));
        oldest.count_read(1000);
        assert!(!oldest.is_cold());
        let newer = [write(), write()];
        oldest.count_read(199);
        assert!(oldest.is_cold() && !newer[0].is_cold());
        oldest.count_read(1);
        assert!(!oldest.is_cold());
    }
}
