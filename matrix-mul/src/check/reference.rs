//! The product in f64: all of it where that is quick, and otherwise a sample and an estimate of the rest.
//!
//! The estimate is Freivalds' (1977, "Probabilistic machines can use less running time"): C w = A (B w) for a random w.
//! It only points at suspects, and their exact values decide, so rounding cannot fail a right answer.

use crate::check::matrix::{Matrix, dot, rounded};
use crate::check::problem::{Multiply, Problem};
use crate::check::{int4, probe, tolerance};
use crate::gemm::{Gemm, Layout, Shape};
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::array::POISON;
use common::check::generic::with_bits;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::kernel::format::Format;
use common::output::progress;
use rayon::prelude::*;
use std::ops::Range;

/// The multiply-adds that the sample, and again the estimate, may cost.
const BUDGET: usize = 1 << 30;
const MOST_SAMPLED: usize = 1 << 22;
/// The columns of B that are widened at a time have no more than so many entries.
const BATCH_ENTRIES: usize = 1 << 16;
const SUSPECTS: usize = 32;

/// A sum, with the sum of its terms' magnitudes.
type Sum = (f64, f64);

pub struct Reference {
    pub gemm: Gemm,
    inputs: [Matrix; 2],
    /// Elements of C, by their indices.
    sample: Vec<(usize, Sum)>,
    /// For each strip of each row of C, the sum of its elements times their weights.
    estimates: Vec<Sum>,
}

/// Whole numbers, so that int8's estimates are exact. They differ in size as well as in sign, so that swapped columns
/// do not cancel.
fn weight(column: usize) -> f64 {
    128.0 * with_bits(column as u64, 7)
}

fn strips_per_row(Shape { m, k, n }: Shape) -> usize {
    (BUDGET / m.saturating_mul(k)).min(n / 16).clamp(1, 64)
}

/// What the host holds beside the matrices.
pub fn host_bytes(shape: Shape) -> u128 {
    let [m, k, n, strips] = [shape.m, shape.k, shape.n, strips_per_row(shape)].map(|count| count as u128);
    let widened_rows = n.min(67) + 2 * strips + 2 * rayon::current_num_threads() as u128;
    8 * k * widened_rows + 32 * m * strips + 24 * (m * n).min(MOST_SAMPLED as u128) + 16 * n
}

impl Reference {
    pub fn new(gemm: Gemm, inputs: [Matrix; 2]) -> Self {
        let (Shape { m, k, n }, bar) = (gemm.shape, progress::bar("computing the reference", 2));
        let mut reference = Self { gemm, inputs, sample: Vec::new(), estimates: Vec::new() };
        let elements = (BUDGET / k).clamp(16, MOST_SAMPLED);
        let rows = sample_indices(m, elements.isqrt().max(elements / n));
        reference.sample = reference.exact(&rows, &sample_indices(n, elements / rows.len()));
        bar.inc(1);
        if reference.sample.len() < m * n {
            reference.estimates = reference.estimate();
        }
        reference
    }

    fn dot(&self, left: &[f64], right: &[f64], bounds: &[f64]) -> Sum {
        if self.gemm.sums == Format::F64 {
            dot::<true>(left, right, bounds)
        } else {
            dot::<false>(left, right, bounds)
        }
    }

    /// Shows `visit` each entry of some columns of B, with its position among those and its depth, as they lie in memory.
    fn visit_b(&self, columns: &[usize], mut visit: impl FnMut(usize, usize, f64)) {
        let (Shape { k, n, .. }, b) = (self.gemm.shape, &self.inputs[1]);
        let columns = || columns.iter().enumerate();
        match self.gemm.b_layout {
            Layout::KByN => (0..k).for_each(|depth| {
                columns().for_each(|(at, column)| visit(at, depth, b.get(depth * n + column)))
            }),
            Layout::NByK => columns().for_each(|(at, column)| {
                (0..k).for_each(|depth| visit(at, depth, b.get(column * k + depth)))
            }),
        }
    }

    fn exact(&self, rows: &[usize], columns: &[usize]) -> Vec<(usize, Sum)> {
        let Shape { k, n, .. } = self.gemm.shape;
        let of_batch = |columns: &[usize]| -> Vec<_> {
            let mut widened = vec![0.0; columns.len() * k];
            self.visit_b(columns, |at, depth, entry| widened[at * k + depth] = entry);
            let of_row = |&row: &usize| {
                let (of_a, of_b) = (self.inputs[0].row(row), columns.iter().zip(widened.chunks(k)));
                of_b.map(move |(column, of_b)| (row * n + column, self.dot(&of_a, of_b, of_b)))
            };
            rows.par_iter().flat_map_iter(of_row).collect()
        };
        columns.par_chunks((BATCH_ENTRIES / k).clamp(1, 256)).flat_map_iter(of_batch).collect()
    }

    fn strips(&self) -> Vec<Range<usize>> {
        let (n, width) = (self.gemm.shape.n, self.gemm.shape.n.div_ceil(strips_per_row(self.gemm.shape)));
        (0..n).step_by(width).map(|first| first..n.min(first + width)).collect()
    }

    fn estimate(&self) -> Vec<Sum> {
        let combine = |strip: Range<usize>| {
            let (columns, weights): (Vec<_>, Vec<_>) = strip.map(|column| (column, weight(column))).unzip();
            let [mut sums, mut bounds] = [(); 2].map(|()| vec![0.0; self.gemm.shape.k]);
            self.visit_b(&columns, |at, depth, entry| {
                sums[depth] += weights[at] * entry;
                bounds[depth] += entry.abs();
            });
            (sums, bounds)
        };
        let combined: &Vec<_> = &self.strips().into_par_iter().map(combine).collect();
        let of_row =
            |of_a: Vec<f64>| combined.iter().map(move |(sums, bounds)| self.dot(&of_a, sums, bounds));
        (0..self.gemm.shape.m).into_par_iter().flat_map_iter(|row| of_row(self.inputs[0].row(row))).collect()
    }

    /// The exact values of the strips that are furthest from their estimates.
    fn suspects(&self, c: &Matrix) -> Vec<(usize, Sum)> {
        let (strips, weights): (_, Vec<_>) = (self.strips(), (0..c.columns).map(weight).collect());
        let place = |index: usize| (index / strips.len(), strips[index % strips.len()].clone());
        let distance = |(index, &(estimate, magnitude)): (usize, &Sum)| {
            let (row, columns) = place(index);
            let found: f64 = columns.map(|column| weights[column] * c.get(row * c.columns + column)).sum();
            // NaN sorts above every number.
            (((found - estimate) / magnitude.max(f64::MIN_POSITIVE)).abs(), index)
        };
        let mut distances: Vec<_> = self.estimates.par_iter().enumerate().map(distance).collect();
        distances.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let furthest = distances.par_iter().take(SUSPECTS).map(|&(_, index)| place(index));
        furthest.flat_map_iter(|(row, columns)| self.exact(&[row], &columns.collect::<Vec<_>>())).collect()
    }
}

impl Problem for Reference {
    fn inputs(&self) -> &[Matrix; 2] {
        &self.inputs
    }

    fn output(&self) -> ([usize; 2], Format) {
        self.gemm.matrices()[2]
    }

    fn probe(&self, multiply: Multiply, summation: Summation) -> Result<Worst> {
        let probes = if self.gemm.b == Format::Int4 { int4::probes } else { probe::all };
        probes(self.gemm, multiply, summation)
    }

    fn judge(&self, c: &Matrix, summation: Summation) -> Verdict {
        let (Gemm { shape, sums, .. }, suspects) = (self.gemm, self.suspects(c));
        // C may round the sums once more. Below its least normal number, f16 has steps of one size.
        let half_ulp = if c.format == sums { 0.0 } else { 0.5f64.powi(c.format.significant_bits() as i32) };
        let least_step = if c.format == Format::F16 { 0.5f64.powi(25) } else { 0.0 };
        let within = |of_sums: f64| {
            let compare = |&(index, (expected, magnitude)): &(usize, Sum)| {
                if sums == Format::I32 {
                    return Comparison::exact("C", index, c.get(index), rounded(sums, expected));
                }
                let allowed = of_sums * magnitude * (1.0 + half_ulp) + half_ulp * expected.abs() + least_step;
                let tolerance = of_sums + half_ulp;
                Comparison {
                    array: "C",
                    index,
                    found: c.get(index),
                    expected,
                    scale: allowed / tolerance,
                    tolerance,
                }
            };
            let worst = |known: &[(usize, Sum)]| Worst::over(known.len(), |index| compare(&known[index]));
            worst(&self.sample).merge(worst(&suspects))
        };
        let (coverage, mean) = (self.sample.len() as f64 / c.len() as f64, c.mean());
        let mut verdict = tolerance::judge(sums, shape.k, summation, within, |worst| {
            worst.verdict_on_sample(coverage, mean)
        });
        // The guard band starts only after the last word.
        if c.view::<[u8; 4]>().as_flattened()[c.view::<u8>().len()..].iter().any(|&byte| byte != POISON) {
            verdict.overrule("a kernel wrote past the end of C");
        }
        verdict
    }
}

#[test]
fn it_has_the_originals_corner() {
    let gemm = Gemm::new(Shape::square(512), Format::F32);
    let (index, (corner, _)) =
        Reference::new(gemm, crate::check::inputs::Input::Positive.matrices(gemm)).sample[0];
    assert!(index == 0 && (corner - 126.998749).abs() < 1e-4);
}
