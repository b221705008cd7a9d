//! One product, on a device or on the host, as the harness sees it.

use crate::probe;
use crate::problem::{Matrices, Shape};
use anyhow::Result;
use common::cl::{Buffer, Context, Launch, Timeline};
use common::config::Config;
use common::digest;
use common::harness::{Measurement, Workload};
use common::real::Real;
use common::verify::{Spoiler, Verdict, Worst};

/// The matrices on a device.
#[derive(Clone)]
pub struct Operands<'a, T> {
    pub context: &'a Context,
    pub shape: Shape,
    pub a: Buffer<T>,
    pub b: Buffer<T>,
    pub c: Buffer<T>,
}

/// What is done with C.
pub trait Judge<T> {
    fn judge(&self, c: &[T]) -> Verdict;
    /// Prints and saves what the user asked for. `c` fetches the last product.
    fn announce(&self, _verdict: &Verdict, _c: &dyn Fn() -> Result<Vec<T>>) -> Result<()> {
        Ok(())
    }
}

impl<'a, T: Real> Operands<'a, T> {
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
pub struct Steps<T> {
    pub launches: Vec<Launch>,
    /// What they leave for each other. It is poisoned with C, so that no step can live off the warm-up.
    pub scratch: Vec<Buffer<T>>,
    /// Where `tensor` leaves the format that it chose for this input.
    pub use_tf32: Option<Buffer<u32>>,
}

impl<T> From<Launch> for Steps<T> {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], scratch: Vec::new(), use_tf32: None }
    }
}

pub struct OnDevice<'a, T, J> {
    matrices: &'a Matrices<T>,
    operands: Operands<'a, T>,
    steps: Steps<T>,
    judge: J,
    holds_input: bool,
    spoiler: Spoiler,
}

impl<'a, T: Real, J> OnDevice<'a, T, J> {
    pub fn new(matrices: &'a Matrices<T>, operands: Operands<'a, T>, steps: Steps<T>, judge: J) -> Self {
        Self { matrices, operands, steps, judge, holds_input: false, spoiler: Spoiler::default() }
    }

    fn poison(&self) -> Result<()> {
        self.steps.scratch.iter().chain([&self.operands.c]).try_for_each(Buffer::poison)
    }
}

impl<T: Real, J: Judge<T>> Workload for OnDevice<'_, T, J> {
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
                .try_for_each(|index| buffer.poke(index, T::nearest(Spoiler::VALUE.into())))?;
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
            config.note("parts", if use_tf32.to_vec()?[0] == 0 { "scaled f16" } else { "tf32" });
        }
        self.judge.announce(&measurements[0].verdict, &|| self.operands.c.to_vec())
    }
}

pub struct OnHost<'a, T, J> {
    pub matrices: &'a Matrices<T>,
    pub c: Vec<T>,
    pub judge: J,
}

impl<T: Real, J: Judge<T>> Workload for OnHost<'_, T, J> {
    fn reset(&mut self) -> Result<()> {
        self.c.clear();
        self.c.resize(self.matrices.shape.m * self.matrices.shape.n, T::nearest(f64::NAN));
        Ok(())
    }

    fn enqueue(&mut self, _: &mut Timeline) -> Result<()> {
        let Matrices { shape: Shape { m, k, n }, a, b, .. } = self.matrices;
        for i in 0..*m {
            for j in 0..*n {
                self.c[i * n + j] = (0..*k)
                    .map(|depth| a[i * k + depth] * b[depth * n + j])
                    .fold(T::zeroed(), |sum, term| sum + term);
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
