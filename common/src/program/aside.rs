//! Measuring an instance of one benchmark from within another, with nothing printed or recorded.

use crate::check::verify::Verdict;
use crate::device::Device;
use crate::kernel::target::Target;
use crate::measure::instance::Instance;
use crate::output::console;
use crate::program::benchmark::Benchmark;
use anyhow::{Context, Result, bail};
use clap::Parser;

const SAMPLING_S: f64 = 0.2;

/// The last job of a command line: its first instance, and that instance's seconds. It has passed its checks.
pub fn measure<B: Benchmark>(arguments: &str, device: &'static Device) -> Result<(Instance, f64)> {
    let args = B::Args::try_parse_from(["benchmark"].into_iter().chain(arguments.split_whitespace()))?;
    let (choices, benchmark) = (B::common(&args).choices.clone(), B::new(args)?);
    benchmark.admit(device)?;
    let target = Target::open(device, &benchmark.sources(None)?, &choices)?;
    console::muted(|| benchmark.begin(&target))?;
    let job = benchmark.jobs().pop().context("there is no instance")?;
    let measured = job.measure_for(&target, SAMPLING_S)?;
    match measured.verdict {
        Verdict::Pass(_) => Ok((job.instances[0].clone(), measured.timings.median_s())),
        Verdict::Fail(_, reason) | Verdict::Unverified(reason) => {
            bail!("{}: {reason}", job.instances[0].title())
        }
    }
}
