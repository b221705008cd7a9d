//! One product, on a device or on the host, as the harness sees it.

use crate::check::matrix::Matrix;
use crate::check::problem::Problem;
use crate::launch::kernels::Kernels;
use crate::launch::operands::Operands;
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::real::Real;
use common::check::verify::Verdict;
use common::cl::{Arg, Context, Timeline};
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use std::rc::Rc;

/// Prints and saves what the user asked for. It gets the verdict, and a way to fetch the last C.
pub type Announce<'a> = Box<dyn Fn(&Verdict, &dyn Fn() -> Result<Matrix>) -> Result<()> + 'a>;

pub struct OnDevice<'a> {
    context: &'a Context,
    problem: Rc<dyn Problem>,
    copies: Vec<Operands>,
    copy: usize,
    kernels: Kernels,
    announce: Announce<'a>,
}

impl<'a> OnDevice<'a> {
    /// `build` gets each copy's buffers, of these bytes. The reference can take long, so `problem` is called only after that.
    pub fn new(
        context: &'a Context,
        bytes: [u128; 3],
        copies: usize,
        problem: impl FnOnce() -> Rc<dyn Problem>,
        build: impl FnOnce(&[[Arg; 3]]) -> Result<Kernels>,
    ) -> Result<Self> {
        let bytes = bytes.map(|bytes| bytes as usize);
        let copies = (0..copies).map(|_| Operands::allocate(context, bytes)).collect::<Result<Vec<_>>>()?;
        let kernels = build(&copies.iter().map(Operands::arguments).collect::<Vec<_>>())?;
        Ok(Self { context, problem: problem(), copies, copy: 0, kernels, announce: Box::new(|_, _| Ok(())) })
    }

    pub fn announcing(self, announce: Announce<'a>) -> Self {
        Self { announce, ..self }
    }

    fn write(&self, [a, b]: &[Matrix; 2]) -> Result<()> {
        self.copies[self.copy].a.write(a.view())?;
        self.copies[self.copy].b.write(b.view())
    }

    fn read(&self) -> Result<Matrix> {
        let mut c = Matrix::zeroed(self.problem.output());
        self.copies[self.copy].c.read(0, c.view_mut()).map(|()| c)
    }
}

impl Workload for OnDevice<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let (Operands { a, b, c }, array) = (&self.copies[self.copy], |name, access, buffer| {
            Array::device(name, access, self.context, buffer)
        });
        let scratch = self.kernels.scratch.iter().map(|buffer| array("scratch", Access::Scratch, buffer));
        let c = array("C", Access::Output, c).of_numbers(self.problem.output().1.bytes());
        Dataflow::Repeating(
            [array("A", Access::Input, a), array("B", Access::Input, b), c]
                .into_iter()
                .chain(scratch)
                .collect(),
        )
    }

    fn copies(&self) -> usize {
        self.copies.len()
    }

    fn select_copy(&mut self, copy: usize) {
        self.copy = copy;
    }

    fn load(&mut self) -> Result<()> {
        self.write(self.problem.inputs())
    }

    fn probe(&mut self) -> Result<Probe> {
        let multiply = |inputs: &[Matrix; 2]| {
            self.write(inputs)?;
            Timeline::kernel_seconds(|timeline| {
                self.kernels.enqueue(self.copy, &self.context.queue, timeline)
            })?;
            self.read()
        };
        self.problem.probe(&multiply, self.kernels.summation).map(Probe::from)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.kernels.enqueue(self.copy, &self.context.queue, timeline)
    }

    fn compare(&mut self) -> Result<Verdict> {
        Ok(self.problem.judge(&self.read()?, self.kernels.summation))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }

    fn conclude(&mut self, measurements: &[Measurement], config: &mut Config) -> Result<()> {
        if let Some(uses_tf32) = &self.kernels.uses_tf32 {
            config.note("parts", if uses_tf32.to_vec()?[0] == 0 { "scaled f16" } else { "tf32" });
        }
        (self.announce)(&measurements[0].verdict, &|| self.read())
    }
}

/// The original's triple loop, on one core.
pub struct OnHost<'a> {
    problem: Rc<dyn Problem>,
    c: Matrix,
    announce: Announce<'a>,
}

fn multiply<T: Real>([a, b]: &[Matrix; 2], c: &mut Matrix) {
    let (m, k, n, a, b, c) = (a.rows, a.columns, b.columns, a.view::<T>(), b.view::<T>(), c.view_mut::<T>());
    for i in 0..m {
        for j in 0..n {
            c[i * n + j] = (0..k)
                .map(|depth| a[i * k + depth] * b[depth * n + j])
                .fold(T::zeroed(), |sum, term| sum + term);
        }
    }
}

impl<'a> OnHost<'a> {
    pub fn new(problem: Rc<dyn Problem>, announce: Announce<'a>) -> Self {
        Self { c: Matrix::zeroed(problem.output()), problem, announce }
    }
}

const NO_KERNEL: &str = "it is our own loop, which no kernel file can change";

impl Workload for OnHost<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let number_bytes = self.c.format.bytes();
        Dataflow::Repeating(vec![
            Array::host("C", Access::Output, self.c.view_mut::<u8>()).of_numbers(number_bytes),
        ])
    }

    fn load(&mut self) -> Result<()> {
        Ok(())
    }

    fn probe(&mut self) -> Result<Probe> {
        Ok(Probe::Exempt(NO_KERNEL))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt(NO_KERNEL)
    }

    fn enqueue(&mut self, _: &mut Timeline) -> Result<()> {
        let multiply = if self.c.format == Format::F64 { multiply::<f64> } else { multiply::<f32> };
        multiply(self.problem.inputs(), &mut self.c);
        Ok(())
    }

    fn compare(&mut self) -> Result<Verdict> {
        Ok(self.problem.judge(&self.c, Summation::of(self.problem.inputs()[0].columns)))
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        (self.announce)(&measurements[0].verdict, &|| Ok(self.c.clone()))
    }
}
