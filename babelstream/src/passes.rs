//! The kernels as a workload. They feed each other, so they are timed and checked together.

use crate::args::{Args, Format, Order};
use crate::operation::{ARRAY_NAMES, Elements, Operation, SCALAR, START};
use crate::phases::{self, Phases};
use crate::variants::{Filling, Stream};
use crate::{check, legacy, probe};
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::generic::scramble;
use common::check::real::Real;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::Timeline;
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use std::cell::Cell;

/// Rounding errors stay within upstream's 100 epsilon for this many passes, and values far from subnormal.
const MOST_PASSES_IN_A_ROW: u64 = 128;

pub struct Passes<'a, T: Real> {
    stream: Stream<'a, T>,
    args: &'a Args,
    printed: &'a Cell<bool>,
    selected: usize,
    /// The kernel whose output has not been checked yet.
    latest: Option<usize>,
    /// What a refill restores.
    origin: Elements,
    expected: Elements,
    passes_since_refill: u64,
    latest_sum: Option<f64>,
    /// The digest of the output, where each call must leave the same.
    repeated: Option<u64>,
    /// How many places have been drawn for changing an input.
    draws: u64,
    arrays: Worst,
    sums: Worst,
    /// One for each kernel.
    checksums: Vec<f64>,
    phases: Option<Phases>,
}

impl<'a, T: Real> Passes<'a, T> {
    pub fn new(stream: Stream<'a, T>, args: &'a Args, printed: &'a Cell<bool>) -> Self {
        Self {
            stream,
            args,
            printed,
            selected: 0,
            latest: None,
            origin: START,
            expected: START,
            passes_since_refill: 0,
            latest_sum: None,
            repeated: None,
            draws: 0,
            arrays: Worst::default(),
            sums: Worst::default(),
            checksums: vec![f64::NAN; args.operations().len()],
            phases: None,
        }
    }

    fn operation(&self) -> Operation {
        self.args.operations()[self.selected]
    }

    /// The array that an instance's kernel writes, if nothing reads it before the same call overwrites it.
    fn overwritten_output(&self, instance: usize) -> Option<usize> {
        let operation = self.args.operations()[instance];
        let repeats = self.args.order == Order::Isolated || self.args.operations().len() == 1;
        operation.output().filter(|_| repeats && operation != Operation::Nstream)
    }

    fn refill(&mut self) -> Result<()> {
        self.expected = self.origin.map(|value| T::nearest(value).widen());
        (self.passes_since_refill, self.repeated) = (0, None);
        self.stream.fill(Filling::Uniform(self.origin))
    }

    /// Judges the arrays before something overwrites what the latest calls left.
    fn check_arrays(&mut self) -> Result<()> {
        let Some(latest) = self.latest.take() else { return Ok(()) };
        self.arrays = self.arrays.merge(check::uniform_arrays(&self.stream, self.expected)?);
        if let Some(output) = self.overwritten_output(latest) {
            self.draws += 2;
            let places =
                [self.draws, self.draws + 1].map(|draw| (scramble(draw) >> 16) as usize % self.stream.size);
            let operation = self.args.operations()[latest];
            let inputs = (0..3).filter(|&array| array != output).zip(places);
            self.arrays = self.arrays.merge(probe::changed_inputs(&mut self.stream, operation, inputs)?);
        }
        let first = if self.args.order == Order::Isolated { latest } else { 0 };
        for instance in first..=latest {
            if let Some(output) = self.args.operations()[instance].output() {
                self.checksums[instance] = check::element(&self.stream, output, 0)?;
            }
        }
        Ok(())
    }

    /// Whether another pass could outgrow the tolerance or overflow Dot.
    fn needs_refill(&self) -> bool {
        let dot = self.expected[0] * self.expected[1] * self.stream.size as f64;
        self.passes_since_refill == MOST_PASSES_IN_A_ROW || !T::nearest(64.0 * dot).widen().is_finite()
    }
}

impl<T: Real> Workload for Passes<'_, T> {
    fn load(&mut self) -> Result<()> {
        self.origin = START;
        self.refill()
    }

    fn probe(&mut self) -> Result<Probe> {
        let operation = self.operation();
        probe::run(&mut self.stream, operation).map(Probe::from)
    }

    fn select(&mut self, instance: usize) {
        self.selected = instance;
    }

    fn dataflow(&mut self) -> Dataflow<'_> {
        let Stream { context, arrays, partial_sums, .. } = &self.stream;
        let access = match self.operation() {
            Operation::Nstream => Access::InPlace,
            _ if self.overwritten_output(self.selected).is_some() => Access::Output,
            _ => Access::Forwarded,
        };
        let output = self.operation().output().map(|array| (ARRAY_NAMES[array], &arrays[array]));
        let (name, buffer) = output.unwrap_or(("the partial sums", partial_sums));
        Dataflow::Feedback(vec![Array::device(name, access, context, buffer)])
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("to see that an element is done, a kernel must read more than doing it takes")
    }

    fn before_sample(&mut self) -> Result<()> {
        let isolated = self.args.order == Order::Isolated;
        if isolated && self.latest.is_some_and(|latest| latest != self.selected) {
            self.check_arrays()?;
            // Each kernel starts from what those before it left.
            (self.origin, self.repeated) = (self.expected, None);
            if self.selected == 0 {
                self.load()?;
            }
        }
        if isolated || self.selected == 0 {
            if self.needs_refill() {
                self.check_arrays()?;
                self.refill()?;
            }
            self.passes_since_refill += 1;
        }
        if self.operation() == Operation::Dot { self.stream.partial_sums.poison() } else { Ok(()) }
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.latest_sum = self.stream.call(self.operation(), timeline)?;
        Ok(())
    }

    fn after_sample(&mut self) -> Result<()> {
        self.latest = Some(self.selected);
        self.expected = self.operation().apply(self.expected, T::nearest(SCALAR).widen());
        if let Some(output) = self.overwritten_output(self.selected) {
            let digest = self.stream.context.digest(&self.stream.arrays[output])?;
            if *self.repeated.get_or_insert(digest) != digest {
                self.arrays.observe(Comparison::exact(
                    "the count of outputs that like calls left",
                    0,
                    2.0,
                    1.0,
                ));
            }
        }
        if let Some(sum) = self.latest_sum {
            self.sums.observe(check::uniform_dot(&self.stream, sum)?);
            self.checksums[self.selected] = sum;
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<Verdict> {
        self.check_arrays()?;
        if self.args.format == Format::Release5 && !self.printed.get() && self.phases.is_none() {
            self.arrays = self.arrays.merge(self.phases.insert(phases::measure(&mut self.stream)?).worst);
        }
        let operation = self.operation();
        // Dot reports its own bound, unless the arrays that it summed were wrong.
        let timed = if operation == Operation::Dot && self.arrays.passed() { self.sums } else { self.arrays };
        Ok(timed.verdict(1.0, self.checksums[self.selected]))
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        if !self.printed.replace(true) {
            let Stream { context, reduction, .. } = self.stream;
            legacy::print(self.args, context.device, reduction, self.phases.as_ref(), measurements);
        }
        Ok(())
    }
}
