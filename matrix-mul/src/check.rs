//! Judging C: in full where that is quick, and otherwise by a sample and by a screen of all of it.

use crate::problem::{Matrices, Shape};
use crate::reference::{Exact, Screen, Strip, exact};
use crate::workload::Judge;
use common::output::progress;
use common::real::Real;
use common::verify::{Comparison, Verdict, Worst, sample_indices};
use rayon::prelude::*;

/// The multiply-adds that the sample, and again the screen, may cost: about a second each.
const BUDGET: f64 = (1u64 << 31) as f64;
/// Keeps the stored sample within 64 MiB.
const MOST_SAMPLED: usize = 1 << 22;
const STRIP_COLUMNS: usize = 512;
const SUSPECTS: usize = 32;

pub struct Checker<T> {
    pub matrices: Matrices<T>,
    sample: Vec<Exact>,
    screen: Option<Screen>,
}

/// The original's 1e-5, or as many ulps of f64, widened past k = 8192 as a random walk of roundings is.
fn tolerance<T: Real>(matrices: &Matrices<T>) -> f64 {
    1e-5 * (T::EPSILON / f64::from(f32::EPSILON)) * (matrices.shape.k as f64 / 8192.0).sqrt().max(1.0)
}

fn strips_per_row(Shape { m, k, n }: Shape) -> usize {
    ((BUDGET / (2 * m * k) as f64) as usize).min(n / 128).clamp(1, 32)
}

/// What the screen holds for each row of A and of B.
pub fn host_bytes(shape: Shape) -> u128 {
    let per_row = (shape.n / 128).clamp(1, 32) as u128;
    per_row * (32 * shape.m as u128 + 16 * shape.k as u128) + 8 * shape.n as u128
}

impl<T: Real> Checker<T> {
    pub fn new(matrices: Matrices<T>) -> Self {
        let shape @ Shape { m, k, n } = matrices.shape;
        let (per_row, width) = (n.div_ceil(STRIP_COLUMNS), n.min(STRIP_COLUMNS));
        // Each strip costs some bookkeeping however narrow it is.
        let affordable = ((BUDGET / (k * width) as f64) as usize).min(MOST_SAMPLED / width.max(16)).max(4);
        // Numbered down the columns, so that the two ends take in the corners and B is reused from cache.
        let chosen = sample_indices(m * per_row, affordable);
        let sampled = chosen.len() < m * per_row;
        let bar =
            progress::bar("computing the reference", (chosen.len() + if sampled { m } else { 0 }) as u64);
        let strip = |index: usize| {
            let first = index / m * STRIP_COLUMNS;
            Strip { row: index % m, columns: first..n.min(first + STRIP_COLUMNS) }
        };
        let sample = chosen
            .into_par_iter()
            .inspect(|_| bar.inc(1))
            .map(|index| exact(&matrices, strip(index)))
            .collect();
        let screen = sampled.then(|| Screen::new(&matrices, strips_per_row(shape), || bar.inc(1)));
        Self { matrices, sample, screen }
    }

    fn compare(&self, c: &[T], exact: &Exact) -> Worst {
        let first = exact.strip.row * self.matrices.shape.n + exact.strip.columns.start;
        let tolerance = tolerance(&self.matrices);
        let compare = |(offset, &expected): (usize, &f64)| {
            let index = first + offset;
            Comparison {
                array: "C",
                index,
                found: c[index].widen(),
                expected,
                scale: exact.magnitude(offset),
                tolerance,
            }
        };
        exact.values.iter().enumerate().map(compare).collect()
    }
}

impl<T: Real> Judge<T> for &Checker<T> {
    /// The screen only points at suspects, and the exact values decide, so rounding cannot fail a right answer.
    fn judge(&self, c: &[T]) -> Verdict {
        let suspects = self.screen.iter().flat_map(|screen| screen.suspects(c, SUSPECTS)).collect::<Vec<_>>();
        let suspects: Vec<Exact> =
            suspects.into_par_iter().map(|strip| exact(&self.matrices, strip)).collect();
        let worst = (self.sample.par_iter().chain(&suspects))
            .map(|exact| self.compare(c, exact))
            .reduce(Worst::default, Worst::merge);
        let covered: usize = self.sample.iter().map(|exact| exact.values.len()).sum();
        worst.verdict(covered as f64 / c.len() as f64, mean(c))
    }
}

pub fn mean<T: Real>(values: &[T]) -> f64 {
    values.par_iter().with_min_len(1 << 16).map(|&value| value.widen()).sum::<f64>() / values.len() as f64
}

#[test]
fn reference_has_the_originals_corner() {
    let matrices = Matrices::<f32>::generate(Shape::square(512), crate::problem::Input::Positive);
    assert!((exact(&matrices, Strip { row: 0, columns: 0..1 }).values[0] - 126.998749).abs() < 1e-4);
}
