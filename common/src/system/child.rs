//! Child processes.

use std::process::Command;

/// Even after `kill -9` of this process, no orphan goes on beside the next run. The child also ends with the thread that
/// starts it.
#[cfg(target_os = "linux")]
pub fn tie_to_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub fn tie_to_parent(_: &mut Command) {}

#[cfg(unix)]
pub fn ask_to_end(id: u32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(id as i32, libc::SIGTERM) };
}

/// A console sends its Ctrl-C to the child too.
#[cfg(not(unix))]
pub fn ask_to_end(_: u32) {}
