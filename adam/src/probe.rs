//! One untimed launch with constants and an input under which every term of every step matters.

use crate::args::Constants;
use crate::check::Findings;
use crate::problem::{Element, Problem};
use crate::reference::{LANES, Reference};
use crate::variants::Kernel;
use anyhow::Result;
use common::cl::Context;
use common::verify::{Worst, scramble};
use rayon::prelude::*;

/// Past this many steps the averages forget, since rounding would otherwise hide more than it shows.
const LONGEST_MEMORY: f32 = 256.0;

/// The bias corrections are still moving at the last step, and epsilon is as large as v.
fn constants(problem: &Problem) -> Constants {
    let memory = (problem.steps as f32).min(LONGEST_MEMORY);
    Constants {
        beta1: 1.0 - 1.7 / (memory + 2.0),
        beta2: 1.0 - 0.7 / (memory + 1.0),
        step_size: 0.9 / memory,
        decay: 0.3,
        epsilon: 0.11,
        grad_scale: 3.1,
        mode: problem.constants.mode,
    }
}

/// The input repeats a few elements, so that every element can be checked.
fn elements(problem: &Problem, constants: &Constants) -> Vec<Element> {
    let draw = |index: u64| f32::from_bits(0.5f32.to_bits() | (scramble(index) >> 41) as u32);
    // Larger averages would outweigh the gradient once they are corrected.
    let element = |i: u64| Element {
        p: draw(4 * i),
        m: draw(4 * i + 1) * (1.0 - constants.beta1),
        v: draw(4 * i + 2) * (1.0 - constants.beta2),
        g: draw(4 * i + 3),
    };
    (0..if problem.steps <= 1 << 14 { 1021 } else { 31 }).map(element).collect()
}

pub fn run(context: &Context, problem: &Problem, kernel: &Kernel) -> Result<Worst> {
    let problem = Problem { repeat: 1, constants: constants(problem), ..*problem };
    let (elements, reference, state) =
        (elements(&problem, &problem.constants), Reference::new(&problem), &kernel.state);
    let mut values = Vec::with_capacity(problem.size);
    let fields: [fn(&Element) -> f32; 4] =
        [|element| element.p, |element| element.m, |element| element.v, |element| element.g];
    for (buffer, field) in [&state.p, &state.m, &state.v, &state.g].into_iter().zip(fields) {
        values.clear();
        values.extend(elements.iter().map(field).cycle().take(problem.size));
        buffer.write(&values)?;
    }
    drop(values);
    let launch = (kernel.launch)(&problem)?;
    launch.enqueue(&context.queue)?;

    let p: Vec<_> = elements.par_chunks(LANES).flat_map_iter(|some| reference.p(some)).collect();
    let (m, v): (Vec<_>, Vec<_>) =
        elements.iter().map(|&element| (reference.m(element), reference.v(element))).unzip();
    let mut findings = Findings::default();
    for (name, buffer, expected) in [("p", &state.p, p), ("m", &state.m, m), ("v", &state.v, v)] {
        buffer.inspect(context, problem.size, |first, piece| {
            findings =
                findings.merge(Findings::over(name, first, piece, |index| expected[index % expected.len()]));
        })?;
    }
    Ok(findings.rounding)
}
