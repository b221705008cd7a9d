//! Judging C: in full where that is quick, and otherwise by a sample and by an estimate of all of it.

use crate::check::problem::{Problem, Saved};
use crate::check::reference::{Estimate, Exact, Strip, exact};
use crate::check::{probe, tolerance};
use crate::launch::operands::{Multiply, Operands};
use crate::plan::data::Summation;
use crate::problem::{Matrices, Shape};
use anyhow::Result;
use common::check::real::Real;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::output::progress;
use rayon::prelude::*;

/// The multiply-adds that the sample, and again the estimate, may cost: about a second each.
const BUDGET: f64 = (1u64 << 31) as f64;
/// Keeps the stored sample within 64 MiB.
const MOST_SAMPLED: usize = 1 << 22;
const STRIP_COLUMNS: usize = 512;
const SUSPECTS: usize = 32;

pub struct Checker<T> {
    pub matrices: Matrices<T>,
    sample: Vec<Exact>,
    estimate: Option<Estimate>,
}

fn strips_per_row(Shape { m, k, n }: Shape) -> usize {
    ((BUDGET / (2 * m * k) as f64) as usize).min(n / 128).clamp(1, 32)
}

/// What the estimate holds for each row of A and of B.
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
        let estimate = sampled.then(|| Estimate::new(&matrices, strips_per_row(shape), || bar.inc(1)));
        Self { matrices, sample, estimate }
    }

    fn compare(&self, c: &[T], exact: &Exact, tolerance: f64) -> Worst {
        let first = exact.strip.row * self.matrices.shape.n + exact.strip.columns.start;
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

impl<T: Real> Problem for Checker<T> {
    type Element = T;

    fn inputs(&self) -> [&[T]; 2] {
        [&self.matrices.a, &self.matrices.b]
    }

    fn output_length(&self) -> usize {
        self.matrices.shape.m * self.matrices.shape.n
    }

    fn probe(&self, operands: &Operands<T>, multiply: Multiply) -> Result<Worst> {
        let shape = self.matrices.shape;
        Ok(probe::single_terms(shape, operands, multiply)?
            .merge(probe::all_terms(shape, operands, multiply)?))
    }

    fn files(&self, _: usize, values: &[T]) -> Vec<Saved> {
        vec![(T::FORMAT.name(), bytemuck::cast_slice(values).into())]
    }

    fn multiply_on_host(&self, c: &mut [T]) -> Result<Summation> {
        let Matrices { shape: Shape { m, k, n }, a, b, .. } = &self.matrices;
        for i in 0..*m {
            for j in 0..*n {
                c[i * n + j] = (0..*k)
                    .map(|depth| a[i * k + depth] * b[depth * n + j])
                    .fold(T::zeroed(), |sum, term| sum + term);
            }
        }
        Ok(Summation::of(*k))
    }

    /// The estimate only points at suspects, and the exact values decide, so rounding cannot fail a right answer.
    fn judge(&self, c: &[T], summation: Summation) -> Verdict {
        let suspects =
            self.estimate.iter().flat_map(|estimate| estimate.suspects(c, SUSPECTS)).collect::<Vec<_>>();
        let suspects: Vec<Exact> =
            suspects.into_par_iter().map(|strip| exact(&self.matrices, strip)).collect();
        let within = |tolerance: f64| {
            let compared =
                self.sample.par_iter().chain(&suspects).map(|exact| self.compare(c, exact, tolerance));
            compared.reduce(Worst::default, Worst::merge)
        };
        let covered: usize = self.sample.iter().map(|exact| exact.values.len()).sum();
        let conclude = |worst: Worst| worst.verdict(covered as f64 / c.len() as f64, mean(c));
        tolerance::judge(T::FORMAT, self.matrices.shape.k, summation, within, conclude)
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
