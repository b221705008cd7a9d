//! Keeping a thread on chosen CPUs, where the system allows.

use crate::host;

#[cfg(target_os = "linux")]
fn confine(cpus: &[usize]) {
    // SAFETY: zeros are an empty set, each index is below the set's size, and the call only reads it.
    // A refusal leaves the thread where it was allowed before.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cpus.iter()
            .filter(|&&cpu| cpu < libc::CPU_SETSIZE as usize)
            .for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}

#[cfg(not(target_os = "linux"))]
fn confine(_cpus: &[usize]) {}

/// Does `work` with this thread held on the last CPU that it may use.
pub fn on_one_cpu<T>(work: impl FnOnce() -> T) -> T {
    let allowed = host::allowed_cpus();
    // Threads inherit the limit, so the host's pool must exist first.
    rayon::current_num_threads();
    confine(&allowed[allowed.len().saturating_sub(1)..]);
    let outcome = work();
    confine(&allowed);
    outcome
}
