//! The answer in f64, and the check against it.

use crate::problem::{Complex, Problem};
use common::check::verify::{Comparison, Verdict, Worst};
use common::output::progress;
use rayon::prelude::*;

/// The original's tolerance, on each part of each value.
const TOLERANCE: f64 = 1e-5;
const ITERATION_BUDGET: usize = 1 << 29;
const MOST_SAMPLED: usize = 1 << 20;
const LANES: usize = 8;
/// Of each run of this many elements, the one furthest from its estimate is computed too.
const SUSPECT_RUN: usize = 1 << 14;

/// The orbits' ends for evenly spaced elements. It serves every block size.
pub struct Reference {
    stride: usize,
    ends: Vec<[f64; 2]>,
}

/// Takes up to `LANES` values.
fn orbit_ends(values: &[Complex], iterations: usize) -> impl Iterator<Item = [f64; 2]> + use<> {
    let c: [_; LANES] = std::array::from_fn(|lane| values[lane.min(values.len() - 1)]);
    let (cx, cy) = (c.map(|c| f64::from(c[0])), c.map(|c| f64::from(c[1])));
    let (mut x, mut y) = ([0.0; LANES], [0.0; LANES]);
    for _ in 0..iterations {
        for i in 0..LANES {
            (x[i], y[i]) = (x[i] * x[i] - y[i] * y[i] + cx[i], 2.0 * x[i] * y[i] + cy[i]);
        }
    }
    (0..values.len()).map(move |i| [x[i], y[i]])
}

fn ends_at(problem: &Problem, indices: &[usize]) -> impl Iterator<Item = [f64; 2]> + use<> {
    orbit_ends(&indices.iter().map(|&index| problem.value(index)).collect::<Vec<_>>(), problem.iterations)
}

pub fn compare(index: usize, found: Complex, expected: [f64; 2], part: usize) -> Comparison {
    Comparison {
        array: ["Re z", "Im z"][part],
        index,
        found: found[part].into(),
        expected: expected[part],
        scale: 1.0,
        tolerance: TOLERANCE,
    }
}

impl Reference {
    pub fn new(problem: &Problem) -> Self {
        let stride = problem.size.div_ceil(MOST_SAMPLED.min(ITERATION_BUDGET / problem.iterations));
        // The input goes round a circle, so there is a value past the end to interpolate towards.
        let indices: Vec<_> = (0..problem.size + stride).step_by(stride).collect();
        let bar = progress::bar("computing the reference", indices.len() as u64);
        let ends = indices.par_chunks(LANES).inspect(|_| bar.inc(LANES as u64));
        Self { stride, ends: ends.flat_map_iter(|some| ends_at(problem, some)).collect() }
    }

    /// How far a value is from the line between its two sampled neighbours. The answer is smooth, so a
    /// right one is off by little more than its rounding. NaN is furthest.
    fn deviation(&self, index: usize, found: Complex) -> f64 {
        let (before, after) = (self.ends[index / self.stride], self.ends[index / self.stride + 1]);
        let share = (index % self.stride) as f64 / self.stride as f64;
        let off = |part: usize| {
            (f64::from(found[part]) - before[part] - share * (after[part] - before[part])).abs()
        };
        off(0) + off(1)
    }

    /// Judges the output, given as consecutive pieces.
    pub fn judge(&self, problem: &Problem, pieces: &[&[Complex]]) -> Verdict {
        let (mut worst, mut first, mut squares) = (Worst::default(), 0usize, 0.0);
        for piece in pieces {
            let (start, end) = (first.div_ceil(self.stride), (first + piece.len()).div_ceil(self.stride));
            worst = worst.merge(Worst::over(2 * (end - start), |i| {
                let (index, expected) = ((start + i / 2) * self.stride, self.ends[start + i / 2]);
                compare(index, piece[index - first], expected, i % 2)
            }));
            if self.stride > 1 {
                let furthest = |(run, values): (usize, &[Complex])| {
                    let deviations = (first + run * SUSPECT_RUN..)
                        .zip(values)
                        .map(|(index, &z)| (index, self.deviation(index, z)));
                    deviations.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map(|(index, _)| index)
                };
                let suspects: Vec<usize> =
                    piece.par_chunks(SUSPECT_RUN).enumerate().filter_map(furthest).collect();
                let judge = |some: &[usize]| -> Worst {
                    let ends = some.iter().zip(ends_at(problem, some));
                    ends.flat_map(|(&index, end)| {
                        [0, 1].map(|part| compare(index, piece[index - first], end, part))
                    })
                    .collect()
                };
                worst =
                    worst.merge(suspects.par_chunks(LANES).map(judge).reduce(Worst::default, Worst::merge));
            }
            let square = |z: &Complex| f64::from(z[0] * z[0] + z[1] * z[1]);
            squares += piece.par_iter().with_min_len(1 << 14).map(square).sum::<f64>();
            first += piece.len();
        }
        worst.verdict_on_sample(
            problem.size.div_ceil(self.stride) as f64 / problem.size as f64,
            squares / problem.size as f64,
        )
    }
}
