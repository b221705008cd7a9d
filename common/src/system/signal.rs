//! Answering Ctrl-C, SIGTERM and SIGHUP.

use anyhow::{Context, Result};

/// Calls `handler` on a thread of its own. Call it before any other thread starts.
pub fn on_interruption(handler: impl FnMut() + Send + 'static) -> Result<()> {
    block_ignored_signals();
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")
}

/// Hang-ups are ignored under nohup, and closed pipes always. That is not enough, since PoCL's compiler installs
/// handlers of its own.
#[cfg(unix)]
fn block_ignored_signals() {
    // SAFETY: zeros are valid for both structures, and the calls only read and fill them.
    unsafe {
        let (mut inherited, mut ignored): (libc::sigaction, libc::sigset_t) = std::mem::zeroed();
        libc::sigemptyset(&mut ignored);
        for signal in [libc::SIGHUP, libc::SIGPIPE] {
            libc::sigaction(signal, std::ptr::null(), &mut inherited);
            if inherited.sa_sigaction == libc::SIG_IGN {
                libc::sigaddset(&mut ignored, signal);
            }
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &ignored, std::ptr::null_mut());
    }
}

#[cfg(not(unix))]
fn block_ignored_signals() {}
