//! The timed passes. The kernels feed each other, so they are timed and checked together.

use crate::args::{Args, Order};
use crate::check;
use crate::operation::{Elements, Operation, SCALAR, START};
use crate::real::Real;
use crate::variants::Stream;
use anyhow::Result;
use common::cl::Timeline;
use common::harness::Measurement;
use common::output::progress;
use common::timing::{Sample, Timings};
use common::verify::Worst;

/// Rounding errors stay within upstream's 100 epsilon for this many passes, and values far from subnormal.
const MOST_PASSES_IN_A_ROW: u64 = 128;

#[derive(Clone, Default)]
struct Tally {
    timings: Timings,
    /// Dot's sums.
    worst: Worst,
    checksum: f64,
}

/// The arrays between one fill and the next.
struct Stretch<'s, 'a, T: Real> {
    stream: &'s mut Stream<'a, T>,
    /// What a fresh start restores.
    origin: Elements,
    expected: Elements,
    passes: u64,
    worst: Worst,
}

impl<T: Real> Stretch<'_, '_, T> {
    fn scalar() -> f64 {
        T::nearest(SCALAR).widen()
    }

    fn start(&mut self) -> Result<()> {
        (self.expected, self.passes) = (self.origin.map(|value| T::nearest(value).widen()), 0);
        self.stream.fill(Some(self.origin), SCALAR)
    }

    fn check(&mut self) -> Result<()> {
        self.worst = self.worst.merge(check::uniform_arrays(self.stream, self.expected)?);
        Ok(())
    }

    /// Whether another pass could outgrow the tolerance or overflow Dot.
    fn is_spent(&self) -> bool {
        let dot = self.expected[0] * self.expected[1] * self.stream.size as f64;
        self.passes == MOST_PASSES_IN_A_ROW || !T::nearest(64.0 * dot).widen().is_finite()
    }

    fn pass(&mut self, operations: &[Operation], tallies: &mut [Tally], counts: bool) -> Result<()> {
        if self.is_spent() {
            self.check()?;
            self.start()?;
        }
        self.passes += 1;

        for (&operation, tally) in operations.iter().zip(tallies) {
            if operation == Operation::Dot {
                self.stream.partial_sums.poison()?;
            }
            let mut sum = None;
            let sample =
                Sample::take(1, |timeline| self.stream.call(operation, timeline).map(|got| sum = got))?;
            if counts {
                tally.timings.push(sample);
            }
            self.expected = operation.apply(self.expected, Self::scalar());
            if let Some(sum) = sum {
                tally.worst.observe(check::uniform_dot(self.stream, sum)?);
                tally.checksum = sum;
            }
        }
        Ok(())
    }
}

/// One measurement for each of the chosen kernels.
pub fn measure<T: Real>(title: &str, stream: &mut Stream<T>, args: &Args) -> Result<Vec<Measurement>> {
    let operations = args.operations();
    let bar = progress::bar(title, (args.numtimes + 2) * operations.len() as u64);
    let mut stretch = Stretch { stream, origin: START, expected: START, passes: 0, worst: Worst::default() };
    stretch.start()?;
    for &operation in operations {
        stretch.stream.call(operation, &mut Timeline::default())?;
    }
    stretch.start()?;

    let mut tallies = vec![Tally::default(); operations.len()];
    let together = if args.order == Order::Classic { operations.len() } else { 1 };
    for (operations, tallies) in operations.chunks(together).zip(tallies.chunks_mut(together)) {
        for pass in 0..args.numtimes {
            stretch.pass(operations, tallies, pass > 0)?;
            bar.inc(together as u64);
        }
        // The next kernel starts from what these left, and may overwrite it.
        stretch.check()?;
        stretch.origin = stretch.expected;
        for (operation, tally) in operations.iter().zip(tallies) {
            if let Some(output) = operation.output() {
                tally.checksum = check::first_element(stretch.stream, output)?;
            }
        }
    }

    bar.set_message(format!("{title}: checking"));
    let arrays = stretch.worst;
    let conclude = |(&operation, tally): (&Operation, Tally)| {
        let pattern = check::on_pattern(stream, operation)?;
        bar.inc(2);
        // Dot reports its own bound, unless the arrays that it summed were wrong.
        let timed = if operation == Operation::Dot && arrays.passed() { tally.worst } else { arrays };
        let worst = if pattern.passed() { timed } else { pattern };
        Ok(Measurement { timings: tally.timings, verdict: worst.verdict(1.0, tally.checksum) })
    };
    operations.iter().zip(tallies).map(conclude).collect()
}
