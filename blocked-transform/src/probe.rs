//! An input whose orbits neither settle nor forget, so that every iteration and every bit of it shows.

use crate::pipeline::Pipeline;
use crate::problem::Complex;
use crate::reference::compare;
use anyhow::Result;
use common::check::generic::{scramble, with_bits};
use common::check::verify::{Comparison, Worst};
use common::cl::Timeline;
use rayon::prelude::*;
use std::f64::consts::TAU;

const CANDIDATES: u64 = 192;
/// An orbit that rounding could carry further than this is chaotic, and of no use.
const WIDEST_BOUND: f64 = 0.03;
/// Values of c whose orbits are drawn into cycles of 2, 3, 4, 5 and 7 points. They reach past ±1.
const CYCLES: [[f64; 2]; 5] = [
    [-1.13, 0.02],
    [-0.122_561, 0.744_862],
    [0.282_271, 0.530_061],
    [-0.504_34, 0.562_766],
    [-0.622_436, 0.424_878],
];

#[derive(Clone, Copy)]
struct Orbit {
    c: Complex,
    end: [f64; 2],
    /// How far from it a right f32 kernel can end, if every rounding pushes the same way.
    bound: f64,
}

impl Orbit {
    fn new(c: Complex, iterations: usize) -> Self {
        let ([cx, cy], [mut x, mut y], mut bound) = (c.map(f64::from), [0.0f64; 2], 0.0);
        for _ in 0..iterations {
            // An error e becomes 2ze, and each part is rounded up to four times.
            let square = x * x + y * y;
            let rounding = f64::from(f32::EPSILON) * (2.0 * square + cx.abs() + cy.abs());
            bound = 2.0 * square.sqrt() * bound + rounding;
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        }
        Self { c, end: [x, y], bound }
    }
}

/// Most have a fixed point whose multiplier is just inside the unit circle, at an angle that is no simple
/// fraction of a turn. They circle it, and keep a share of an early error to the end.
fn candidate(number: u64, iterations: usize) -> Complex {
    let [first, second] = [0, 1].map(|draw| with_bits(2 * number + draw, 52));
    if let Some([x, y]) = CYCLES.get(number as usize) {
        return [(x + 1e-4 * first) as f32, (y + 1e-4 * second) as f32];
    }
    // These creep by less and less, in one part or both, which a kernel might take for standing still.
    let scale = 0.5f64.powi(4 + number as i32 / 8);
    match number % 8 {
        5 => return [(scale * first) as f32, (scale * second) as f32],
        6 if number < 16 => return [0.0, (0.25 * second) as f32],
        _ => {}
    }
    let radius = 1.0 - (first.abs() * (1 + number % 4) as f64 / iterations as f64).min(0.5);
    // Near an angle of zero an orbit creeps too.
    let angle = if number.is_multiple_of(16) { second / iterations as f64 } else { TAU * second };
    let (real, imaginary) = (radius * angle.cos(), radius * angle.sin());
    [real / 2.0 - (real * real - imaginary * imaginary) / 4.0, imaginary / 2.0 - real * imaginary / 2.0]
        .map(|part| part as f32)
}

pub struct Probe(Vec<Orbit>);

impl Probe {
    pub fn new(iterations: usize) -> Self {
        let orbits = (0..CANDIDATES)
            .into_par_iter()
            .map(|number| Orbit::new(candidate(number, iterations), iterations));
        Self(orbits.filter(|orbit| orbit.bound < WIDEST_BOUND).collect())
    }

    fn orbit(&self, index: usize) -> Orbit {
        self.0[(((scramble(index as u64) >> 32) * self.0.len() as u64) >> 32) as usize]
    }

    pub fn value(&self, index: usize) -> Complex {
        self.orbit(index).c
    }

    pub fn run(&self, pipeline: &mut dyn Pipeline) -> Result<Worst> {
        pipeline.prepare(&|index| self.value(index));
        Timeline::kernel_seconds(|timeline| pipeline.run(timeline))?;
        let (mut worst, mut first) = (Worst::default(), 0);
        for piece in pipeline.output() {
            worst = worst.merge(Worst::over(2 * piece.len(), |i| {
                let Orbit { end, bound, .. } = self.orbit(first + i / 2);
                Comparison { tolerance: bound, ..compare(first + i / 2, piece[i / 2], end, i % 2) }
            }));
            first += piece.len();
        }
        Ok(worst)
    }
}

#[test]
fn most_orbits_are_of_use_at_any_count() {
    for iterations in [1, 2, 64, 512, 8191, 65536] {
        let orbits = Probe::new(iterations).0;
        assert!(orbits.len() > CANDIDATES as usize / 3, "{} at {iterations}", orbits.len());
    }
}
