//! One product, on a device or on the host, as the harness sees it.

use crate::probe;
use crate::problem::{Matrices, Shape};
use anyhow::Result;
use common::cl::{Buffer, Context, Launch, Timeline};
use common::config::Config;
use common::digest;
use common::harness::{Measurement, Workload};
use common::verify::{Spoiler, Verdict, Worst};

/// The matrices on a device.
#[derive(Clone)]
pub struct Operands<'a> {
    pub context: &'a Context,
    pub shape: Shape,
    pub a: Buffer<f32>,
    pub b: Buffer<f32>,
    pub c: Buffer<f32>,
}

/// What is done with C.
pub trait Judge {
    fn judge(&self, c: &[f32]) -> Verdict;
    /// Prints and saves what the user asked for. `c` fetches the last product.
    fn announce(&self, _verdict: &Verdict, _c: &dyn Fn() -> Result<Vec<f32>>) -> Result<()> {
        Ok(())
    }
}

impl<'a> Operands<'a> {
    pub fn allocate(context: &'a Context, shape: Shape) -> Result<Self> {
        let Shape { m, k, n } = shape;
        Ok(Self {
            context,
            shape,
            a: context.fast_buffer(m * k)?,
            b: context.fast_buffer(k * n)?,
            c: context.fast_buffer(m * n)?,
        })
    }
}

/// The kernels of one product, in order.
#[derive(Default)]
pub struct Steps {
    pub launches: Vec<Launch>,
    /// What they leave for each other. It is poisoned with C, so that no step can live off the warm-up.
    pub scratch: Vec<Buffer<f32>>,
    /// Where `tensor` leaves the format that it chose for this input.
    pub use_tf32: Option<Buffer<u32>>,
}

impl From<Launch> for Steps {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], ..Self::default() }
    }
}

pub struct OnDevice<'a, J> {
    matrices: &'a Matrices,
    operands: Operands<'a>,
    steps: Steps,
    judge: J,
    holds_input: bool,
    spoiler: Spoiler,
}

impl<'a, J> OnDevice<'a, J> {
    pub fn new(matrices: &'a Matrices, operands: Operands<'a>, steps: Steps, judge: J) -> Self {
        Self { matrices, operands, steps, judge, holds_input: false, spoiler: Spoiler::default() }
    }

    fn poison(&self) -> Result<()> {
        self.steps.scratch.iter().chain([&self.operands.c]).try_for_each(Buffer::poison)
    }
}

impl<J: Judge> Workload for OnDevice<'_, J> {
    fn reset(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.holds_input, true) {
            for (name, buffer, values) in
                [("A", &self.operands.a, &self.matrices.a), ("B", &self.operands.b, &self.matrices.b)]
            {
                buffer.write(values)?;
                self.operands.context.freeze(name, buffer)?;
            }
        }
        self.poison()
    }

    /// The second product finds what the first left in C and in the scratch buffers.
    fn probe(&mut self) -> Result<Option<Worst>> {
        self.holds_input = false;
        self.poison()?;
        let multiply = || {
            self.steps
                .launches
                .iter()
                .try_for_each(|launch| launch.enqueue(&self.operands.context.queue).map(drop))
        };
        Ok(Some(
            probe::single_terms(&self.operands, &multiply)?
                .merge(probe::all_terms(&self.operands, &multiply)?),
        ))
    }

    /// Scratch is spoiled too, so that no step can keep its work from an earlier product.
    fn before_sample(&mut self) -> Result<()> {
        for buffer in self.steps.scratch.iter().chain([&self.operands.c]) {
            self.spoiler
                .next_indices(buffer.length())
                .into_iter()
                .try_for_each(|index| buffer.poke(index, Spoiler::VALUE))?;
        }
        Ok(())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        let queue = &self.operands.context.queue;
        self.steps.launches.iter().try_for_each(|launch| timeline.launch(launch, queue))
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        self.operands.context.digest(&self.operands.c).map(Some)
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(self.judge.judge(&self.operands.c.to_vec()?))
    }

    fn conclude(&mut self, measurements: &[Measurement], config: &mut Config) -> Result<()> {
        if let Some(use_tf32) = &self.steps.use_tf32 {
            config.note("parts", if use_tf32.to_vec()? == [0] { "scaled f16" } else { "tf32" });
        }
        self.judge.announce(&measurements[0].verdict, &|| self.operands.c.to_vec())
    }
}

pub struct OnHost<'a, J> {
    pub matrices: &'a Matrices,
    pub c: Vec<f32>,
    pub judge: J,
}

impl<J: Judge> Workload for OnHost<'_, J> {
    fn reset(&mut self) -> Result<()> {
        self.c.clear();
        self.c.resize(self.matrices.shape.m * self.matrices.shape.n, f32::NAN);
        Ok(())
    }

    fn enqueue(&mut self, _: &mut Timeline) -> Result<()> {
        let Matrices { shape: Shape { m, k, n }, a, b, .. } = self.matrices;
        for i in 0..*m {
            for j in 0..*n {
                self.c[i * n + j] = (0..*k).map(|depth| a[i * k + depth] * b[depth * n + j]).sum();
            }
        }
        Ok(())
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        Ok(Some(digest::of(bytemuck::cast_slice(&self.c))))
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(self.judge.judge(&self.c))
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        self.judge.announce(&measurements[0].verdict, &|| Ok(self.c.clone()))
    }
}
