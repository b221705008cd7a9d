//! The command line.

use crate::cases::args::Shared;
use crate::cases::words::Words;
use clap::builder::NonEmptyStringValueParser as Text;
use clap::{Parser, Subcommand};
use common::base::count;
use std::path::PathBuf;
use std::time::Duration;

const SWEEP_HELP: &str = "\
Exit status:
  0    all passed
  1    a result was wrong
  2    bad arguments, or an edit, --set or --variant that had no effect
  3    a case crashed or timed out, one of your own did not fit, or nothing could run
  130  interrupted

Examples:
  clmark sweep --profile standard --out before
  clmark sweep --cases mine.txt --rounds 3 --args '--variant tuned'
  salloc -N 16 --exclusive --mem=0 srun --cpu-bind=none --kill-on-bad-exit=0 --wait=0 clmark sweep --out /shared/rack";

const AB_HELP: &str = "\
Exit status:
  0    done
  1    a result was wrong, or --fail-slower found a regression
  2    bad arguments, or an edit, --set or --variant that had no effect
  3    a case crashed or timed out, one of your own did not fit, or nothing could run
  4    --fail-slower could not decide
  130  interrupted

Examples:
  clmark ab --b-env OCL_ICD_VENDORS=/opt/pocl-7.1/etc/OpenCL/vendors/     two drivers
  clmark ab --a-bin old/release --b-bin target/release --fail-slower 5    two builds
  clmark ab --only adam --b-args '--kernel-dir edited' --fail-slower 5    a kernel edit";

const SOAK_HELP: &str = "\
Exit status:
  0    every result was right
  1    a wrong result, a new uncorrectable ECC error, or a drop past --fail-drop
  2    bad arguments, or an edit, --set or --variant that had no effect
  3    a load crashed, hung or lost its device, or nothing could run
  130  interrupted

Examples:
  clmark soak --duration 10m
  clmark soak --duration 24h --device all --fail-drop 10
  clmark soak --duration 90s --cases mine.txt";

const SELF_TEST_HELP: &str = "\
Exit status:
  0    every kernel that the device can run was right
  1    a result was wrong, or the self-test of some matrix instructions did not pass
  2    bad arguments
  3    a case crashed or timed out, or nothing could run
  130  interrupted";

/// Sweeps or soaks a machine with the benchmarks, tests two setups in turns, and compares results.
#[derive(Parser)]
#[command(name = "clmark", version, arg_required_else_help = true, args_override_self = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", ignore_case = true)]
    pub completions: Option<clap_complete::Shell>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run every case, leave the results in a folder for this host, and print a summary. Run it again to
    /// finish a sweep that was stopped; a finished one is moved to earlier-runs, and measured anew
    #[command(after_help = SWEEP_HELP)]
    Sweep(Sweep),
    /// Run two setups on this machine in turns, until it is clear which is faster. Run it again to
    /// finish a test that was stopped; a finished one is moved to earlier-runs, and measured anew
    #[command(after_help = AB_HELP)]
    Ab(Ab),
    /// Keep a device at full load, check all that it computes, and say whether its rate lasts
    #[command(after_help = SOAK_HELP)]
    Soak(Soak),
    /// Check that every kernel is right on a device, and write one file to send to clmark's authors
    #[command(after_help = SELF_TEST_HELP)]
    Selftest(SelfTest),
    /// Summarise results, or compare them with the first
    Compare(compare::Args),
    /// Say what changed over many dated sweeps, and on which night
    History(compare::history::Args),
}

#[derive(clap::Args)]
pub struct Sweep {
    #[command(flatten)]
    pub shared: Shared,
    /// How many times to run each case, up to 1000 [default: 1; 3 in the standard profile, 5 in the full]
    #[arg(long, value_name = "N", value_parser = count::within(1, 1000))]
    pub rounds: Option<u64>,
    /// Sweep a CPU once with each of these counts of threads, and chart its scaling
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = count::within(1, 1 << 16))]
    pub threads: Vec<u64>,
    /// Where to put this host's folder
    #[arg(long, value_name = "DIR", default_value = "results", allow_hyphen_values = true)]
    pub out: PathBuf,
    /// List the cases that would run, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(clap::Args)]
#[command(mut_arg("profile", |profile| profile.hide(true)), mut_arg("only", |only| only.hide(true)))]
#[command(mut_arg("timeout", |timeout| timeout.help("The time limit for preparing a load, and for a window [default: 300, \
    and for a window 30 more than ten times the last]")))]
pub struct Soak {
    /// How long to keep up the load, as in 90s, 10m or 24h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    pub duration: Duration,
    /// The share of the memory that the default load streams over [default: 90% of a GPU's own, and 10% of the host's]
    #[arg(long, value_name = "SHARE", value_parser = count::percentage, conflicts_with = "cases")]
    pub memory: Option<f64>,
    /// Exit 1 if a sustained rate is this many percent below that of its first windows
    #[arg(long, value_name = "PCT", value_parser = percent)]
    pub fail_drop: Option<f64>,
    #[command(flatten)]
    pub shared: Shared,
    /// Where to put this host's folder
    #[arg(long, value_name = "DIR", default_value = "results-soak", allow_hyphen_values = true)]
    pub out: PathBuf,
}

#[derive(clap::Args)]
pub struct SelfTest {
    /// As in the benchmarks: an index, cpu, gpu, all, or part of a name
    #[arg(long, value_name = "X", value_parser = Text::new())]
    pub device: Option<String>,
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "clmark-selftest.json", allow_hyphen_values = true)]
    pub out: PathBuf,
    /// The benchmarks' folder [default: beside clmark, else on PATH]
    #[arg(long, value_name = "DIR")]
    pub bin: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Ab {
    #[command(flatten)]
    pub shared: Shared,
    /// Where to put the folders a and b
    #[arg(long, value_name = "DIR", default_value = "results-ab")]
    pub out: PathBuf,
    /// Start no more pairs of a case once it has taken this long. Each case gets at least three, and rows
    /// that --fail-slower has not decided get the time that other cases left
    #[arg(long, value_name = "SECONDS", default_value = "75", value_parser = count::within(1, 1_000_000))]
    pub time_limit: u64,
    #[command(flatten)]
    pub judging: compare::args::Judging,
    /// A variable for side a, the base; may be repeated
    #[arg(long, value_name = "K=V", value_parser = variable, help_heading = "Sides")]
    pub a_env: Vec<(String, String)>,
    /// Side a's --bin
    #[arg(long, value_name = "DIR", help_heading = "Sides")]
    pub a_bin: Option<PathBuf>,
    /// More arguments for every case of side a
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true, help_heading = "Sides")]
    pub a_args: Vec<Words>,
    /// Side a's --device
    #[arg(long, value_name = "X", value_parser = Text::new(), help_heading = "Sides")]
    pub a_device: Option<String>,
    /// A variable for side b; may be repeated
    #[arg(long, value_name = "K=V", value_parser = variable, help_heading = "Sides")]
    pub b_env: Vec<(String, String)>,
    /// Side b's --bin
    #[arg(long, value_name = "DIR", help_heading = "Sides")]
    pub b_bin: Option<PathBuf>,
    /// More arguments for every case of side b
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true, help_heading = "Sides")]
    pub b_args: Vec<Words>,
    /// Side b's --device
    #[arg(long, value_name = "X", value_parser = Text::new(), help_heading = "Sides")]
    pub b_device: Option<String>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    // In capitals, an M would be a month.
    let parsed = humantime::parse_duration(&text.trim().to_lowercase()).ok();
    let range = Duration::from_secs(1)..=Duration::from_secs(366 * 86_400);
    parsed
        .filter(|time| range.contains(time))
        .ok_or("write a time from 1s to a year with its unit, as in 90s, 10m or 24h")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let parsed = text.trim().trim_end_matches('%').trim().parse().ok();
    parsed
        .filter(|value| (0.0..100.0).contains(value))
        .ok_or("write a percentage from 0 to below 100, as in 10")
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let split = text.split_once('=').filter(|(name, _)| !name.is_empty());
    split
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("write a name and a value, as in POCL_AFFINITY=0")
}
