//! Runs every variant of every case through the harness.

use crate::args::{Args, Input};
use crate::legacy::Output;
use crate::pipeline::Pipeline;
use crate::problem::{Complex, Problem};
use crate::reference::Reference;
use crate::variants::{self, Variant};
use anyhow::Result;
use common::app::Benchmark;
use common::cl::Timeline;
use common::cli::{CommonArgs, Variant as _};
use common::device::Device;
use common::harness::{self, Plan, Workload};
use common::kernels;
use common::memory::{self, Demand};
use common::report::{Case, Report};
use common::target::{Knob, Target};
use common::verify::Verdict;
use std::collections::HashMap;

pub struct BlockedTransform {
    args: Args,
    problems: Vec<Problem>,
    variants: Vec<Variant>,
    /// By the number of rounds.
    references: HashMap<usize, Reference>,
    /// The variant, and the index of the device, that the original's lines are for.
    printed: Option<(Variant, u32)>,
}

struct Transform<'a> {
    problem: Problem,
    pipeline: Box<dyn Pipeline>,
    /// The reference, or why there is none.
    reference: Result<&'a Reference, &'static str>,
}

impl Workload for Transform<'_> {
    fn reset(&mut self) -> Result<()> {
        self.pipeline.prepare();
        Ok(())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.pipeline.run(timeline)
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(match self.reference {
            Ok(reference) => reference.judge(&self.problem, &self.pipeline.output()),
            Err(reason) => Verdict::Unverified(reason.into()),
        })
    }
}

impl Benchmark for BlockedTransform {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] = kernels!["baseline.cl", "tuned.cl"];
    const KNOBS: &'static [Knob] = variants::KNOBS;

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn new(args: Args) -> Result<Self> {
        let (problems, variants) = (Problem::all(&args)?, args.common.variants()?);
        Ok(Self { args, problems, variants, references: HashMap::new(), printed: None })
    }

    fn cases(&self) -> Vec<Case> {
        let of_problem =
            |&problem: &Problem| self.variants.iter().map(move |variant| problem.case(variant.name()));
        self.problems.iter().flat_map(of_problem).collect()
    }

    fn admit(&self, device: &Device) -> Result<()> {
        // One buffer holds the input when pinned, and the output too when the device works in place.
        let arrays_in_a_buffer = if self.args.common.kernel_shape.is_cpu_on(device) { 2 } else { 1 };
        let demand = |size: u64| {
            let array = u128::from(size) * size_of::<Complex>() as u128;
            Demand { largest_buffer: arrays_in_a_buffer * array, device: array, host: 2 * array }
        };
        memory::require(device, demand(self.args.size), demand)?;
        self.problems.iter().try_for_each(Problem::check_block_count)
    }

    fn run(&mut self, target: &Target, report: &Report) -> Result<()> {
        let (mut output, mut written) = (Output::open(&self.args)?, Ok(()));
        for &problem in &self.problems {
            let reference = match (self.args.no_verification, problem.input) {
                (true, _) => Err("--no-verification was given"),
                (_, Input::Original) => Err("the original input overflows, so nothing can be checked"),
                _ => Ok(&*self.references.entry(problem.rounds).or_insert_with(|| Reference::new(&problem))),
            };
            for &variant in &self.variants {
                let (case, mut config) = (problem.case(variant.name()), target.config());
                let outcome = variant.pipeline(target, problem, &mut config).and_then(|pipeline| {
                    let mut transform = Transform { problem, pipeline, reference };
                    let plan = Plan::Samples(self.args.num_runs);
                    harness::measure(&case.title(), &mut transform, plan)
                });
                let source = (variant, target.device.record.index);
                if let Some(measurement) = report.add(&case, target.device, config, outcome)
                    && *self.printed.get_or_insert(source) == source
                {
                    written = written.and(output.write(&case.name, &self.args, target.device, &measurement));
                }
            }
        }
        written
    }
}
