//! Keeping threads on chosen CPUs, where the system allows.

use crate::system::os::{allowed_cpus, confine};

/// Does `work` with this thread held on the last CPU that it may use.
pub fn on_one_cpu<T>(work: impl FnOnce() -> T) -> T {
    let allowed = allowed_cpus();
    // Threads inherit the limit, so the host's pool must exist first.
    rayon::current_num_threads();
    confine(0, &allowed[allowed.len().saturating_sub(1)..]);
    let outcome = work();
    confine(0, &allowed);
    outcome
}
