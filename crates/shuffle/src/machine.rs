use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes of memory that this process may use: the machine's, or its container's if those are
/// fewer. The system is asked once, and `None` means that it did not tell.
pub fn usable_memory() -> Option<usize> {
    static USABLE: LazyLock<Option<usize>> = LazyLock::new(ask_the_system);
    *USABLE
}

fn ask_the_system() -> Option<usize> {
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
    Some(usable as usize)
}
