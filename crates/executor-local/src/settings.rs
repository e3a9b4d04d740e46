//! How settings are written, and their defaults.

use std::env;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use rdd_api::{Codec, Result, Setting};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// A setting that must be at least 1.
pub fn count(given: Option<usize>, names: [&'static str; 2]) -> Result<Setting<usize>> {
    let setting =
        Setting::read(given, names, |text| text.parse().map_err(|_| "a whole number".into()))?;
    if setting.value == Some(0) { Err(setting.bad("it must be at least 1")) } else { Ok(setting) }
}

pub fn parse_size<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let size = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.ok_or_else(|| "a size such as 256MiB".into())
}

pub fn parse_on_disk(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "disk" => Ok(true),
        "auto" => Ok(false),
        _ => Err("`auto` or `disk`".into()),
    }
}

pub fn parse_codec(text: &str) -> Result<Codec, String> {
    match text.to_ascii_lowercase().as_str() {
        "compact" => Ok(Codec::Compact),
        "self-describing" => Ok(Codec::SelfDescribing),
        _ => Err("`compact` or `self-describing`".into()),
    }
}

/// Folders between commas, as in Spark, or between the separators of `PATH`.
pub fn parse_folders(text: &str) -> Result<Vec<PathBuf>, String> {
    let folders = text.split(',').flat_map(|list| env::split_paths(list.trim()));
    Ok(folders.filter(|folder| !folder.as_os_str().is_empty()).collect())
}

/// `/tmp` is memory on many Linux systems, and spilling there would save none.
pub fn default_spill_folders() -> Vec<PathBuf> {
    let on_disk = Path::new("/var/tmp");
    let prefers_disk =
        cfg!(target_os = "linux") && env::var_os("TMPDIR").is_none() && on_disk.is_dir();
    prefers_disk.then(|| on_disk.into()).into_iter().chain([env::temp_dir()]).collect()
}

/// Half of what this process may use, if the system tells.
pub fn default_memory() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    let limits =
        [own_group, system.cgroup_limits()].into_iter().flatten().map(|group| group.total_memory);
    let usable = limits
        .chain([system.total_memory(), isize::MAX as u64])
        .min()
        .filter(|&bytes| bytes > 0)?;
    Some(usable as usize / 2)
}
