//! The command line.

use crate::analysis::Analysis;
use crate::{export, html};
use anyhow::Result;
use clap::Parser;
use regex_lite::{Regex, RegexBuilder};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Exit status: 0 done, 1 --fail-slower found a regression, 2 bad arguments or files, 3 an output failed,
4 --strict could not decide.

Examples:
  compare results                              a summary of one machine, or of each in the folder
  compare before after --fail-slower 10        a gate for a driver change
  compare laptop server --html report.html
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
    /// Use only the rows whose benchmark and case match this regular expression, such as 'triad tuned'
    #[arg(long, value_name = "REGEX", value_parser = |text: &str| RegexBuilder::new(text).case_insensitive(true).build())]
    pub filter: Option<Regex>,
    /// In the terminal and in Markdown, list only the worst of the changed rows
    #[arg(long)]
    pub brief: bool,
    /// Write the comparison as JSON; this and the next five go to standard output if given no file
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Write a CSV row for each case on each machine
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    csv: Option<PathBuf>,
    /// Write the terminal's output as Markdown
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
    /// Write a self-contained page with charts
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    html: Option<PathBuf>,
    /// Write the last machine's rounds for Google Benchmark's compare.py
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    google_benchmark: Option<PathBuf>,
    /// Write the last machine's times for github-action-benchmark (customSmallerIsBetter)
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    github_action_benchmark: Option<PathBuf>,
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
    /// Exit 1 if a row is confidently slower by more than this, or passed in the base and no longer does
    #[arg(long, value_name = "PCT", value_parser = percent)]
    pub fail_slower: Option<f64>,
    /// With --fail-slower: exit 1 on any missing row, and 4 if a slowdown is neither shown nor ruled out
    #[arg(long, requires = "fail_slower")]
    pub strict: bool,
}

/// Takes whether to be brief.
type Render = fn(&Analysis, bool) -> Result<String>;

fn percent(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('%').parse().ok().filter(|value| (0.0..=1e6).contains(value));
    value.ok_or_else(|| "use a percentage of 0 or more, such as 5".into())
}

impl Args {
    /// The brief summary of one folder, or comparison of several, and a page.
    pub fn summary(inputs: Vec<PathBuf>, judging: Judging, page: PathBuf) -> Self {
        Self { inputs, judging, brief: true, html: Some(page), ..Self::default() }
    }

    /// The outputs that were asked for, with their flags.
    pub(crate) fn exports(&self) -> impl Iterator<Item = (&'static str, &Path, Render)> {
        let all: [(_, _, Render); 6] = [
            ("--json", &self.json, |analysis, _| export::json(analysis)),
            ("--csv", &self.csv, |analysis, _| export::csv(analysis)),
            ("--markdown", &self.markdown, export::markdown),
            ("--html", &self.html, |analysis, _| html::page(analysis)),
            ("--google-benchmark", &self.google_benchmark, |analysis, _| export::google_benchmark(analysis)),
            ("--github-action-benchmark", &self.github_action_benchmark, |analysis, _| {
                export::github_action_benchmark(analysis)
            }),
        ];
        all.into_iter().filter_map(|(flag, path, render)| Some((flag, path.as_deref()?, render)))
    }
}
