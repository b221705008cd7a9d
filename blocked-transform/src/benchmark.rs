//! Declares every variant of every instance.

use crate::args::{Args, Input};
use crate::legacy::Output;
use crate::probe::Probe;
use crate::problem::{Complex, Problem};
use crate::reference::Reference;
use crate::variants::{self, Variant};
use crate::workload::{Transform, UNCHECKED};
use crate::{csv_file, overheads};
use anyhow::{Result, ensure};
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::knob::Knob;
use common::kernel::target::Target;
use common::kernels;
use common::measure::harness::{Count, Measurement, Schedule};
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::output::atomic;
use common::program::benchmark::Benchmark;
use common::program::cli::{CommonArgs, Variant as _};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

pub struct BlockedTransform {
    args: Args,
    problems: Vec<Problem>,
    variants: Vec<Variant>,
    /// By the number of iterations.
    references: HashMap<usize, OnceCell<Reference>>,
    output: RefCell<Output>,
    /// The variant, and the index of the device, that the original's lines are for.
    printed: OnceCell<(Variant, u32)>,
}

impl BlockedTransform {
    fn reference(&self, problem: &Problem) -> Result<&Reference, &'static str> {
        match (self.args.no_verification, problem.input) {
            (true, _) => Err(UNCHECKED),
            (_, Input::Original) => Err("the original input overflows, so nothing can be checked"),
            _ => Ok(self.references[&problem.iterations].get_or_init(|| Reference::new(problem))),
        }
    }

    fn job(&self, problem: Problem, variant: Variant) -> Job<'_> {
        let schedule = Schedule::Batches(Count::Samples(self.args.num_runs));
        Job::new(vec![problem.instance(variant.name())], schedule, move |target, config| {
            let pipeline = variant.pipeline(target, problem, config)?;
            let print = Box::new(move |measurement: &Measurement| {
                let source = (variant, target.device.record.index);
                if *self.printed.get_or_init(|| source) != source {
                    return Ok(());
                }
                self.output.borrow_mut().write(&problem.name(), &self.args, target.device, measurement)
            });
            Ok(Box::new(Transform {
                problem,
                pipeline,
                reference: self.reference(&problem),
                print,
                probe: (!self.args.no_verification).then(|| Probe::new(problem.iterations)),
            }))
        })
    }
}

impl Benchmark for BlockedTransform {
    type Args = Args;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        kernels!["baseline.cl", "tuned.cl", "count.cl"].into()
    }

    fn knobs() -> Vec<Knob> {
        variants::KNOBS.into()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn ladders(_: &Args, _: Option<&Device>) -> Vec<Ladder> {
        vec![Ladder::new(
            "tuned",
            "--iterations 512",
            &[
                "--size 2^18 --block-size 2^13",
                "--size 2^20 --block-size 2^15",
                "--size 2^22 --block-size 2^17",
                "--size 2^24 --block-size 2^19",
                "--size 2^26 --block-size 2^21",
            ],
            4e-3,
        )]
    }

    fn new(args: Args) -> Result<Self> {
        ensure!(
            !args.common.json.as_deref().is_some_and(|json| atomic::is_same_file(json, &args.output))
                || args.prints_lines(),
            "--output and --json name the same file; give each a file of its own"
        );
        if !args.prints_lines() {
            csv_file::check_appendable(&args.output)?;
        }
        let (problems, variants) = (Problem::all(&args)?, args.common.variants()?);
        let references = problems.iter().map(|problem| (problem.iterations, OnceCell::new())).collect();
        Ok(Self {
            args,
            problems,
            variants,
            references,
            output: Output::Lines.into(),
            printed: OnceCell::new(),
        })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if self.args.floors {
            return admission::require(device, overheads::DEMAND, |_| overheads::DEMAND);
        }
        // One buffer holds the input when pinned, and the output too when the device works in place.
        let arrays_in_a_buffer = if self.args.common.choices.kernel_shape.is_cpu_on(device) { 2 } else { 1 };
        let demand = |size: u64| {
            let array = u128::from(size) * size_of::<Complex>() as u128;
            Demand { largest_buffer: arrays_in_a_buffer * array, device: array, host: 2 * array }
        };
        admission::require(device, demand(self.args.size), demand)?;
        self.problems.iter().try_for_each(Problem::check_block_count)
    }

    fn begin(&self, _: &Target) -> Result<()> {
        self.output.replace(Output::open(&self.args)?);
        Ok(())
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        if self.args.floors {
            return overheads::jobs();
        }
        let of_problem = |&problem| self.variants.iter().map(move |&variant| self.job(problem, variant));
        self.problems.iter().flat_map(of_problem).collect()
    }
}
