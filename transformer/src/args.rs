//! The command line.

use crate::lists::{self, Counts};
use crate::model::built_in;
use clap::{Parser, ValueEnum};
use common::base::count;
use common::kernel::format::Format;
use common::program::cli::CommonArgs;

const EXAMPLES: &str = "\
Variants: tuned, and baseline, which by default runs only on a small problem.
A list has commas between its entries. An entry may be a range, such as 0-8192+2048 or 128-1024*2.

Examples:
  transformer                                    llama-3-8b: pp512 and tg128
  transformer --weights bf16,int4 -p 512,4096 -n 0
  transformer --model config.json --weights int4 -p 0 -n 32 -d 8192 --batch 32
  transformer --attention-only -p 1024-16384*2 -n 0";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Weights {
    Bf16,
    /// Blocks of 32 with an f16 scale, the size of llama.cpp's Q4_0
    #[value(alias = "q4_0")]
    Int4,
}

#[derive(Clone, Copy)]
pub enum Layers {
    All,
    UpTo(usize),
}

/// Times a language model's decoder on an OpenCL device, with seeded weights, and checks each stage against f64.
#[derive(Parser)]
#[command(name = "transformer", version, after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    #[arg(short, long, value_name = "NAME|FILE", default_value = built_in::DEFAULT)]
    #[arg(help = format!("A dense model's config.json, or one of {}. It may be given again", built_in::names()))]
    pub model: Vec<String>,
    /// The formats of the weights [default: bf16, and with --headline also int4]
    #[arg(long, value_name = "FORMAT,...", value_enum, ignore_case = true, value_delimiter = ',')]
    pub weights: Vec<Weights>,
    /// The lengths of the prompts to process; 0 for none
    #[arg(short = 'p', long, value_name = "N,...", default_value = "512", value_delimiter = ',', value_parser = lists::parse)]
    pub n_prompt: Vec<Counts>,
    /// How many tokens to generate; 0 for none
    #[arg(short = 'n', long, value_name = "N,...", default_value = "128", value_delimiter = ',', value_parser = lists::parse)]
    pub n_gen: Vec<Counts>,
    /// How many tokens are in the cache before that
    #[arg(short = 'd', long, value_name = "N,...", default_value = "0", value_delimiter = ',', value_parser = lists::parse)]
    pub n_depth: Vec<Counts>,
    /// How many sequences generate at once, at most 4096. A prompt is always one
    #[arg(long, value_name = "N,...", default_value = "1", value_delimiter = ',', value_parser = count::within(1, 4096))]
    pub batch: Vec<u64>,
    /// The most tokens of a prompt that pass through the layers at once, at most 2^14
    #[arg(long, value_name = "N", default_value = "4096", value_parser = count::within(1, 1 << 14))]
    pub ubatch_size: u64,
    /// How many samples to take, at most 1e6
    #[arg(short, long, visible_alias = "repeat", value_name = "N", default_value = "5", value_parser = count::within(1, 1_000_000))]
    pub repetitions: u64,
    /// How many layers to time; with fewer than all, the time is scaled [default: all, if they fit and are quick]
    #[arg(long, value_name = "N|all", value_parser = layers)]
    pub layers: Option<Layers>,
    /// Time only one layer's attention, in GFLOP/s
    #[arg(long, conflicts_with_all = ["weights", "layers", "ubatch_size", "headline"])]
    pub attention_only: bool,
    #[command(flatten)]
    pub common: CommonArgs,
}

fn layers(text: &str) -> Result<Layers, String> {
    if text.eq_ignore_ascii_case("all") {
        Ok(Layers::All)
    } else {
        Ok(Layers::UpTo(count::parse(text)? as usize))
    }
}

impl Args {
    pub fn formats(&self, usual: &[Weights]) -> Vec<Format> {
        let named = if self.weights.is_empty() { usual } else { &self.weights };
        lists::distinct(
            named.iter().map(|&own| if own == Weights::Int4 { Format::Int4 } else { Format::Bf16 }),
        )
    }
}
