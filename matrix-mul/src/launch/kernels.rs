//! Building a plan's program, and giving its steps their buffers.

use crate::plan::data::{Argument, Compilation, Plan, Step, Summation};
use anyhow::{Context as _, Result};
use common::cl::admission::{self, Demand};
use common::cl::{Arg, Buffer, Launch, Program, Queue, Timeline};
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::unsupported;

/// A plan that is ready to run.
pub struct Kernels {
    /// For each set of operands, in order.
    pub launches: Vec<Vec<Launch>>,
    /// What they leave for each other. It is poisoned with C, so that no step can live off the warm-up.
    pub scratch: Vec<Buffer<u32>>,
    pub summation: Summation,
    /// Where `tensor` leaves the format that it chose for this input.
    pub uses_tf32: Option<Buffer<u32>>,
}

/// Builds tuned kernels, and then enables the lines that they hide from the compiler in comments.
pub fn build_for_hopper(target: &Target, files: &[&'static str], config: &mut Config) -> Result<Program> {
    let retarget = |ptx: &str| ptx.replace(".target sm_90", ".target sm_90a").replace("//sm_90a ", "");
    target.context.rebuild(&target.build_tuned(files, config)?, &config.options(), retarget)
}

fn compile(target: &Target, plan: &Plan, config: &mut Config) -> Result<Program> {
    match plan.compilation {
        Compilation::Plain => target.build(&plan.files, config),
        Compilation::Tuned => target.build_tuned(&plan.files, config),
        Compilation::Hopper => build_for_hopper(target, &plan.files, config),
    }
}

fn compile_apart(target: &Target, files: &[&'static str], config: &mut Config) -> Result<Program> {
    let mut own = Config::default();
    let program = target.build_tuned(files, &mut own);
    config.absorb(&own);
    program
}

impl Kernels {
    /// `operands` are one or more sets of A, B and C, or of A, B and an epilogue's arguments. `config` becomes the plan's, with
    /// what building adds to it.
    pub fn build(
        target: &Target,
        plan: &Plan,
        operands: &[impl AsRef<[Arg]>],
        config: &mut Config,
    ) -> Result<Self> {
        config.clone_from(&plan.config);
        // The tuner's plans, and a tuning file's, were not known when the problem was admitted.
        let demand = Demand {
            largest_buffer: plan.buffers().max().unwrap_or(0),
            device: plan.buffers().sum(),
            host: 0,
        };
        admission::require(target.device, demand, |_| demand)?;
        let apart =
            |step: &Step| step.own_files.map(|files| compile_apart(target, files, config)).transpose();
        let own_programs: Result<Vec<_>> = plan.steps.iter().map(apart).collect();
        let (program, context) = (compile(target, plan, config)?, &target.context);
        let own_programs = own_programs?;
        let scratch = plan.scratch.iter().map(|bytes| context.fast_buffer(bytes.div_ceil(4)));
        let scratch = scratch.collect::<Result<Vec<Buffer<u32>>>>()?;
        let (mut counters, mut launches) = (None, Vec::<Vec<Launch>>::new());
        for own in operands {
            let ([a, b], c) = own.as_ref().split_first_chunk().context("a product needs A and B")?;
            // What a setup leaves there describes its own operands.
            if plan.counters > 0 && (counters.is_none() || plan.setup.is_some()) {
                counters = Some(context.buffer_from(&vec![0u32; plan.counters])?);
            }
            let supply = |argument: &Argument| {
                Ok(match *argument {
                    Argument::A => vec![a.clone()],
                    Argument::B => vec![b.clone()],
                    Argument::C => c.to_vec(),
                    Argument::Scratch(index) => vec![(&scratch[index]).into()],
                    Argument::Counters => vec![counters.as_ref().context("the plan has no counters")?.into()],
                    Argument::Word(value) => vec![(value as u32).into()],
                    Argument::Long(value) => vec![value.into()],
                })
            };
            let launch = |(step, own): (&Step, &Option<Program>)| {
                let arguments = step.arguments.iter().map(supply).collect::<Result<Vec<_>>>()?;
                own.as_ref().unwrap_or(&program).launch(step.kernel, step.grid, &arguments.concat())
            };
            if let Some(setup) = &plan.setup {
                launch((setup, &None))?.enqueue(&context.queue)?;
                context.queue.finish()?;
            }
            launches.push(plan.steps.iter().zip(&own_programs).map(launch).collect::<Result<_>>()?);
        }
        let local_bytes = launches.iter().flatten().map(|launch| launch.local_bytes).max().unwrap_or(0);
        if local_bytes > plan.local_limit {
            unsupported!(
                "the driver counts {local_bytes} bytes of local memory, and the device allows {}",
                plan.local_limit
            );
        }
        if plan.local_bytes > 0 {
            config.note("local_memory", format!("{local_bytes} bytes"));
        }
        Ok(Self {
            launches,
            scratch,
            summation: plan.summation,
            uses_tf32: counters.filter(|_| plan.chooses_splits),
        })
    }

    /// Passes over the plans that the driver refuses, but never one that only the user's edit has broken.
    pub fn build_first(
        target: &Target,
        plans: &[Plan],
        operands: &[[Arg; 3]],
        config: &mut Config,
    ) -> Result<Self> {
        let (last, others) = plans.split_last().context("the variant has no plan")?;
        for plan in others {
            let built = Self::build(target, plan, operands, config);
            if built.is_ok() || target.builds_without_edits(&plan.files, config) {
                return built;
            }
        }
        Self::build(target, last, operands, config)
    }

    /// Starts the product of the operands at this position.
    pub fn enqueue(&self, operands: usize, queue: &Queue, timeline: &mut Timeline) -> Result<()> {
        self.launches[operands].iter().try_for_each(|launch| timeline.launch(launch, queue))
    }
}
