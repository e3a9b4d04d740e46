//! The shuffle crate with no RDD: its backend, its operators and its codecs.

mod backend;
mod cache;
mod codecs;
mod many_files;
mod operators;
mod pages;

use std::path::PathBuf;
use std::sync::Arc;

use rdd_shuffle::{MemoryBudget, SortShuffle, Workspace};
use tempfile::TempDir;

/// Checks, when it is dropped, that no memory or file is still held.
struct Bench {
    backend: SortShuffle,
    workspace: Workspace,
    folder: TempDir,
}

impl Bench {
    fn new(memory: usize) -> Self {
        Self::with(memory, |backend| backend)
    }

    fn with(memory: usize, set_up: impl FnOnce(SortShuffle) -> SortShuffle) -> Self {
        let (folder, budget) =
            (tempfile::tempdir().unwrap(), MemoryBudget::new(memory, 1).unwrap());
        let backend = set_up(SortShuffle::new(budget.clone(), &[folder.path()]).unwrap());
        Self { workspace: Workspace::new(Arc::new(backend.clone()), budget), backend, folder }
    }

    fn scratch_folder(&self) -> PathBuf {
        self.folder.path().read_dir().unwrap().next().unwrap().unwrap().path()
    }

    fn spill_files(&self) -> Vec<PathBuf> {
        let all = self.scratch_folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
        all.filter(|path| path.extension().is_some_and(|extension| extension == "spill")).collect()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(
                (self.workspace.budget().reserved(), self.backend.scratch_usage().bytes),
                (0, 0)
            );
            assert_eq!(self.spill_files().len(), 0);
        }
    }
}
