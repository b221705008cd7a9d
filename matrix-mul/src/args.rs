//! The command line.

use crate::problem::{Input, Shape};
use clap::Parser;
use common::cli::CommonArgs;
use common::count;
use std::path::PathBuf;

/// Kernels add tile sizes to a dimension in 32 bits.
const LARGEST_DIMENSION: u64 = 1 << 30;

const EXAMPLES: &str = "\
Variants: host (by default only up to 512^3), naive, nd-range, local-tile, group-broadcast,
subgroup-local-tile, subgroup-broadcast, tuned, tensor.
Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20; a dimension is at most 2^30.

Examples:
  matrix-mul                                     every variant at 512
  matrix-mul --size 4096 --variant tuned,tensor
  matrix-mul --m 64 --k 4096 --n 4096 --variant tuned --peak
  matrix-mul --tune --size 2048                  search for the best tiles and keep them
  matrix-mul --size 2048 --precision f64 --variant tuned,tensor --peak
  matrix-mul --demo";

/// Times C(m x n) = A(m x k) B(k x n) on an OpenCL device, and checks it against a more precise product.
#[derive(Parser)]
#[command(name = "matrix-mul", version, after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// All three dimensions [default: 512]
    #[arg(long, value_parser = count::within(1, LARGEST_DIMENSION))]
    size: Option<u64>,
    /// The rows of A and C
    #[arg(long, value_parser = count::within(1, LARGEST_DIMENSION))]
    m: Option<u64>,
    /// The columns of A and rows of B
    #[arg(long, value_parser = count::within(1, LARGEST_DIMENSION))]
    k: Option<u64>,
    /// The columns of B and C
    #[arg(long, value_parser = count::within(1, LARGEST_DIMENSION))]
    n: Option<u64>,
    /// How many samples to take, at most 1e6 [default: until the median is stable]
    #[arg(long, value_name = "N", value_parser = count::within(1, 1_000_000))]
    pub repeat: Option<u64>,
    /// The entries of A and B
    #[arg(long, value_enum, ignore_case = true, default_value = "positive")]
    pub input: Input,
    /// The precision of the matrices, and of --peak
    #[arg(long, value_enum, ignore_case = true, default_value = "f32")]
    pub precision: Precision,
    /// Run the oneAPI sample: a small product with an exact answer
    #[arg(long, conflicts_with_all = ["variant", "peak", "tune", "input", "precision", "save_matrices"])]
    pub demo: bool,
    /// Measure the multiply-add ceiling over this many lanes, at most 2^26. Variants run only if
    /// named, and are shown as a share of it
    #[arg(long, value_name = "LANES", num_args = 0..=1, default_missing_value = "2^20")]
    #[arg(value_parser = count::within(1, 1 << 26))]
    pub peak: Option<u64>,
    /// Search for the tuned variant's best parameters on this device and shape, save them, and run it
    #[arg(long, conflicts_with_all = ["no_tuning_file", "set"])]
    pub tune: bool,
    /// The search's time limit, at most a day
    #[arg(long, value_name = "SECONDS", default_value = "60", requires = "tune")]
    #[arg(value_parser = count::within(1, 86_400))]
    pub tune_seconds: u64,
    /// Ignore what --tune saved
    #[arg(long)]
    pub no_tuning_file: bool,
    /// Write A, B and each variant's C into this folder as raw numbers, such as a.f32
    #[arg(long, value_name = "DIR")]
    pub save_matrices: Option<PathBuf>,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

impl Args {
    pub fn shape(&self) -> Shape {
        let [m, k, n] = if self.demo { [150, 300, 600] } else { [512; 3] };
        let pick = |given: Option<u64>, default| given.or(self.size).unwrap_or(default) as usize;
        Shape { m: pick(self.m, m), k: pick(self.k, k), n: pick(self.n, n) }
    }
}
