//! Untimed launches on generic values, with constants under which each term and each bit shows in turn.

use crate::args::Constants;
use crate::check::Errors;
use crate::problem::{Element, Problem};
use crate::reference::{Bounded, LANES, Reference};
use crate::variants::Kernel;
use anyhow::Result;
use common::check::generic::spanning;
use common::check::verify::Worst;
use common::cl::{Buffer, Context};
use rayon::prelude::*;

/// Past this many steps the averages forget, since rounding would otherwise hide more than it shows.
const LONGEST_MEMORY: f32 = 256.0;

struct Probe {
    problem: Problem,
    /// The input repeats these, so that every element can be checked.
    elements: Vec<Element>,
}

impl Probe {
    /// The magnitudes of p, m and g run from 2^`least` to 2^`most`, and those of v over their squares.
    fn new(problem: Problem, [least, most]: [i32; 2]) -> Self {
        let Constants { beta1, beta2, .. } = problem.constants;
        let draw = |number: u64| spanning(number, least, most) as f32;
        // Larger averages would outweigh the gradient once they are corrected.
        let element = |i: u64| Element {
            p: draw(4 * i),
            m: draw(4 * i + 1) * (1.0 - beta1),
            v: draw(4 * i + 2).powi(2) * (1.0 - beta2),
            g: draw(4 * i + 3),
        };
        let elements = (0..if problem.steps <= 1 << 14 { 1021 } else { 31 }).map(element).collect();
        Self { problem: Problem { repeat: 1, ..problem }, elements }
    }

    /// Every step shows: the bias corrections are still moving at the last, and epsilon is as large as v.
    fn long_memory(problem: &Problem) -> Self {
        let memory = (problem.steps as f32).min(LONGEST_MEMORY);
        let constants = Constants {
            beta1: 1.0 - 1.7 / (memory + 2.0),
            beta2: 1.0 - 0.7 / (memory + 1.0),
            step_size: 0.9 / memory,
            decay: 0.3,
            epsilon: 0.11,
            grad_scale: 3.1,
            mode: problem.constants.mode,
        };
        Self::new(Problem { constants, ..*problem }, if problem.steps == 1 { [-12, 8] } else { [-2, 2] })
    }

    /// Every bit shows, since all state forgets its roundings within a few steps. Values are large and tiny.
    fn short_memory(problem: &Problem, steps: u32) -> Self {
        let constants = Constants {
            beta1: 0.23,
            beta2: 0.31,
            step_size: 2.3,
            decay: 0.29,
            epsilon: 1.3e-11,
            grad_scale: 0.37,
            mode: problem.constants.mode,
        };
        Self::new(Problem { steps, constants, ..*problem }, [-20, 10])
    }

    fn launch(&self, context: &Context, kernel: &Kernel) -> Result<()> {
        let (state, mut values) = (&kernel.state, vec![0.0; self.problem.size]);
        let fields: [fn(&Element) -> f32; 4] =
            [|element| element.p, |element| element.m, |element| element.v, |element| element.g];
        for (buffer, field) in [&state.p, &state.m, &state.v, &state.g].into_iter().zip(fields) {
            let period: Vec<_> = self.elements.iter().map(field).collect();
            let periods = values.par_chunks_mut(period.len()).with_min_len(64);
            periods.for_each(|values| values.copy_from_slice(&period[..values.len()]));
            buffer.write(&values)?;
        }
        (kernel.launch)(&self.problem)?.enqueue(&context.queue).map(drop)
    }

    fn judge(&self, context: &Context, array: (&'static str, &Buffer<f32>, Vec<Bounded>)) -> Result<Worst> {
        let ((name, buffer, expected), mut errors) = (array, Errors::default());
        let period = expected.len();
        buffer.inspect(context, self.problem.size, |first, piece| {
            // A period that equals the first needs no judging of its own.
            let (leading, periods) =
                (&piece[..period.min(piece.len())], piece.par_chunks(period).enumerate());
            let distinct = periods.filter(|&(number, values)| number == 0 || values != leading);
            let judged = distinct.map(|(number, values)| {
                Errors::over(name, first + number * period, values, |index| expected[index % period])
            });
            errors = errors.merge(judged.reduce(Errors::default, Errors::merge));
        })?;
        Ok(errors.rounding)
    }

    fn run(&self, context: &Context, kernel: &Kernel) -> Result<Worst> {
        self.launch(context, kernel)?;
        let (reference, state) = (Reference::new(&self.problem), &kernel.state);
        let p: Vec<_> = self.elements.par_chunks(LANES).flat_map_iter(|some| reference.p(some)).collect();
        let (m, v) =
            self.elements.iter().map(|&element| (reference.m(element), reference.v(element))).unzip();
        let arrays = [("p", &state.p, p), ("m", &state.m, m), ("v", &state.v, v)];
        arrays
            .into_iter()
            .try_fold(Worst::default(), |worst, array| Ok(worst.merge(self.judge(context, array)?)))
    }
}

pub fn run(context: &Context, problem: &Problem, kernel: &Kernel) -> Result<Worst> {
    let mut probes = vec![Probe::long_memory(problem), Probe::short_memory(problem, problem.steps)];
    // Many steps forget the last bits of the state that they started from.
    probes.extend((problem.steps > 1).then(|| Probe::short_memory(problem, 1)));
    probes.iter().try_fold(Worst::default(), |worst, probe| Ok(worst.merge(probe.run(context, kernel)?)))
}
