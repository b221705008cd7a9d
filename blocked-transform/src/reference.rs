//! The answer in f64, and the check against it.

use crate::problem::{Complex, Problem};
use common::output::progress;
use common::verify::{Comparison, Verdict, Worst, sample_indices};
use rayon::prelude::*;

/// The original's tolerance, on each part of each value.
const TOLERANCE: f64 = 1e-5;
const ITERATION_BUDGET: usize = 1 << 29;
const MOST_SAMPLED: usize = 1 << 20;
const LANES: usize = 8;

/// The orbits' ends for a sample of the elements. It serves every block size.
pub struct Reference {
    indices: Vec<usize>,
    ends: Vec<[f64; 2]>,
}

fn orbit_ends(problem: &Problem, indices: &[usize]) -> impl Iterator<Item = [f64; 2]> + use<> {
    let c: [_; LANES] = std::array::from_fn(|lane| problem.value(indices[lane.min(indices.len() - 1)]));
    let (cx, cy) = (c.map(|c| f64::from(c[0])), c.map(|c| f64::from(c[1])));
    let (mut x, mut y) = ([0.0; LANES], [0.0; LANES]);
    for _ in 0..problem.iterations {
        for i in 0..LANES {
            (x[i], y[i]) = (x[i] * x[i] - y[i] * y[i] + cx[i], 2.0 * x[i] * y[i] + cy[i]);
        }
    }
    (0..indices.len()).map(move |i| [x[i], y[i]])
}

impl Reference {
    pub fn new(problem: &Problem) -> Self {
        let indices = sample_indices(problem.size, MOST_SAMPLED.min(ITERATION_BUDGET / problem.iterations));
        let bar = progress::bar("computing the reference", indices.len() as u64);
        let ends = indices.par_chunks(LANES).inspect(|_| bar.inc(LANES as u64));
        let ends = ends.flat_map_iter(|some| orbit_ends(problem, some)).collect();
        Self { indices, ends }
    }

    /// Judges the output, given as consecutive pieces.
    pub fn judge(&self, problem: &Problem, pieces: &[&[Complex]]) -> Verdict {
        let (mut worst, mut first, mut squares) = (Worst::default(), 0, 0.0);
        for piece in pieces {
            let compare = |index: usize, expected: [f64; 2], part: usize| Comparison {
                array: ["Re z", "Im z"][part],
                index,
                found: piece[index - first][part].into(),
                expected: expected[part],
                scale: 1.0,
                tolerance: TOLERANCE,
            };
            let [start, end] =
                [first, first + piece.len()].map(|at| self.indices.partition_point(|&index| index < at));
            let (indices, ends) = (&self.indices[start..end], &self.ends[start..end]);
            worst =
                worst.merge(Worst::over(2 * indices.len(), |i| compare(indices[i / 2], ends[i / 2], i % 2)));

            // Beyond the sample: the edges of blocks, and the first element that is unwritten or unbounded.
            let square = |z: &Complex| f64::from(z[0] * z[0] + z[1] * z[1]);
            let escaped = piece.par_iter().position_first(|z| square(z).is_nan() || square(z) > 4.0);
            let block_edges = (0..piece.len()).step_by(problem.block.max(problem.size / 4096));
            let block_edges =
                block_edges.flat_map(|start| [start, (start + problem.block).min(piece.len()) - 1]);
            let extra: Vec<usize> = block_edges.chain(escaped).map(|i| first + i).collect();
            for some in extra.chunks(LANES) {
                for (&index, expected) in some.iter().zip(orbit_ends(problem, some)) {
                    (0..2).for_each(|part| worst.observe(compare(index, expected, part)));
                }
            }
            squares += piece.par_iter().with_min_len(1 << 14).map(square).sum::<f64>();
            first += piece.len();
        }
        worst.verdict(self.indices.len() as f64 / problem.size as f64, squares / problem.size as f64)
    }
}
