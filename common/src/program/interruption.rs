//! Saving what has finished on Ctrl-C or SIGTERM, and leaving at once: a running kernel cannot be stopped.

use crate::measure::report::Report;
use crate::output::console;
use crate::program::exit;
use crate::system::signal;
use crate::warn;
use anyhow::Result;
use std::sync::mpsc;
use std::time::Duration;

/// A write that takes longer is waiting on a pipe that nobody reads.
const PATIENCE: Duration = Duration::from_secs(2);

fn finishes_in_time(work: impl FnOnce() + Send + 'static) -> bool {
    let (done, wait) = mpsc::channel();
    std::thread::spawn(move || {
        work();
        done.send(())
    });
    wait.recv_timeout(PATIENCE).is_ok()
}

pub(crate) fn guard(report: &Report) -> Result<()> {
    let report = report.clone();
    signal::on_interruption(move || {
        let (saving, printing) = (report.clone(), report.clone());
        let save = move || {
            console::to_stderr(format_args!("\ninterrupted after {} results", saving.copy().results.len()));
            if let Err(error) = saving.writer().close(false) {
                warn!("{error:#}");
            }
        };
        if !finishes_in_time(save) {
            finishes_in_time(move || {
                let text = serde_json::to_string(&*printing.copy()).unwrap_or_default();
                warn!("nothing reads the --json file, so the results follow here\n{text}");
            });
        }
        // SAFETY: `_exit` has no preconditions. Exit handlers would tear the driver down under its threads.
        unsafe { libc::_exit(exit::INTERRUPTED.into()) }
    })
}
