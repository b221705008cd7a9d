//! Keeping threads on chosen CPUs, where the system allows.

use crate::system::host;
use std::fs;

/// Thread 0 is the caller. Returns whether the system agreed.
#[cfg(target_os = "linux")]
pub fn confine(thread: i32, cpus: &[usize]) -> bool {
    // SAFETY: zeros are an empty set, each index is below the set's size, and the call only reads it.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cpus.iter()
            .filter(|&&cpu| cpu < libc::CPU_SETSIZE as usize)
            .for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        libc::sched_setaffinity(thread, size_of_val(&set), &set) == 0
    }
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_thread: i32, _cpus: &[usize]) -> bool {
    false
}

/// The allowed CPUs, with one of each core before any core's second.
pub fn cores_first() -> Vec<usize> {
    let mut cpus = host::allowed_cpus();
    cpus.sort_by_cached_key(|cpu| {
        let siblings =
            fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
        host::cpu_list(&siblings.unwrap_or_default()).iter().position(|sibling| sibling == cpu)
    });
    cpus
}

/// Does `work` with this thread held on the last CPU that it may use.
pub fn on_one_cpu<T>(work: impl FnOnce() -> T) -> T {
    let allowed = host::allowed_cpus();
    // Threads inherit the limit, so the host's pool must exist first.
    rayon::current_num_threads();
    confine(0, &allowed[allowed.len().saturating_sub(1)..]);
    let outcome = work();
    confine(0, &allowed);
    outcome
}
