//! The command line.

use anyhow::{Result, bail, ensure};
use clap::Parser;
use common::base::count;
use common::measure::cache::Cache;
use common::program::cli::CommonArgs;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Sizes may be typed 1048576, 1_048_576, 1e6 or 2^20. --set takes the manifest's knobs, and --kernel-dir replaces the
kernel's file or a header, but never the reference.

Examples:
  clkernel --init stencil.cl >stencil.toml     start a manifest from the kernel's signature
  clkernel stencil.toml                        check it, time it, and give its share of the roofline
  clkernel stencil.toml --size n=256,1024,4096 run it at three sizes
  clkernel stencil.toml --size n=2^13 --tune   search its knobs, and print the winning --set";

/// Checks, times and tunes your own OpenCL kernel, as a manifest describes it.
#[derive(Parser)]
#[command(name = "clkernel", version, after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("headline", |flag| flag.hide(true)), mut_arg("write_kernels", |flag| flag.hide(true)))]
#[command(mut_arg("kernel_shape", |flag| flag.hide(true)), mut_arg("portable", |flag| flag.hide(true)))]
pub struct Args {
    /// The TOML file that describes the kernel
    #[arg(required_unless_present_any = ["list", "completions", "init"], conflicts_with_all = ["headline", "write_kernels"])]
    pub manifest: Option<PathBuf>,
    /// Override some of the manifest's sizes. Several values, as in n=2^16,2^20, give a result for each
    #[arg(long, value_name = "NAME=N,...", value_delimiter = ',', value_parser = parse_size)]
    pub size: Vec<(Option<String>, i64)>,
    /// How many samples to take, at most 1e6 [default: until the median is stable]
    #[arg(long, value_name = "N", value_parser = count::within(1, 1_000_000))]
    pub repeat: Option<u64>,
    /// Where each launch finds its buffers
    #[arg(long, value_enum, ignore_case = true, default_value = "warm")]
    pub cache: Cache,
    /// Search the knobs, print the best as a --set, and run with it
    #[arg(long, conflicts_with_all = ["set", "take_turns"])]
    pub tune: bool,
    /// Search for this long, at most a day [default: until a sixth of the candidates are tried, or for 120]
    #[arg(long, value_name = "SECONDS", requires = "tune", value_parser = count::within(1, 86_400))]
    pub tune_seconds: Option<u64>,
    /// Do not measure the device's bandwidth and peak, which takes a few seconds
    #[arg(long)]
    pub no_roofline: bool,
    /// Print a manifest for a kernel in this file
    #[arg(long, value_name = "FILE.cl", conflicts_with_all = ["manifest", "size", "tune", "repeat", "json"])]
    pub init: Option<PathBuf>,
    /// Which kernel of that file [default: the first]
    #[arg(long, value_name = "NAME", requires = "init")]
    pub kernel: Option<String>,
    /// What the compiler needs for that file, such as '-DWIDTH=64 -Iinclude' [default: guesses]
    #[arg(long, value_name = "OPTIONS", requires = "init", allow_hyphen_values = true)]
    pub options: Option<String>,
    #[command(flatten)]
    pub common: CommonArgs,
}

/// Each is checked and timed in full.
const MOST_SIZES: usize = 256;

/// A value without a name is one more for the name before it.
fn parse_size(text: &str) -> Result<(Option<String>, i64), String> {
    let (name, value) =
        text.split_once('=').map_or((None, text), |(name, value)| (Some(name.trim().into()), value));
    let number = if value.trim() == "0" { Ok(0) } else { count::within(1, i64::MAX as u64)(value) };
    let number = number.map_err(|error| if name.is_some() { error } else { NAME_A_SIZE.into() })?;
    Ok((name, number as i64))
}

const NAME_A_SIZE: &str = "write a name and a whole number, as in n=2^24";

impl Args {
    /// Each name with its values. Naming a size again replaces them.
    fn size_lists(&self) -> Result<Vec<(String, Vec<i64>)>> {
        let mut lists: Vec<(String, Vec<i64>)> = Vec::new();
        for (name, value) in &self.size {
            match (name, lists.last_mut()) {
                (Some(name), _) => {
                    lists.retain(|(own, _)| own != name);
                    lists.push((name.clone(), vec![*value]));
                }
                (None, Some((_, values))) => values.extend((!values.contains(value)).then_some(*value)),
                (None, None) => bail!("--size {value} names no size; {NAME_A_SIZE}"),
            }
        }
        Ok(lists)
    }

    /// Every combination of the values of `--size`.
    pub fn sizes(&self) -> Result<Vec<Vec<(String, i64)>>> {
        self.size_lists()?.into_iter().try_fold(vec![Vec::new()], |all, (name, values)| {
            ensure!(
                all.len() * values.len() <= MOST_SIZES,
                "--size gives over {MOST_SIZES} combinations; list fewer values"
            );
            let with = |given: &Vec<_>, value| [&given[..], &[(name.clone(), value)]].concat();
            Ok(all.iter().flat_map(|given| values.iter().map(|&value| with(given, value))).collect())
        })
    }

    /// The size with the most values, if any has several.
    pub fn swept_size(&self) -> Option<String> {
        let lists = self.size_lists().ok()?.into_iter().filter(|(_, values)| values.len() > 1);
        lists.max_by_key(|(_, values)| values.len()).map(|(name, _)| name)
    }
}
