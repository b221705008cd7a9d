//! Answering Ctrl-C, SIGTERM and SIGHUP.

use anyhow::{Context, Result};

/// Calls `handler` on a thread of its own. Call it before any other thread starts.
pub fn on_interruption(handler: impl FnMut() + Send + 'static) -> Result<()> {
    honour_nohup();
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")
}

/// Blocks hang-ups if they are ignored. Ignoring is not enough, since PoCL's compiler installs a handler too.
#[cfg(unix)]
fn honour_nohup() {
    // SAFETY: zeros are valid for both structures, and the calls only read and fill them.
    unsafe {
        let (mut inherited, mut hang_up): (libc::sigaction, libc::sigset_t) = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut inherited);
        if inherited.sa_sigaction == libc::SIG_IGN {
            libc::sigemptyset(&mut hang_up);
            libc::sigaddset(&mut hang_up, libc::SIGHUP);
            libc::pthread_sigmask(libc::SIG_BLOCK, &hang_up, std::ptr::null_mut());
        }
    }
}

#[cfg(not(unix))]
fn honour_nohup() {}
