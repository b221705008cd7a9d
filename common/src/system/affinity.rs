//! Keeping threads on chosen CPUs, where the system allows.

use crate::system::topology;

/// Thread 0 is the caller. Returns whether the system agreed.
#[cfg(target_os = "linux")]
pub fn confine(thread: i32, cpus: &[usize]) -> bool {
    const WORD: usize = libc::c_ulong::BITS as usize;
    // The C library's own set ends at CPU 1023.
    let mut mask: Vec<libc::c_ulong> = vec![0; cpus.iter().max().map_or(1, |most| most / WORD + 1)];
    cpus.iter().for_each(|cpu| mask[cpu / WORD] |= 1 << (cpu % WORD));
    // SAFETY: the call only reads the mask, whose length it is given.
    unsafe { libc::syscall(libc::SYS_sched_setaffinity, thread, size_of_val(&mask[..]), mask.as_ptr()) == 0 }
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_thread: i32, _cpus: &[usize]) -> bool {
    false
}

/// The system's number for the calling thread.
pub fn this_thread() -> Option<i32> {
    std::fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok()
}

/// Does `work` with this thread held on the last CPU that it may use.
pub fn on_one_cpu<T>(work: impl FnOnce() -> T) -> T {
    let allowed = topology::allowed_cpus();
    // Threads inherit the limit, so the host's pool must exist first.
    rayon::current_num_threads();
    confine(0, &allowed[allowed.len().saturating_sub(1)..]);
    let outcome = work();
    confine(0, &allowed);
    outcome
}
