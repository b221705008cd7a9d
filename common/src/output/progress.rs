//! A progress bar on standard error, shown only on a terminal and gone when dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

pub fn bar(task: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} [{bar:30}] {percent}% {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ");
    let bar = ProgressBar::new(length)
        .with_style(style)
        .with_message(task.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        // Rare enough not to disturb a CPU device that is being timed.
        bar.enable_steady_tick(Duration::from_millis(500));
    }
    bar
}
