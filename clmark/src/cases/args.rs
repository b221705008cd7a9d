//! The flags that `sweep` and `ab` share.

use crate::cases::profile::Profile;
use crate::cases::words::Words;
use clap::builder::NonEmptyStringValueParser as Text;
use common::base::count;
use std::path::PathBuf;

/// What to run, and how.
#[derive(clap::Args)]
pub struct Shared {
    /// A built-in list of cases
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true, default_value = "quick")]
    pub profile: Profile,
    /// Your own list of cases: one command a line, with # before a comment
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    pub cases: Option<PathBuf>,
    /// Run only the cases of these benchmarks
    #[arg(long, value_name = "BENCHMARK,...", value_delimiter = ',')]
    pub only: Vec<String>,
    /// More arguments for every case
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub args: Vec<Words>,
    /// As in the benchmarks: an index, cpu, gpu, all, or part of a name
    #[arg(long, value_name = "X", value_parser = Text::new())]
    pub device: Option<String>,
    /// What to call this machine in comparisons [default: the host name]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = Text::new())]
    pub label: Option<String>,
    /// The time limit of each run of a case [default: 300, and 1800 in the full profile]
    #[arg(long, value_name = "SECONDS", value_parser = count::within(1, 1_000_000))]
    pub timeout: Option<u64>,
    /// The benchmarks' folder [default: beside clmark, else on PATH]
    #[arg(long, value_name = "DIR")]
    pub bin: Option<PathBuf>,
}
