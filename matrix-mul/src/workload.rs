//! One product, on a device or on the host, as the harness sees it.

use crate::problem::{Matrices, Shape};
use anyhow::Result;
use common::cl::{Buffer, Context, Launch, Timeline};
use common::harness::Workload;
use common::verify::Verdict;

/// The matrices on a device.
pub struct Operands<'a> {
    pub context: &'a Context,
    pub shape: Shape,
    pub a: Buffer<f32>,
    pub b: Buffer<f32>,
    pub c: Buffer<f32>,
}

/// Gives its verdict on C.
pub type Judge<'a> = &'a mut dyn FnMut(&[f32]) -> Result<Verdict>;

impl<'a> Operands<'a> {
    pub fn upload(context: &'a Context, matrices: &Matrices) -> Result<Self> {
        let shape @ Shape { m, k, n } = matrices.shape;
        let (a, b, c) =
            (context.fast_buffer(m * k)?, context.fast_buffer(k * n)?, context.fast_buffer(m * n)?);
        a.write(&matrices.a)?;
        b.write(&matrices.b)?;
        Ok(Self { context, shape, a, b, c })
    }
}

/// The kernels of one product, in order.
pub struct Steps {
    pub launches: Vec<Launch>,
    /// What they leave for each other. It is poisoned with C, so that no step can live off the warm-up.
    pub scratch: Vec<Buffer<f32>>,
}

impl From<Launch> for Steps {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], scratch: Vec::new() }
    }
}

pub struct OnDevice<'a> {
    pub operands: &'a Operands<'a>,
    pub steps: &'a Steps,
    pub judge: Judge<'a>,
}

impl Workload for OnDevice<'_> {
    fn reset(&mut self) -> Result<()> {
        self.steps.scratch.iter().chain([&self.operands.c]).try_for_each(Buffer::poison)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        let queue = &self.operands.context.queue;
        self.steps.launches.iter().try_for_each(|launch| timeline.kernel(launch.enqueue(queue)?))
    }

    fn check(&mut self) -> Result<Verdict> {
        (self.judge)(&self.operands.c.to_vec()?)
    }
}

pub struct OnHost<'a> {
    pub matrices: &'a Matrices,
    pub c: Vec<f32>,
    pub judge: Judge<'a>,
}

impl Workload for OnHost<'_> {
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

    fn check(&mut self) -> Result<Verdict> {
        (self.judge)(&self.c)
    }
}
