//! Declares an instance for each variant.

use crate::args::Args;
use crate::check::Checksums;
use crate::problem::{Input, Problem};
use crate::variants;
use crate::workload::Optimiser;
use anyhow::Result;
use common::cl::admission;
use common::device::Device;
use common::kernel::knob::Knob;
use common::kernels;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::program::benchmark::Benchmark;
use common::program::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::results::flag::Flag;
use std::cell::{Cell, OnceCell};

pub struct Adam {
    problem: Problem,
    variants: Vec<Variant>,
    input: OnceCell<Input>,
    printed: Cell<bool>,
}

impl Adam {
    fn job(&self, variant: Variant) -> Job<'_> {
        let (problem, printed) = (self.problem, &self.printed);
        let schedule = Schedule::Batches(Count::Iterations(problem.repeat));
        Job::new(vec![problem.instance(variant.name())], schedule, move |target, config| {
            if problem.steps == 1
                && target.device.may_cache(Problem::demand(problem.size as u64).device as u64)
            {
                config.raise(Flag::InCache);
            }
            let kernel = variants::prepare(variant, target, &problem, config)?;
            let launch = (kernel.launch)(&problem)?;
            let input = self.input.get_or_init(|| Input::generate(problem.size));
            let (context, checksums) = (&target.context, Checksums::default());
            Ok(Box::new(Optimiser { context, done: problem, input, kernel, launch, checksums, printed }))
        })
    }
}

impl Benchmark for Adam {
    type Args = Args;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        kernels!["baseline.cl", "tuned.cl"].into()
    }

    fn knobs() -> Vec<Knob> {
        variants::KNOBS.into()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn ladders(_: &Args, _: Option<&Device>) -> Vec<Ladder> {
        vec![
            Ladder::new("tuned", "200 10", &["2^14", "2^16", "2^18", "2^20", "2^22", "2^24", "2^26"], 5e-4),
            // A device that reaches the last sizes needs batches, or each launch would be waited for.
            Ladder::new(
                "tuned",
                "",
                &["2^22 1 10", "2^23 1 10", "2^24 1 10", "2^25 1 20", "2^26 1 20", "2^27 1 20"],
                5e-4,
            ),
        ]
    }

    fn new(args: Args) -> Result<Self> {
        let (problem, variants) = (Problem::new(&args)?, args.common.variants()?);
        Ok(Self { problem, variants, input: OnceCell::new(), printed: Cell::new(false) })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        admission::require(device, Problem::demand(self.problem.size as u64), Problem::demand)
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        self.variants.iter().map(|&variant| self.job(variant)).collect()
    }
}
