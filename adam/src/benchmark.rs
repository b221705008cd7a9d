//! Declares a case for each variant.

use crate::args::Args;
use crate::check::Checksums;
use crate::problem::{Input, Problem};
use crate::variants;
use crate::workload::Optimiser;
use anyhow::Result;
use common::app::Benchmark;
use common::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::device::Device;
use common::harness::{Plan, Schedule};
use common::job::Job;
use common::knob::Knob;
use common::{kernels, memory};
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
        let schedule = Schedule::Batches(Plan::Iterations(problem.repeat));
        Job::new(vec![problem.case(variant.name())], schedule, move |target, config| {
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
    const KERNELS: &'static [(&'static str, &'static str)] = kernels!["baseline.cl", "tuned.cl"];
    const KNOBS: &'static [Knob] = variants::KNOBS;

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn new(args: Args) -> Result<Self> {
        let (problem, variants) = (Problem::new(&args)?, args.common.variants()?);
        Ok(Self { problem, variants, input: OnceCell::new(), printed: Cell::new(false) })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        memory::require(device, Problem::demand(self.problem.size as u64), Problem::demand)
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        self.variants.iter().map(|&variant| self.job(variant)).collect()
    }
}
