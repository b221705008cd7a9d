//! Building a plan's program, and giving its steps their buffers.

use crate::plan::data::{Argument, Compilation, Plan, Step, Summation};
use anyhow::{Context as _, Result};
use bytemuck::Pod;
use common::build::config::Config;
use common::build::target::Target;
use common::cl::admission::{self, Demand};
use common::cl::{Arg, Buffer, Launch, Program, Queue, Timeline};

/// The launches of one product, in order.
pub struct Kernels<T> {
    launches: Vec<Launch>,
    /// What they leave for each other. It is poisoned with C, so that no step can live off the warm-up.
    pub scratch: Vec<Buffer<T>>,
    pub summation: Summation,
    /// Where `tensor` leaves the format that it chose for this input.
    pub uses_tf32: Option<Buffer<u32>>,
}

/// Enables the lines that a kernel hides from the compiler in comments.
fn retarget(ptx: &str) -> String {
    ptx.replace(".target sm_90", ".target sm_90a").replace("//sm_90a ", "")
}

fn compile(target: &Target, plan: &Plan, config: &mut Config) -> Result<Program> {
    match plan.compilation {
        Compilation::Plain => target.build(&plan.files, config),
        Compilation::Tuned => target.build_tuned(&plan.files, config),
        Compilation::Hopper => {
            let plain = target.build_tuned(&plan.files, config)?;
            target.context.rebuild(&plain, &config.options(), retarget)
        }
    }
}

impl<T: Pod> Kernels<T> {
    /// `config` becomes the plan's, with what building adds to it.
    pub fn build(target: &Target, plan: &Plan, [a, b, c]: &[Arg; 3], config: &mut Config) -> Result<Self> {
        config.clone_from(&plan.config);
        // The tuner's plans, and a tuning file's, were not known when the problem was admitted.
        let demand = Demand {
            largest_buffer: plan.buffers().max().unwrap_or(0),
            device: plan.buffers().sum(),
            host: 0,
        };
        admission::require(target.device, demand, |_| demand)?;
        let (program, context) = (compile(target, plan, config)?, &target.context);
        let scratch = plan.scratch.iter().map(|bytes| context.fast_buffer(bytes.div_ceil(size_of::<T>())));
        let scratch = scratch.collect::<Result<Vec<Buffer<T>>>>()?;
        let counters =
            (plan.counters > 0).then(|| context.buffer_from(&vec![0u32; plan.counters])).transpose()?;
        let supply = |argument: &Argument| {
            Ok(match *argument {
                Argument::A => a.clone(),
                Argument::B => b.clone(),
                Argument::C => c.clone(),
                Argument::Scratch(index) => (&scratch[index]).into(),
                Argument::Counters => counters.as_ref().context("the plan has no counters")?.into(),
                Argument::Word(value) => (value as u32).into(),
                Argument::Long(value) => value.into(),
            })
        };
        let launch = |step: &Step| {
            program.launch(
                step.kernel,
                step.grid,
                &step.arguments.iter().map(supply).collect::<Result<Vec<_>>>()?,
            )
        };
        if let Some(setup) = &plan.setup {
            launch(setup)?.enqueue(&context.queue)?;
            context.queue.finish()?;
        }
        let launches = plan.steps.iter().map(launch).collect::<Result<_>>()?;
        Ok(Self {
            launches,
            scratch,
            summation: plan.summation,
            uses_tf32: counters.filter(|_| plan.chooses_parts),
        })
    }

    /// Passes over the plans that the driver refuses, but never one that only the user's edit has broken.
    pub fn build_first(
        target: &Target,
        plans: &[Plan],
        operands: &[Arg; 3],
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

    pub fn enqueue(&self, queue: &Queue, timeline: &mut Timeline) -> Result<()> {
        self.launches.iter().try_for_each(|launch| timeline.launch(launch, queue))
    }
}
