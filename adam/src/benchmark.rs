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
use common::flag::Flag;
use common::harness::{Plan, Schedule};
use common::job::Job;
use common::knob::Knob;
use common::ladder::Ladder;
use common::role::{PEAK, Role};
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
        let role =
            if problem.steps == 1 { Role::figure("Adam, 1 step") } else { Role::figure("Adam").under(PEAK) };
        let schedule = Schedule::Batches(Plan::Iterations(problem.repeat));
        Job::new(vec![problem.case(variant.name())], schedule, move |target, config| {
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
        .with_role(0, role.rising_with("size"))
    }
}

impl Benchmark for Adam {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] = kernels!["baseline.cl", "tuned.cl"];
    const KNOBS: &'static [Knob] = variants::KNOBS;
    const LADDERS: &'static [Ladder] = &[
        Ladder {
            variant: "tuned",
            shared: "200 10",
            rungs: &["2^14", "2^16", "2^18", "2^20", "2^22", "2^24"],
        },
        // A device that reaches the last rung needs batches, or each launch would be waited for.
        Ladder { variant: "tuned", shared: "", rungs: &["2^23 1 5", "2^25 1 5", "2^27 1 20"] },
    ];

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
