//! One product, on a device or on the host, as the harness sees it.

use crate::check::problem::Problem;
use crate::launch::kernels::Kernels;
use crate::launch::operands::Operands;
use crate::plan::data::Summation;
use anyhow::Result;
use bytemuck::Zeroable;
use common::base::digest;
use common::build::config::Config;
use common::check::perturb::{Perturbable, Perturber};
use common::check::verify::{Verdict, Worst};
use common::cl::{Buffer, Output, Timeline};
use common::measure::harness::{Evidence, Measurement, Values, Workload};
use std::cell::Cell;
use std::rc::Rc;

/// Prints and saves what the user asked for. It gets the verdict, and a way to fetch the last C.
pub type Announce<'a, T> = Box<dyn Fn(&Verdict, &dyn Fn() -> Result<Vec<T>>) -> Result<()> + 'a>;

pub fn silence<'a, T>() -> Announce<'a, T> {
    Box::new(|_, _| Ok(()))
}

pub struct OnDevice<'a, P: Problem> {
    problem: Rc<P>,
    operands: Operands<'a, P::Element>,
    kernels: Kernels<P::Element>,
    announce: Announce<'a, P::Element>,
    holds_input: bool,
    /// The kernels' seconds in the probe.
    probe_s: Cell<f64>,
    perturber: Perturber,
}

impl<'a, P: Problem> OnDevice<'a, P> {
    pub fn new(
        problem: Rc<P>,
        operands: Operands<'a, P::Element>,
        kernels: Kernels<P::Element>,
        announce: Announce<'a, P::Element>,
    ) -> Self {
        Self {
            problem,
            operands,
            kernels,
            announce,
            holds_input: false,
            probe_s: Cell::default(),
            perturber: Perturber::default(),
        }
    }

    fn multiply(&self, timeline: &mut Timeline) -> Result<()> {
        self.kernels.enqueue(&self.operands.context.queue, timeline)
    }

    fn outputs(&self) -> impl Iterator<Item = &Buffer<P::Element>> {
        self.kernels.scratch.iter().chain([&self.operands.c])
    }
}

impl<P: Problem> Workload for OnDevice<'_, P> {
    fn reset(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.holds_input, true) {
            for ((name, buffer), values) in
                [("A", &self.operands.a), ("B", &self.operands.b)].into_iter().zip(self.problem.inputs())
            {
                buffer.write(values)?;
                self.operands.context.freeze(name, buffer)?;
            }
        }
        self.outputs().try_for_each(Buffer::poison)
    }

    fn probe(&mut self) -> Result<Option<Worst>> {
        self.holds_input = false;
        self.outputs().try_for_each(Buffer::poison)?;
        let multiply = || {
            self.probe_s.set(Timeline::kernel_seconds(|timeline| self.multiply(timeline))?);
            Ok(())
        };
        self.problem.probe(&self.operands, &multiply).map(Some)
    }

    /// Scratch is perturbed too, so that no step can keep its work from an earlier product.
    fn before_sample(&mut self) -> Result<()> {
        for buffer in &self.kernels.scratch {
            let indices = self.perturber.next_indices(buffer.length());
            indices.into_iter().try_for_each(|index| buffer.poke(index, P::Element::WILD))?;
        }
        self.perturber.perturb(&self.operands.c, self.operands.c.length())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.multiply(timeline)
    }

    fn after_sample(&mut self) -> Result<()> {
        self.perturber.look(&self.operands.c)
    }

    fn evidence(&self) -> Evidence {
        Evidence::Outputs(vec![Output::Overwritten(self.operands.c.as_bytes())])
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        self.operands.context.digest(&self.operands.c).map(Some)
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(self.perturber.judge(self.problem.judge(&self.operands.c.to_vec()?, self.kernels.summation)))
    }

    fn rough_times(&mut self, sampled_s: f64) -> Result<Option<[f64; 2]>> {
        Ok(Some([self.probe_s.get(), sampled_s]))
    }

    fn time_on(&mut self, values: Values) -> Result<Option<f64>> {
        self.outputs().try_for_each(|buffer| values.rewrite(buffer, 0xff))?;
        Timeline::kernel_seconds(|timeline| self.multiply(timeline)).map(Some)
    }

    fn conclude(&mut self, measurements: &[Measurement], config: &mut Config) -> Result<()> {
        if let Some(uses_tf32) = &self.kernels.uses_tf32 {
            config.note("parts", if uses_tf32.to_vec()?[0] == 0 { "scaled f16" } else { "tf32" });
        }
        (self.announce)(&measurements[0].verdict, &|| self.operands.c.to_vec())
    }
}

pub struct OnHost<'a, P: Problem> {
    problem: Rc<P>,
    c: Vec<P::Element>,
    summation: Summation,
    announce: Announce<'a, P::Element>,
}

impl<'a, P: Problem> OnHost<'a, P> {
    pub fn new(problem: Rc<P>, announce: Announce<'a, P::Element>) -> Self {
        Self {
            c: vec![P::Element::zeroed(); problem.output_length()],
            problem,
            summation: Summation::of(0),
            announce,
        }
    }
}

impl<P: Problem> Workload for OnHost<'_, P> {
    fn reset(&mut self) -> Result<()> {
        // Every bit set is a NaN.
        bytemuck::cast_slice_mut::<_, u8>(&mut self.c).fill(0xff);
        Ok(())
    }

    fn enqueue(&mut self, _: &mut Timeline) -> Result<()> {
        self.summation = self.problem.multiply_on_host(&mut self.c)?;
        Ok(())
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        Ok(Some(digest::of(bytemuck::cast_slice(&self.c))))
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(self.problem.judge(&self.c, self.summation))
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        (self.announce)(&measurements[0].verdict, &|| Ok(self.c.clone()))
    }
}
