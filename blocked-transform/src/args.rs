//! The command line, which is SYCL-Bench's with additions.

use clap::{Parser, ValueEnum};
use common::base::count;
use common::program::cli::CommonArgs;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Variants: baseline, tuned, serial (tuned with no overlap). An instance has at most 2^20 blocks.
Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20.

Examples:
  blocked-transform                                                  every instance at size 3072
  blocked-transform --size 2^20 --iterations 512 --block-size 65536  one instance
  blocked-transform --size=65536 --local=4096 --output=results.csv";

/// Measures how well an OpenCL runtime overlaps transfers with many independent kernels.
#[derive(Parser)]
#[command(name = "blocked-transform", version, after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// How many complex values to transform
    #[arg(long, default_value = "3072", value_parser = count::parse)]
    pub size: u64,
    /// The smallest block size; the sweep doubles it while it is below --size
    #[arg(long, value_name = "SIZE", default_value = "256", value_parser = count::parse)]
    pub local: u64,
    /// Samples of each row, at most 1e6
    #[arg(long, value_name = "N", default_value = "5", value_parser = count::within(1, 1_000_000))]
    pub num_runs: u64,
    /// Iterations of z = z^2 + c, at most 65536
    #[arg(long, value_name = "N,...", default_value = "64,128,256,512", value_delimiter = ',')]
    #[arg(value_parser = count::within(1, 65536))]
    pub iterations: Vec<u64>,
    /// Run these block sizes, each at most --size, and not the sweep
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = count::parse)]
    pub block_size: Vec<u64>,
    /// Which values to transform
    #[arg(long, value_enum, ignore_case = true, default_value = "bounded")]
    pub input: Input,
    /// Skip the check; results are then unverified and have no rate
    #[arg(long)]
    pub no_verification: bool,
    /// Measure what a launch and a transfer cost by themselves, in place of the transform
    #[arg(long, conflicts_with_all = ["size", "local", "iterations", "block_size", "input", "no_verification", "output"])]
    pub floors: bool,
    /// Print the original's lines, or append them to a CSV file
    #[arg(long, value_name = "stdio|FILE", default_value = "stdio")]
    pub output: PathBuf,
    /// Which keys the lines and the CSV have
    #[arg(long, value_enum, ignore_case = true, default_value = "measured")]
    pub format: Format,
    /// Accepted for SYCL-Bench's run-suite; there always is a warm-up
    #[arg(long)]
    warmup_run: bool,
    /// Accepted for SYCL-Bench's run-suite; the original has no such kernel to leave out
    #[arg(long)]
    no_ndrange_kernels: bool,
    /// Accepted for SYCL-Bench's run-suite; the check always covers every element
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',')]
    verification_begin: Vec<u64>,
    /// The same
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',')]
    verification_range: Vec<u64>,
    #[command(flatten)]
    pub common: CommonArgs,
}

impl Args {
    pub fn prints_lines(&self) -> bool {
        self.output.as_os_str().eq_ignore_ascii_case("stdio")
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Input {
    /// Points just inside the Mandelbrot set, whose orbits can be checked
    Bounded,
    /// The original's, whose orbits overflow; results are unverified
    Original,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Those of SYCL-Bench's keys that are measured here
    Measured,
    /// All of them, with N/A for the rest
    Upstream,
}
