//! The command line.

use clap::{Args as ArgGroup, Parser};
use common::base::count;
use common::program::cli::CommonArgs;
use common::serde_json;

const EXAMPLES: &str = "\
Variants: baseline, tuned. Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20.

Examples:
  adam 10000 200 100                       the original's arguments
  adam 2^24 1 20 --variant tuned           one step a launch, which is bound by memory
  adam 1e4 200 10 --mode 1 --json out.json";

/// Times the Adam optimiser's update on an OpenCL device, and checks it against f64.
#[derive(Parser)]
#[command(name = "adam", version, after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(override_usage = "adam [OPTIONS] <SIZE> <STEPS> <REPEAT>")]
pub struct Args {
    /// How many parameters to optimise
    #[arg(value_parser = count::parse, required_unless_present_any = ["list", "completions", "headline", "write_kernels"])]
    pub size: Option<u64>,
    /// Steps in each launch, at most 2^20
    #[arg(value_parser = count::within(1, 1 << 20), required_unless_present_any = ["list", "completions", "headline", "write_kernels"])]
    pub steps: Option<u64>,
    /// How many launches, at most 1e8
    #[arg(value_parser = count::within(1, 100_000_000), required_unless_present_any = ["list", "completions", "headline", "write_kernels"])]
    pub repeat: Option<u64>,
    #[command(flatten)]
    pub constants: Constants,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(ArgGroup, Clone, Copy, Debug)]
pub struct Constants {
    /// The learning rate, from 1e-9 to 1
    #[arg(long, default_value = "1e-3", value_parser = between(1e-9, 1.0))]
    pub step_size: f32,
    /// The weight decay, from 0 to 1 over the step size
    #[arg(long, default_value = "0.5", value_parser = between(0.0, 1e9))]
    pub decay: f32,
    /// How much of the mean m survives a step, from 0 to 0.9999
    #[arg(long, default_value = "0.9", value_parser = between(0.0, 0.9999))]
    pub beta1: f32,
    /// How much of the variance v survives a step, from 0 to 0.9999
    #[arg(long, default_value = "0.999", value_parser = between(0.0, 0.9999))]
    pub beta2: f32,
    /// Keeps the denominator from zero, from 0 to 1
    #[arg(long, visible_alias = "eps", default_value = "1e-10", value_parser = between(0.0, 1.0))]
    pub epsilon: f32,
    /// What gradients are divided by, from 1e-6 to 1e9
    #[arg(long, visible_alias = "gradient-scale", default_value = "256", value_parser = between(1e-6, 1e9))]
    pub grad_scale: f32,
    /// Where epsilon goes: 0 under the square root, 1 outside it
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=1))]
    pub mode: u8,
}

impl Constants {
    fn named(self) -> [(&'static str, f32); 6] {
        let Self { step_size, decay, beta1, beta2, epsilon, grad_scale, .. } = self;
        [
            ("step_size", step_size),
            ("decay", decay),
            ("beta1", beta1),
            ("beta2", beta2),
            ("epsilon", epsilon),
            ("grad_scale", grad_scale),
        ]
    }

    /// Those that are not the original's, as parameters of a result.
    pub fn unusual(self) -> impl Iterator<Item = (String, serde_json::Value)> {
        let usual = Args::parse_from(["adam", "--list"]).constants.named();
        // Widening would turn 0.8 into 0.800000011920929.
        let as_typed = |value: f32| value.to_string().parse::<f64>().ok().into();
        let differing = self.named().into_iter().filter(move |constant| !usual.contains(constant));
        differing.map(move |(name, value)| (name.to_owned(), as_typed(value)))
    }
}

fn between(least: f32, most: f32) -> impl Fn(&str) -> Result<f32, String> + Clone {
    move |text| {
        let value = text.parse().ok().filter(|value| (least..=most).contains(value));
        value.ok_or_else(|| format!("use a number from {least} to {most}"))
    }
}
