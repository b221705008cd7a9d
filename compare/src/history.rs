//! `clmark history`: what changed over many sweeps, and when.

use crate::args::{matches_nothing, percent, row_filter};
use crate::input::anonymous::Aliases;
use crate::input::nights;
use crate::judge::history::History;
use crate::judge::{decision, nightly_gate};
use crate::outputs::{self, Exports};
use crate::report;
use crate::report::formats::{self, Report};
use crate::report::screen::Detail;
use anyhow::{Result, ensure};
use common::base::error::BadInput;
use common::base::text::printable;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use regex_lite::Regex;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Exit status: 0 done, 1 --fail-slower found a slowdown, a failure or a loss at the last night, 2 bad arguments or files,
3 an output failed, 4 --fail-slower has too few nights to decide.

Examples:
  clmark sweep --out nightly && clmark history nightly --fail-slower 5     a nightly job
  clmark history nightly --fail-slower 5 --since 2026-03-08                accept what came before
  clmark history archive/* --html history.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Folders of dated sweeps or result files, at any depth and in any order
    #[arg(value_name = "DIR", required = true)]
    inputs: Vec<PathBuf>,
    /// Exit 1 if a row is still slower by more than this at the last night, failed on it, or is missing from it
    #[arg(long, value_name = "PCT", value_parser = percent)]
    fail_slower: Option<f64>,
    /// With --fail-slower: accept the slowdowns and losses that began before this day or time, in UTC
    #[arg(long, value_name = "DATE", value_parser = date)]
    since: Option<Timestamp>,
    /// The smallest change of time to report, in percent
    #[arg(long, value_name = "PCT", default_value = "2", value_parser = percent)]
    least_effect: f64,
    /// Use only the rows whose benchmark, name, variant and parameters match this regular expression, such as 'tuned.*size=4096'
    #[arg(long, value_name = "REGEX", value_parser = row_filter)]
    filter: Option<Regex>,
    /// Leave host names, user names, paths and serial numbers out of the report and the exports
    #[arg(long)]
    anonymous: bool,
    /// Write the changes as JSON; this and the next four go to standard output if given no file
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Write the findings as Markdown that fits a ticket
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
    /// Write a self-contained page that plots the series that moved
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    html: Option<PathBuf>,
    /// Write a CSV line for each row on each night
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    csv: Option<PathBuf>,
    /// Write the last night's rows, and what the gate made of them, as JUnit XML for Jenkins or GitLab
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    junit: Option<PathBuf>,
}

fn date(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?);
    text.parse().or_else(|_| in_utc()).map_err(|_| "write it as 2026-03-07 or '2026-03-07 14:30'")
}

fn histories(args: &Args, exports: &Exports<[History]>) -> Result<Vec<History>> {
    outputs::check("clmark history", &args.inputs, exports)?;
    let mut timelines = nights::timelines(&args.inputs, args.anonymous.then(Aliases::default).as_ref())?;
    if let Some(filter) = &args.filter {
        timelines.iter_mut().for_each(|timeline| timeline.keep_only(filter));
        timelines.retain(|timeline| !timeline.series.is_empty());
        ensure!(!timelines.is_empty(), matches_nothing(filter));
    }
    // A gate must see all that it is to fail.
    let least_effect =
        args.fail_slower.map_or(args.least_effect, |limit| limit.min(args.least_effect)) / 100.0;
    let machines = timelines.len();
    Ok(timelines.into_iter().map(|timeline| History::new(timeline, machines, least_effect)).collect())
}

/// Does what the arguments ask, and gives the exit status.
pub fn run(args: &Args) -> Result<u8> {
    let exports = outputs::exports(
        &formats::OF_HISTORY,
        [&args.json, &args.markdown, &args.html, &args.csv, &args.junit],
    );
    let histories = histories(args, &exports).map_err(|error| BadInput(printable(&format!("{error:#}"))))?;
    let gate =
        args.fail_slower.map(|limit| nightly_gate::decide(&histories, 1.0 + limit / 100.0, args.since));
    let detail = if exports.is_empty() { Detail::Summary } else { Detail::Brief };
    let report = Report { subject: &histories[..], decisions: gate.as_slice(), detail };
    outputs::write(&report, &exports, formats::history_for_terminal)?;
    gate.iter().for_each(report::decision::print);
    Ok(decision::exit_status(gate.as_slice()))
}
