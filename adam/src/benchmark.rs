//! Runs each variant through the harness, and prints the original's lines.

use crate::args::Args;
use crate::check::{Checksums, check};
use crate::problem::{Input, Problem};
use crate::variants::{self, State};
use anyhow::Result;
use common::app::Benchmark;
use common::cl::{Context, Launch, Timeline};
use common::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::device::Device;
use common::harness::{self, Measurement, Plan, Workload};
use common::report::{Case, Report};
use common::target::{Knob, Target};
use common::verify::Verdict;
use common::{kernels, memory, say};

pub struct Adam {
    problem: Problem,
    variants: Vec<Variant>,
    printed: bool,
}

struct Optimiser<'a> {
    context: &'a Context,
    problem: &'a Problem,
    input: &'a Input,
    state: State,
    launch: Launch,
    checksums: &'a mut Checksums,
}

impl Workload for Optimiser<'_> {
    fn reset(&mut self) -> Result<()> {
        let (state, input) = (&self.state, self.input);
        [(&state.p, &input.p), (&state.m, &input.m), (&state.v, &input.v), (&state.g, &input.g)]
            .into_iter()
            .try_for_each(|(buffer, values)| buffer.write(values))
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.kernel(self.launch.enqueue(&self.context.queue)?)
    }

    fn check(&mut self) -> Result<Verdict> {
        let (verdict, checksums) = check(self.context, self.problem, self.input, &self.state)?;
        *self.checksums = checksums;
        Ok(verdict)
    }
}

fn print_original_lines(measurement: &Measurement, checksums: Checksums) {
    say!("Average kernel execution time {:.6} (ms)", 1e3 * measurement.timings.average_s());
    say!("{}", if measurement.verdict.passed() { "PASS" } else { "FAIL" });
    say!("Checksum: {:.6} {:.6}", checksums.host, checksums.device);
}

impl Benchmark for Adam {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] = kernels!["baseline.cl", "tuned.cl"];
    const KNOBS: &'static [Knob] = variants::KNOBS;

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn new(args: Args) -> Result<Self> {
        Ok(Self { problem: Problem::new(&args)?, variants: args.common.variants()?, printed: false })
    }

    fn cases(&self) -> Vec<Case> {
        self.variants.iter().map(|variant| self.problem.case(variant.name())).collect()
    }

    fn admit(&self, device: &Device) -> Result<()> {
        memory::require(device, Problem::demand(self.problem.size as u64), Problem::demand)
    }

    fn run(&mut self, target: &Target, report: &Report) -> Result<()> {
        let (context, problem) = (&target.context, &self.problem);
        let input = &Input::generate(problem.size);
        for (variant, case) in self.variants.iter().zip(self.cases()) {
            let (mut config, mut checksums) = (target.config(), Checksums::default());
            let outcome =
                variants::prepare(*variant, target, problem, &mut config).and_then(|(state, launch)| {
                    let mut optimiser =
                        Optimiser { context, problem, input, state, launch, checksums: &mut checksums };
                    harness::measure(&case.title(), &mut optimiser, Plan::Iterations(problem.repeat))
                });
            if let Some(measurement) = report.add(&case, target.device, config, outcome)
                && !std::mem::replace(&mut self.printed, true)
            {
                print_original_lines(&measurement, checksums);
            }
        }
        Ok(())
    }
}
