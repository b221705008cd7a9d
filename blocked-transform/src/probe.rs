//! An input whose orbits never settle, so that the count of iterations shows however large it is.

use crate::pipeline::Pipeline;
use crate::problem::Complex;
use crate::reference::{compare, orbit_ends};
use anyhow::Result;
use common::cl::Timeline;
use common::verify::{Worst, scramble};

/// Values of c whose orbits are drawn into cycles of 2, 3, 4, 5 and 7 points.
const CYCLES: [Complex; 5] = [
    [-1.01, 0.02],
    [-0.122_561, 0.744_862],
    [0.282_271, 0.530_061],
    [-0.504_34, 0.562_766],
    [-0.622_436, 0.424_878],
];

fn cycle(index: usize) -> usize {
    (scramble(index as u64) >> 32) as usize % CYCLES.len()
}

pub fn run(pipeline: &mut dyn Pipeline, iterations: usize) -> Result<Worst> {
    pipeline.prepare(&|index| CYCLES[cycle(index)]);
    let mut timeline = Timeline::default();
    pipeline.run(&mut timeline)?;
    timeline.close()?;
    let ends: Vec<_> = orbit_ends(&CYCLES, iterations).collect();
    let (mut worst, mut first) = (Worst::default(), 0);
    for piece in pipeline.output() {
        worst = worst.merge(Worst::over(2 * piece.len(), |i| {
            compare(first + i / 2, piece[i / 2], ends[cycle(first + i / 2)], i % 2)
        }));
        first += piece.len();
    }
    Ok(worst)
}
