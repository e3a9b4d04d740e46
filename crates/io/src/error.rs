use std::io;
use std::path::{Path, PathBuf};

/// What can go wrong with a file. It is the `source` of the action's error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum FileError {
    /// The system refused to read or write.
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    /// A path or pattern names no file.
    #[error("no file matches {0}")]
    NoMatch(PathBuf),
    /// A file is not what it was when its splits were planned.
    #[error("{0} has changed since the RDD was made; read it again once it is complete")]
    Changed(PathBuf),
    /// A file's content cannot be read.
    #[error("{path}, byte {offset}: {reason}")]
    Malformed { path: PathBuf, offset: u64, reason: String },
    /// The destination holds something already.
    #[error("{0} already exists; remove it, or choose another destination")]
    Exists(PathBuf),
}

impl FileError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
