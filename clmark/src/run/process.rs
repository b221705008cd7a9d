//! Child processes that never outlive their purpose.

use anyhow::{Context, Result, bail};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Rare enough not to disturb a CPU device that is being timed.
pub const POLL: Duration = Duration::from_millis(50);
/// How long a child gets to save its results when it is told to end.
const GRACE: Duration = Duration::from_secs(5);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn watch_for_interruption() -> Result<()> {
    common::system::signal::on_interruption(|| INTERRUPTED.store(true, Ordering::Relaxed))
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Fails after Ctrl-C, so that every child is dropped on the way out.
pub fn heed_interruption() -> Result<()> {
    if is_interrupted() {
        bail!("interrupted");
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Signal {
    End,
    Kill,
    Freeze,
    Thaw,
}

/// A child in a process group of its own, so that a wrapper script's children end with it.
pub struct Process {
    pub child: Child,
    status: Option<ExitStatus>,
}

#[cfg(unix)]
fn isolate(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(not(unix))]
fn isolate(_: &mut Command) {}

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        heed_interruption()?;
        isolate(&mut command);
        common::system::os::tie_to_parent(&mut command);
        let child =
            command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, status: None })
    }

    #[cfg(unix)]
    pub fn signal(&mut self, signal: Signal) {
        let number = match signal {
            Signal::End => libc::SIGTERM,
            Signal::Kill => libc::SIGKILL,
            Signal::Freeze => libc::SIGSTOP,
            Signal::Thaw => libc::SIGCONT,
        };
        // SAFETY: `kill` touches no memory. The group is the child's, and was ours a moment ago at most.
        unsafe { libc::kill(-(self.child.id() as i32), number) };
    }

    /// Windows has no way to ask. But its console has sent any Ctrl-C to the child too, which is saving its results.
    #[cfg(not(unix))]
    pub fn signal(&mut self, signal: Signal) {
        if matches!((signal, is_interrupted()), (Signal::End, false) | (Signal::Kill, _)) {
            // It fails only if the child has ended.
            let _ = self.child.kill();
        }
    }

    fn poll(&mut self, limit: Duration, give_up: fn() -> bool) -> Option<ExitStatus> {
        let start = Instant::now();
        while self.status.is_none() && start.elapsed() < limit && !give_up() {
            std::thread::sleep((start.elapsed() / 20).clamp(POLL / 50, POLL));
            self.status = self.child.try_wait().ok().flatten();
            if self.status.is_some() {
                self.signal(Signal::Kill);
            }
        }
        self.status
    }

    /// `None` if it is still running after `limit`.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<ExitStatus>> {
        let status = self.poll(limit, is_interrupted);
        heed_interruption().map(|()| status)
    }

    pub fn end(&mut self) {
        for signal in [Signal::End, Signal::Kill] {
            if self.status.is_none() {
                self.signal(signal);
                self.signal(Signal::Thaw);
                self.poll(GRACE, || false);
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// What brought a process down: a signal, directly or as a wrapping shell reports it, or an exception on Windows.
pub fn crash(status: ExitStatus) -> Option<String> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Some(format!("signal {signal}"));
    }
    match status.code()? {
        code @ ..0 => Some(format!("exception {code:#X}")),
        code @ 129.. => Some(format!("signal {}", code - 128)),
        _ => None,
    }
}
