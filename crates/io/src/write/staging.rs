//! Output is written beside its destination, and takes the destination's name only when whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rdd_api::BoxError;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{FileError, SUCCESS};

const PREFIX: &str = ".rdd-unfinished-";
/// In the staging folder: a file that the writing process keeps locked.
const LOCK: &str = "lock";
/// In the staging folder: where tasks write.
const ATTEMPTS: &str = "attempts";
/// In the staging folder: what is to become the destination.
const NEW: &str = "new";
/// In the staging folder: the output that is being replaced.
const OLD: &str = "old";

/// What the destination is to be.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Folder,
    File,
}

/// A file that a task has completed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub partition: usize,
    /// Its `name=value` folders, if any.
    pub folder: String,
    /// Where it lies now.
    pub path: PathBuf,
    /// What was left out at its top, because a joined file is to have it once.
    pub header: Vec<u8>,
}

/// Dropping this removes what was written and not committed.
pub struct Staging {
    _lock: File,
    folder: TempDir,
    destination: PathBuf,
    kind: Kind,
    overwrite: bool,
}

impl Staging {
    pub fn new(destination: &Path, kind: Kind, overwrite: bool) -> Result<Self, FileError> {
        check_free(destination, kind, overwrite)?;
        let create = || {
            // A link, or a name such as `.`, stands for what it leads to.
            let destination =
                destination.canonicalize().or_else(|_| std::path::absolute(destination))?;
            let parent = destination.parent().unwrap_or(&destination);
            fs::create_dir_all(parent)?;
            remove_abandoned(parent);
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            #[cfg(unix)]
            if let Ok(existing) = destination.metadata() {
                use std::os::unix::fs::PermissionsExt;
                // Whoever may not read the destination may not enter here.
                let mode = existing.permissions().mode();
                let mode = 0o700 | mode | (mode & 0o044) >> 2;
                let _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(mode));
            }
            // It gets its name once locked. Where files cannot be locked, nothing is ever removed.
            let unnamed = folder.path().join("unlocked");
            let lock = File::create_new(&unnamed)?;
            if lock.try_lock().is_ok() {
                fs::rename(unnamed, folder.path().join(LOCK))?;
            }
            fs::create_dir(folder.path().join(ATTEMPTS))?;
            Ok(Self { _lock: lock, folder, destination, kind, overwrite })
        };
        create().map_err(FileError::io(destination))
    }

    pub fn attempts(&self) -> PathBuf {
        self.folder.path().join(ATTEMPTS)
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn commit_folder(self, parts: &[Part], extension: &str) -> Result<(), FileError> {
        // Enough that the names sort as the numbers do.
        let digits = parts.last().map_or(0, |part| part.partition).to_string().len().max(5);
        self.commit(|new| {
            fs::create_dir(new)?;
            for Part { partition, folder, path, .. } in parts {
                let name = new.join(format!("{folder}part-{partition:0digits$}{extension}"));
                fs::create_dir_all(new.join(folder))
                    .map_err(|error| format!("{folder}: {error}"))?;
                if name.exists() {
                    return Err(format!("the file system takes {folder} for another folder").into());
                }
                fs::rename(path, name)?;
            }
            Ok(File::create(new.join(SUCCESS)).map(drop)?)
        })
    }

    pub fn commit_file(
        self,
        fill: impl FnOnce(File) -> Result<(), BoxError>,
    ) -> Result<(), FileError> {
        self.commit(|new| fill(File::create_new(new)?))
    }

    fn commit(
        mut self,
        build: impl FnOnce(&Path) -> Result<(), BoxError>,
    ) -> Result<(), FileError> {
        let (new, old) = (self.folder.path().join(NEW), self.folder.path().join(OLD));
        build(&new).map_err(|error| FileError::unwritable(&self.destination, error))?;
        // Something may have appeared there while the job ran.
        check_free(&self.destination, self.kind, self.overwrite)?;
        let failed = FileError::io(&self.destination);
        if let Ok(existing) = self.destination.metadata()
            && new.metadata().map_err(&failed)?.permissions() != existing.permissions()
        {
            fs::set_permissions(&new, existing.permissions()).map_err(&failed)?;
        }
        if !self.destination.is_dir() {
            return fs::rename(new, &self.destination).map_err(failed);
        }
        // No system renames over a folder with content, and only some over an empty one.
        fs::rename(&self.destination, &old).map_err(&failed)?;
        fs::rename(new, &self.destination).map_err(|error| {
            self.folder.disable_cleanup(fs::rename(old, &self.destination).is_err());
            failed(error)
        })
    }
}

impl Drop for Staging {
    /// An attempt that lost to another may still run on a worker. Without its folder it can add no
    /// file while the rest is removed.
    fn drop(&mut self) {
        let _ = fs::rename(self.attempts(), self.folder.path().join("discarded"));
    }
}

fn check_free(destination: &Path, kind: Kind, overwrite: bool) -> Result<(), FileError> {
    let is_empty_folder = fs::read_dir(destination).is_ok_and(|mut all| all.next().is_none());
    if destination.symlink_metadata().is_err() || (kind == Kind::Folder && is_empty_folder) {
        return Ok(());
    }
    let reason = match kind {
        _ if !overwrite => return Err(FileError::Exists(destination.into())),
        Kind::File if !destination.is_file() => "`overwrite` replaces only a file with a file",
        Kind::Folder if !destination.join(SUCCESS).exists() => {
            "`overwrite` replaces only a folder that holds _SUCCESS, so that other files are safe"
        }
        _ => return Ok(()),
    };
    Err(FileError::unwritable(destination, reason))
}

/// Removes the staging folders of processes that were killed. Failing to is no reason to stop.
fn remove_abandoned(parent: &Path) {
    let remove = |folder: PathBuf| -> io::Result<()> {
        File::options().write(true).open(folder.join(LOCK))?.try_lock()?;
        // Killed between its two renames, it holds the only copy of the old output.
        let holds_both = folder.join(OLD).exists() && folder.join(NEW).exists();
        if holds_both { Ok(()) } else { fs::remove_dir_all(folder) }
    };
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            let _ = remove(entry.path());
        }
    }
}
