//! A line for each run, and on a terminal a bar with the time left.

use common::base::text::printable;
use common::output::{console, progress};
use indicatif::{HumanDuration, ProgressBar};
use std::time::Duration;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        Self(progress::bar("", 100))
    }

    /// `left` may be a guess or a bound, which `qualifier` says.
    pub fn show(&self, task: &str, share_done: f64, qualifier: &str, left_s: Option<f64>) {
        self.0.set_position((100.0 * share_done) as u64);
        self.0.set_message(format!("{:.24}{}", printable(task), time_left(qualifier, left_s)));
    }

    pub fn line(&self, text: &str) {
        self.0.suspend(|| console::to_stderr(format_args!("{}", printable(text))));
    }
}

pub fn time_left(qualifier: &str, left_s: Option<f64>) -> String {
    let left =
        left_s.filter(|&left_s| left_s >= 1.0).map(|left_s| HumanDuration(Duration::from_secs_f64(left_s)));
    left.map(|left| format!(", {qualifier} {left} left")).unwrap_or_default()
}
