//! Output is written beside its destination, and takes the destination's name only when whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::FileError;

/// The driver's side. Dropping it removes what was written.
pub struct Staging {
    folder: TempDir,
    destination: PathBuf,
}

/// The tasks' side.
#[derive(Serialize, Deserialize)]
pub struct Parts {
    folder: PathBuf,
    /// Enough that the names sort as the numbers do.
    digits: usize,
}

impl Staging {
    pub fn new(destination: &Path) -> Result<Self, FileError> {
        let failed = FileError::io(destination);
        let is_empty_folder =
            fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
        if destination.symlink_metadata().is_ok() && !is_empty_folder {
            return Err(FileError::Exists(destination.into()));
        }
        let resolved = if is_empty_folder {
            destination.canonicalize()
        } else {
            std::path::absolute(destination)
        };
        let destination = resolved.map_err(&failed)?;
        let parent = destination.parent().unwrap_or(&destination);
        fs::create_dir_all(parent).map_err(&failed)?;
        let folder = tempfile::Builder::new()
            .prefix(".rdd-unfinished-")
            .tempdir_in(parent)
            .map_err(&failed)?;
        Ok(Self { folder, destination })
    }

    pub fn parts(&self, count: usize) -> Parts {
        Parts {
            folder: self.folder.path().into(),
            digits: count.saturating_sub(1).to_string().len().max(5),
        }
    }

    pub fn commit(mut self) -> Result<(), FileError> {
        let failed = FileError::io(&self.destination);
        File::create(self.folder.path().join("_SUCCESS")).map_err(&failed)?;
        // Only Unix renames over an empty folder. Neither call touches one that has content.
        let _ = fs::remove_dir(&self.destination);
        fs::rename(self.folder.path(), &self.destination).map_err(failed)?;
        self.folder.disable_cleanup(true);
        Ok(())
    }
}

impl Parts {
    /// Has `write` fill a file, which becomes part `number` if it succeeds.
    pub fn write<E: From<FileError>>(
        &self,
        number: usize,
        write: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<(), FileError>) -> Result<(), E>,
    ) -> Result<(), E> {
        let path = self.folder.join(format!("part-{number:0digits$}", digits = self.digits));
        let failed = FileError::io(&path);
        let mut attempt: NamedTempFile = tempfile::Builder::new()
            .make_in(&self.folder, |path| File::create_new(path))
            .map_err(&failed)?;
        write(&mut |bytes| io::Write::write_all(attempt.as_file_mut(), bytes).map_err(&failed))?;
        Ok(attempt.persist(&path).map(drop).map_err(|error| failed(error.error))?)
    }
}
