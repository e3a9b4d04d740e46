//! From what the user typed to a list of files.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::FileError;

/// A file, a folder or a glob, or a list of those.
///
/// A folder stands for all files in it and below it, by name. There, and for wildcards, names that
/// start with `_` or `.` are skipped.
pub trait Paths {
    /// Each path or pattern.
    fn to_paths(&self) -> Vec<PathBuf>;

    /// The files that a source would read, in its order.
    fn files(&self) -> Result<Vec<PathBuf>, FileError> {
        Ok(list(&self.to_paths())?.into_iter().map(|file| file.path).collect())
    }
}

macro_rules! one_path {
    ($($type:ty),*) => {$(
        impl Paths for $type {
            fn to_paths(&self) -> Vec<PathBuf> {
                vec![self.into()]
            }
        }
    )*};
}

one_path!(str, String, Path, PathBuf);

impl<P: Paths + ?Sized> Paths for &P {
    fn to_paths(&self) -> Vec<PathBuf> {
        P::to_paths(self)
    }
}

impl<P: Paths> Paths for [P] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self.iter().flat_map(P::to_paths).collect()
    }
}

impl<P: Paths, const N: usize> Paths for [P; N] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self[..].to_paths()
    }
}

impl<P: Paths> Paths for Vec<P> {
    fn to_paths(&self) -> Vec<PathBuf> {
        self[..].to_paths()
    }
}

/// A file as it was when it was listed.
#[derive(Clone, Serialize, Deserialize)]
pub struct InputFile {
    /// As the user spelt it.
    pub path: PathBuf,
    /// The same for a worker, whatever its working folder.
    absolute: PathBuf,
    pub len: u64,
    modified: Option<SystemTime>,
}

impl InputFile {
    pub fn open(&self) -> Result<File, FileError> {
        let file = File::open(&self.absolute).map_err(FileError::in_task(&self.absolute))?;
        self.compare(file.metadata()).map(|()| file)
    }

    pub fn check_unchanged(&self) -> Result<(), FileError> {
        self.compare(fs::metadata(&self.absolute))
    }

    fn compare(&self, now: io::Result<Metadata>) -> Result<(), FileError> {
        let now = now.map_err(FileError::in_task(&self.absolute))?;
        if (now.len(), now.modified().ok()) == (self.len, self.modified) {
            return Ok(());
        }
        Err(FileError::Changed(self.path.clone()))
    }
}

pub fn list(paths: &[PathBuf]) -> Result<Vec<InputFile>, FileError> {
    if paths.is_empty() {
        return Err(FileError::NoMatch("an empty list of paths".into()));
    }
    let mut files = Vec::new();
    for path in paths {
        // A name that exists is taken as it is, whatever characters it has.
        let matches =
            if path.symlink_metadata().is_ok() { vec![path.clone()] } else { expand(path)? };
        if matches.is_empty() {
            return Err(FileError::NoMatch(path.clone()));
        }
        matches.iter().try_for_each(|path| add(path, &mut files))?;
    }
    Ok(files)
}

fn expand(pattern: &Path) -> Result<Vec<PathBuf>, FileError> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|error| {
        FileError::io(pattern)(io::Error::new(io::ErrorKind::InvalidInput, error))
    })?;
    let unreadable =
        |error: glob::GlobError| FileError::Io { path: error.path().into(), source: error.into() };
    let matches: Vec<PathBuf> = matches.collect::<Result<_, _>>().map_err(unreadable)?;
    // A hidden name counts only where the pattern spells it out.
    let hidden = |path: &Path| {
        let is_hidden =
            |part: &Component| matches!(part, Component::Normal(name) if is_hidden(name));
        path.components().filter(is_hidden).count()
    };
    Ok(matches.into_iter().filter(|path| hidden(path) <= hidden(pattern)).collect())
}

fn add(path: &Path, files: &mut Vec<InputFile>) -> Result<(), FileError> {
    let failed = FileError::io(path);
    let metadata: Metadata = fs::metadata(path).map_err(&failed)?;
    if metadata.is_dir() {
        let entries =
            fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(&failed)?;
        entries.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        return entries
            .iter()
            .filter(|entry| !entry.file_name().is_some_and(is_hidden))
            .try_for_each(|entry| add(entry, files));
    }
    if !metadata.is_file() {
        return Err(failed(io::Error::other("only regular files can be split and read again")));
    }
    files.push(InputFile {
        path: path.into(),
        absolute: std::path::absolute(path).map_err(&failed)?,
        len: metadata.len(),
        modified: metadata.modified().ok(),
    });
    Ok(())
}

/// Spark's rule, under which `_name=value` is a folder of data.
fn is_hidden(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") || (name.starts_with(b"_") && !name.contains(&b'='))
}
