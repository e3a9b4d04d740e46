//! From what the user typed to a list of files.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind::NotADirectory, ErrorKind::NotFound};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{FileError, SUCCESS};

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
        let matches = if exists(path) { vec![path.clone()] } else { expand(path)? };
        let before = files.len();
        matches.iter().try_for_each(|path| add(path, &mut files))?;
        // A job that had no rows leaves a folder with nothing else.
        if files.len() == before && !matches.iter().any(|folder| exists(&folder.join(SUCCESS))) {
            return Err(FileError::NoMatch(path.clone()));
        }
    }
    Ok(files)
}

/// What `pattern` matches, except for what lies in a folder that it matches too.
fn expand(pattern: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut matches = Vec::new();
    search(PathBuf::new(), &Vec::from_iter(pattern), &mut matches)?;
    matches.sort();
    matches.dedup_by(|later, earlier| later.starts_with(earlier));
    Ok(matches)
}

/// The `glob` crate's own search would pass over names that are not UTF-8.
fn search(place: PathBuf, steps: &[&OsStr], matches: &mut Vec<PathBuf>) -> Result<(), FileError> {
    let folder = if place.as_os_str().is_empty() { Path::new(".") } else { &place };
    let [step, deeper @ ..] = steps else {
        matches.extend(exists(folder).then(|| folder.into()));
        return Ok(());
    };
    let text = step.to_string_lossy();
    if !text.contains(['*', '?', '[']) {
        return search(place.join(step), deeper, matches);
    }
    let pattern = glob::Pattern::new(&text).map_err(|error| {
        FileError::io(&place.join(step))(io::Error::new(io::ErrorKind::InvalidInput, error))
    })?;
    let names = match names_in(folder) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(()),
        names => names.map_err(FileError::io(folder))?,
    };
    let is_any_depth = text == "**";
    if is_any_depth {
        search(place.clone(), deeper, matches)?;
    }
    // A hidden name counts only where the pattern spells it out.
    (names.iter().filter(|name| !is_hidden(name) || is_hidden(step)))
        .filter(|name| pattern.matches(&name.to_string_lossy()))
        .try_for_each(|name| {
            search(place.join(name), if is_any_depth { steps } else { deeper }, matches)
        })
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

fn add(path: &Path, files: &mut Vec<InputFile>) -> Result<(), FileError> {
    let failed = FileError::io(path);
    let metadata: Metadata = fs::metadata(path).map_err(&failed)?;
    if metadata.is_dir() {
        return (names_in(path).map_err(&failed)?.iter().filter(|name| !is_hidden(name)))
            .try_for_each(|name| add(&path.join(name), files));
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
