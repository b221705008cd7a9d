//! The command line.

use crate::judge::analysis::Analysis;
use crate::model::price::Price;
use crate::outputs::{self, Exports};
use crate::report::formats;
use crate::report::screen::Detail;
use crate::statistics::limit::Limit;
use clap::Parser;
use regex_lite::{Regex, RegexBuilder};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Exit status: 0 done, 1 a gate found a regression or a bad node, 2 bad arguments or files, 3 an output failed,
4 a gate could not decide.

Examples:
  compare results                              a summary of one machine, or of each in the folder
  compare before after --fail-slower 10        a gate for a driver change
  compare laptop server --html report.html
  compare a b --price a=1299 --price b=1899    the rates for that money
  compare rack --fail-outliers                 the bad nodes of a delivery
  compare before after --markdown              to standard output";

/// Summarises clmark results, or compares them with the first.
#[derive(Default, Parser)]
#[command(name = "compare", version, after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Result files, or folders of them, or - for standard input; the first is the base
    #[arg(value_name = "RESULTS", required_unless_present_any = ["schema", "completions"])]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub judging: Judging,
    /// Among devices of one model, exit 1 if any is slow, gives a wrong result, has new memory errors, or lacks a row or a device that others have
    #[arg(long)]
    pub fail_outliers: bool,
    /// Use only the rows whose benchmark, name, variant and parameters match this regular expression, such as 'tuned.*size=4096'
    #[arg(long, value_name = "REGEX", value_parser = row_filter)]
    pub filter: Option<Regex>,
    /// Show every figure and every row, and not only the summary
    #[arg(long, overrides_with = "brief")]
    rows: bool,
    /// Show only the summary, in Markdown too
    #[arg(long)]
    brief: bool,
    /// What one device of this label costs, as in server=1299 or 'server=1299 EUR'; give it once for each
    #[arg(long, value_name = "LABEL=AMOUNT")]
    pub(crate) price: Vec<Price>,
    /// Leave host names, user names, paths and serial numbers out of the report and the exports
    #[arg(long)]
    pub anonymous: bool,
    /// Write the comparison as JSON; this and the next seven go to standard output if given no file
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Write a CSV line for each row on each machine
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    csv: Option<PathBuf>,
    /// Write the terminal's output as Markdown
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
    /// Write a self-contained page with charts
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    html: Option<PathBuf>,
    /// Write the last argument's rounds for Google Benchmark's compare.py
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    google_benchmark: Option<PathBuf>,
    /// Write the last argument's times for github-action-benchmark (customSmallerIsBetter)
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    github_action_benchmark: Option<PathBuf>,
    /// Write metrics for node_exporter's textfile collector
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    prometheus: Option<PathBuf>,
    /// Write the rows, and what a gate made of them, as JUnit XML for Jenkins or GitLab
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    junit: Option<PathBuf>,
    /// Print the JSON Schema of result files
    #[arg(long)]
    pub schema: bool,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", ignore_case = true)]
    pub completions: Option<clap_complete::Shell>,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Judging {
    /// The smallest change of time that counts as faster or slower, in percent
    #[arg(long, value_name = "PCT", default_value = "5", value_parser = percent)]
    pub least_effect: f64,
    /// Exit 1 if a row is confidently slower by more than this, is wrong, is missing or no longer passes; and 4 if such a
    /// slowdown is likely, or a gross one could have gone unseen
    #[arg(long, value_name = "PCT", value_parser = percent)]
    pub fail_slower: Option<f64>,
    /// With --fail-slower: exit 4 unless such a slowdown is ruled out in every row
    #[arg(long, requires = "fail_slower")]
    pub strict: bool,
    /// Let a gate pass rows, machines and devices that were left out on purpose
    #[arg(long, conflicts_with = "strict")]
    pub allow_missing: bool,
}

pub(crate) fn percent(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('%').parse().ok().filter(|value| (0.0..=1e6).contains(value));
    value.ok_or_else(|| "use a percentage of 0 or more, such as 5".into())
}

pub(crate) fn row_filter(text: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(text).case_insensitive(true).build()
}

pub(crate) fn matches_nothing(filter: &Regex) -> String {
    format!(
        "--filter '{filter}' matches no row; it is matched with a row's benchmark, name, variant and parameters, with spaces between them"
    )
}

impl Args {
    /// The summary of one folder, or comparison of several, and a page.
    pub fn summary(inputs: Vec<PathBuf>, judging: Judging, page: PathBuf) -> Self {
        Self { inputs, judging, html: Some(page), ..Self::default() }
    }

    pub(crate) fn detail(&self) -> Detail {
        match (self.rows, self.brief) {
            (true, _) => Detail::Rows,
            (_, true) => Detail::Brief,
            _ => Detail::Summary,
        }
    }

    pub(crate) fn exports(&self) -> Exports<'_, Analysis> {
        let paths = [
            &self.json,
            &self.csv,
            &self.markdown,
            &self.html,
            &self.google_benchmark,
            &self.github_action_benchmark,
            &self.prometheus,
            &self.junit,
        ];
        outputs::exports(&formats::OF_COMPARISON, paths)
    }
}

impl Judging {
    pub fn limit(self) -> Option<Limit> {
        let least_effect = self.least_effect / 100.0;
        self.fail_slower.map(|percent| Limit { allowed: 1.0 + percent / 100.0, least_effect })
    }
}
