//! Printing that survives a closed pipe.

use std::fmt::Arguments;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

static RESERVED: AtomicBool = AtomicBool::new(false);
static MUTED: AtomicBool = AtomicBool::new(false);
static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints a line on standard output, unless JSON has reserved it.
#[macro_export]
macro_rules! say {
    ($($line:tt)*) => { $crate::output::console::say(format_args!($($line)*)) };
}

/// Prints a warning on standard error.
#[macro_export]
macro_rules! warn {
    ($($line:tt)*) => {
        $crate::output::console::to_stderr(format_args!("warning: {}", format_args!($($line)*)))
    };
}

/// Sends all later `say!` lines to standard error.
pub fn reserve_stdout() {
    RESERVED.store(true, Ordering::Relaxed);
}

/// Drops the `say!` lines of some work.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    MUTED.store(true, Ordering::Relaxed);
    let outcome = work();
    MUTED.store(false, Ordering::Relaxed);
    outcome
}

pub fn say(line: Arguments) {
    if MUTED.load(Ordering::Relaxed) {
        return;
    }
    if RESERVED.load(Ordering::Relaxed) { to_stderr(line) } else { to_stdout(line) }
}

pub fn to_stdout(line: Arguments) {
    // A reader that has left wants no more, but files that were asked for must still be finished.
    if let Err(error) = writeln!(io::stdout().lock(), "{line}")
        && error.kind() != ErrorKind::BrokenPipe
    {
        FAILURE.get_or_init(|| error);
    }
}

pub fn to_stderr(line: Arguments) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr().lock(), "{line}");
}

/// Fails if standard output lost a line.
pub fn check_written() -> anyhow::Result<()> {
    match FAILURE.get() {
        Some(error) => anyhow::bail!("cannot write standard output: {error}; redirect it elsewhere"),
        None => Ok(()),
    }
}

/// Prints the completion script of a command for a shell.
pub fn print_completions(shell: clap_complete::Shell, mut command: clap::Command) {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    to_stdout(format_args!("{}", String::from_utf8_lossy(&script)));
}
