//! The command line, which is upstream's.

use crate::operation::Operation;
use clap::{Args as ArgGroup, Parser, ValueEnum};
use common::base::count;
use common::program::cli::CommonArgs;

const EXAMPLES: &str = "\
Variants: baseline, tuned. Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20.

Examples:
  babelstream                                   five kernels on three arrays of 2^25 doubles
  babelstream -s 2^28 -o All --variant tuned    with Nstream, on arrays large enough for a GPU
  babelstream --levels                          each cache, from a few kB up
  babelstream --latency                         how long a load from each of them takes
  babelstream --float -n 20 --csv --gigabytes";

/// Measures an OpenCL device's memory bandwidth; based on a variant of the BabelStream benchmark code.
#[derive(Parser)]
#[command(name = "babelstream", version, after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Elements in each of the three arrays [default: 33554432]; with --levels, the most; with --latency, the most bytes;
    /// with --on-chip, the work-items
    #[arg(short = 's', long, value_name = "SIZE", value_parser = count::parse)]
    pub arraysize: Option<u64>,
    /// Calls of each kernel, from 2 to 1e7; the first is left out of the figures
    #[arg(short, long, value_name = "N", default_value = "100", value_parser = count::within(2, 10_000_000))]
    pub numtimes: u64,
    /// Use f32, not f64
    #[arg(long)]
    pub float: bool,
    /// One kernel's name, Classic (the first five) or All [default: Classic]
    #[arg(short, long, value_name = "NAME", value_parser = parse_only, group = "kernels")]
    only: Option<&'static [Operation]>,
    /// The same as --only Triad
    #[arg(long, group = "kernels")]
    pub triad_only: bool,
    /// The same as --only Nstream
    #[arg(long, group = "kernels")]
    nstream_only: bool,
    /// Measure each cache and the memory, with many passes of Triad in one launch
    #[arg(long, group = "kernels", conflicts_with_all = ["numtimes", "csv", "order"])]
    pub levels: bool,
    /// Measure the time of one load from each cache and from the memory
    #[arg(long, group = "kernels", conflicts_with_all = ["numtimes", "csv", "order", "float"])]
    pub latency: bool,
    /// Measure how fast a GPU reads its L1 cache and its local memory
    #[arg(long, group = "kernels", conflicts_with_all = ["numtimes", "csv", "order", "float"])]
    pub on_chip: bool,
    /// Read and rewrite this share of the device's memory, and check every bit of it [default: 90% of a GPU's own
    /// memory, and 10% of the host's]
    #[arg(long, value_name = "SHARE", value_parser = count::percentage, group = "kernels")]
    #[arg(conflicts_with_all = ["arraysize", "numtimes", "csv", "order", "float"])]
    pub memory: Option<Option<f64>>,
    /// Print the kernels' names
    #[arg(long)]
    pub print_names: bool,
    /// In which order the calls are made
    #[arg(long, value_enum, ignore_case = true, default_value = "Classic")]
    pub order: Order,
    /// Print only CSV, for the first variant
    #[arg(long)]
    pub csv: bool,
    /// Which of upstream's layouts to print
    #[arg(long, value_enum, ignore_case = true, default_value = "develop", conflicts_with_all = ["levels", "latency", "on_chip", "memory"])]
    pub format: Format,
    #[command(flatten)]
    pub units: Units,
    /// Exit 0 despite a wrong result, which is still recorded as failed and has no rate
    #[arg(long)]
    pub silence_errors: bool,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Order {
    /// The kernels take turns
    Classic,
    /// Each kernel makes all of its calls in a row
    Isolated,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// That of its development branch
    Develop,
    /// That of release 5.0, which Ramble and SuperBench read
    #[value(name = "5.0")]
    Release5,
}

#[derive(ArgGroup)]
#[group(multiple = false)]
pub struct Units {
    /// Print in MB, 10^6 bytes (the default)
    #[arg(long)]
    megabytes: bool,
    /// Print in MiB, 2^20 bytes
    #[arg(long, alias = "mebibytes")]
    mibibytes: bool,
    /// Print in GB, 10^9 bytes
    #[arg(long)]
    gigabytes: bool,
    /// Print in GiB, 2^30 bytes
    #[arg(long)]
    gibibytes: bool,
    /// Print in TB, 10^12 bytes
    #[arg(long)]
    terabytes: bool,
    /// Print in TiB, 2^40 bytes
    #[arg(long)]
    tebibytes: bool,
}

impl Units {
    /// The unit's name and its bytes.
    pub fn chosen(&self) -> (&'static str, f64) {
        let choices = [
            (self.megabytes, ("MB", 1e6)),
            (self.mibibytes, ("MiB", 2f64.powi(20))),
            (self.gigabytes, ("GB", 1e9)),
            (self.gibibytes, ("GiB", 2f64.powi(30))),
            (self.terabytes, ("TB", 1e12)),
            (self.tebibytes, ("TiB", 2f64.powi(40))),
        ];
        choices.iter().find(|choice| choice.0).unwrap_or(&choices[0]).1
    }
}

const CLASSIC: &[Operation] = Operation::ALL.split_at(5).0;

fn parse_only(text: &str) -> Result<&'static [Operation], String> {
    let wanted = text.to_lowercase();
    match wanted.as_str() {
        "classic" => Ok(CLASSIC),
        "all" => Ok(&Operation::ALL),
        _ => (Operation::ALL.chunks(1).find(|one| one[0].name() == wanted))
            .ok_or_else(|| "choose from Copy, Mul, Add, Triad, Dot, Nstream, Classic, All".into()),
    }
}

impl Args {
    pub fn operations(&self) -> &'static [Operation] {
        match self.only {
            Some(operations) => operations,
            None if self.triad_only => &[Operation::Triad],
            None if self.nstream_only => &[Operation::Nstream],
            None => CLASSIC,
        }
    }

    pub fn element_bytes(&self) -> u64 {
        if self.float { 4 } else { 8 }
    }

    pub fn size(&self) -> u64 {
        self.arraysize.unwrap_or(1 << 25)
    }

    /// The bytes that one call moves.
    pub fn bytes(&self, operation: Operation) -> u64 {
        self.size().saturating_mul(operation.cost().0 * self.element_bytes())
    }
}
