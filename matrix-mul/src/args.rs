//! The command line.

use crate::check::inputs::Input;
use crate::gemm::{Gemm, Layout, Shape};
use crate::peak::words::Arithmetic;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use crate::tune::space::Subject;
use clap::Parser;
use common::base::count;
use common::kernel::format::Format;
use common::kernel::target::Target;
use common::measure::cache::Cache;
use common::program::cli::CommonArgs;
use std::path::PathBuf;

/// Kernels add tile sizes to a dimension in 32 bits.
const LARGEST_DIMENSION: u64 = 1 << 30;

const EXAMPLES: &str = "\
Variants: host (by default only up to 512^3), naive, nd-range, local-tile, group-broadcast,
subgroup-local-tile, subgroup-broadcast, tuned, tensor. The narrow formats have naive, tuned and tensor.
Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20; a dimension is at most 2^30.

Examples:
  matrix-mul                                     every variant at 512
  matrix-mul --size 4096 --variant tuned,tensor
  matrix-mul --m 64 --k 4096 --n 4096 --variant tuned --peak
  matrix-mul --tune --size 2048                  search for the best tiles and keep them
  matrix-mul --size 2048 --precision f64 --variant tuned,tensor --peak
  matrix-mul --size 4096 --precision bf16 --variant tuned,tensor --peak
  matrix-mul --m 1 --k 4096 --n 14336 --precision int4 --variant tuned
  matrix-mul --peak --arithmetic int32,f16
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
    /// The entries of A and B, in f32 and f64 [default: positive]
    #[arg(long, value_enum, ignore_case = true)]
    pub input: Option<Input>,
    /// The format of A and B, and of --peak. Those after f64 multiply a network's layer, whose B is stored n x k
    /// [default: f32, and with --headline also f64]
    #[arg(long, value_enum, ignore_case = true)]
    pub precision: Option<Format>,
    /// Where each product finds its matrices [default: warm in f32 and f64, and cold for a layer]
    #[arg(long, value_enum, ignore_case = true)]
    pub cache: Option<Cache>,
    /// Run the oneAPI sample: a small product with an exact answer
    #[arg(long, conflicts_with_all = ["variant", "peak", "tune", "input", "precision", "cache", "save_matrices"])]
    pub demo: bool,
    /// Measure the multiply-add ceiling over this many lanes, at most 2^26; in a narrow format, that of the vector and
    /// of the matrix units. Variants run only if named, and are shown as a share of it
    #[arg(long, value_name = "LANES", num_args = 0..=1, default_missing_value = "2^20")]
    #[arg(value_parser = count::within(1, 1 << 26))]
    pub peak: Option<u64>,
    /// With --peak: measure the vector units' multiply-adds in these formats instead, with no widening
    #[arg(long, value_name = "FORMAT,...", value_enum, ignore_case = true, value_delimiter = ',')]
    #[arg(requires = "peak", conflicts_with_all = ["precision", "tune"])]
    pub arithmetic: Vec<Arithmetic>,
    /// Search the knobs of tuned on this device and shape, save them if they beat those in use, and run it. Do so
    /// for tensor too if it is named, or the format is narrow
    #[arg(long, conflicts_with_all = ["no_tuning_file", "set"])]
    pub tune: bool,
    /// The search's time limit, at most a day
    #[arg(long, value_name = "SECONDS", default_value = "60", requires = "tune")]
    #[arg(value_parser = count::within(1, 86_400))]
    pub tune_seconds: u64,
    /// Ignore what --tune saved
    #[arg(long)]
    pub no_tuning_file: bool,
    /// Write A, B and each variant's C into this folder as raw numbers, such as a.f32; in a narrow format, also
    /// as .npy files
    #[arg(long, value_name = "DIR")]
    pub save_matrices: Option<PathBuf>,
    #[command(flatten)]
    pub common: CommonArgs,
}

impl Args {
    /// Groups are as large as the kernels built so far have allowed.
    pub fn facts(&self, target: &Target) -> Facts {
        Facts { largest_group: target.largest_group(), ..Facts::of(target.device, &self.common.choices) }
    }

    pub fn gemm(&self) -> Gemm {
        let [m, k, n] = if self.demo { [150, 300, 600] } else { [512; 3] };
        let pick = |given: Option<u64>, default| given.or(self.size).unwrap_or(default) as usize;
        let shape = Shape { m: pick(self.m, m), k: pick(self.k, k), n: pick(self.n, n) };
        Gemm::new(shape, self.precision.unwrap_or(Format::F32))
    }

    pub fn input(&self) -> Input {
        if self.demo { Input::Demo } else { self.input.unwrap_or(Input::usual(self.gemm())) }
    }

    /// A network has too many weights for any of them to stay in a cache.
    pub fn cache(&self) -> Cache {
        self.cache.unwrap_or(if self.gemm().b_layout == Layout::NByK { Cache::Cold } else { Cache::Warm })
    }

    pub fn subject(&self, units: Units, facts: Facts) -> Subject {
        Subject { units, facts, gemm: self.gemm(), cache: self.cache(), input: self.input() }
    }
}
