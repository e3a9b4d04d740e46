//! The settings that only this machine can tell.

use std::env;
use std::path::{Path, PathBuf};

/// Folders between commas, as in Spark, or between the separators of `PATH`.
pub fn parse_folders(text: &str) -> Result<Vec<PathBuf>, String> {
    let folders = text.split(',').flat_map(|list| env::split_paths(list.trim()));
    Ok(folders.filter(|folder| !folder.as_os_str().is_empty()).collect())
}

/// `/tmp` is memory on many Linux systems, and spilling there would save none.
pub fn default_spill_folders() -> Vec<PathBuf> {
    let on_disk = Path::new("/var/tmp");
    let is_unset = env::var_os("TMPDIR").is_none_or(|folder| folder.is_empty());
    let prefers_disk = cfg!(target_os = "linux") && is_unset && on_disk.is_dir();
    // An empty `TMPDIR` would stand for the working folder.
    let temporary = Some(env::temp_dir()).filter(|folder| !folder.as_os_str().is_empty());
    let temporary = temporary.unwrap_or("/tmp".into());
    prefers_disk.then(|| on_disk.into()).into_iter().chain([temporary]).collect()
}

/// Half of what this process may use, if the system tells.
pub fn default_memory() -> Option<usize> {
    rdd_shuffle::usable_memory().map(|bytes| bytes / 2)
}
