//! Answering Ctrl-C, SIGTERM and SIGHUP.

use anyhow::{Context, Result};

/// Calls `handler` on a thread of its own. A hang-up stays ignored where `nohup` has asked for that.
pub fn on_interruption(handler: impl FnMut() + Send + 'static) -> Result<()> {
    let under_nohup = ignore_hang_ups();
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")?;
    if under_nohup {
        ignore_hang_ups();
    }
    Ok(())
}

/// Returns whether they were ignored already.
#[cfg(unix)]
fn ignore_hang_ups() -> bool {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}

#[cfg(not(unix))]
fn ignore_hang_ups() -> bool {
    false
}
