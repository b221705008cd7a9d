//! A layer of a network: bell-shaped inputs, and their product judged by a sample and by an estimate of all of it.

use crate::check::layer::entries::{Entries, dot, generate, rounded};
use crate::check::layer::probe;
use crate::check::problem::{Problem, Saved};
use crate::check::tolerance;
use crate::launch::operands::{Multiply, Operands};
use crate::plan::data::Summation;
use crate::problem::Shape;
use anyhow::Result;
use common::build::format::Format;
use common::check::generic::{scramble, with_bits};
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use rayon::prelude::*;
use std::ops::Range;

/// The multiply-adds that the sample, and again the estimate, may cost.
const BUDGET: usize = 1 << 30;
const MOST_SAMPLED: usize = 1 << 22;
/// The rows of A that are widened at a time, as long as they have no more than so many entries.
const BATCH_ENTRIES: usize = 1 << 16;
const SUSPECTS: usize = 32;

/// An element of C by its index, with its sum and the sum of its terms' magnitudes.
type Exact = (usize, (f64, f64));

pub struct Layer {
    shape: Shape,
    format: Format,
    a: Vec<u32>,
    b: Vec<u32>,
    sample: Vec<Exact>,
    /// C's rows are cut into strips of this width. For each, the sum of its elements times their weights.
    strip_width: usize,
    estimates: Vec<f64>,
}

/// The sum of four uniform draws, with a deviation of 1.
fn bell(number: usize) -> f32 {
    let bits = scramble(scramble(number as u64));
    let sum: u64 = (0..4).map(|quarter| bits >> (16 * quarter) & 0xffff).sum();
    (sum as f32 - 131_070.0) / 37_837.2
}

/// Whole numbers, so that int8's estimates are exact.
fn weight(column: usize) -> f64 {
    8.0 * with_bits(column as u64, 3)
}

fn strips_per_row(Shape { m, k, n }: Shape) -> usize {
    (BUDGET / (m * k)).min(n / 16).clamp(1, 64)
}

/// What the host holds beside the matrices.
pub fn host_bytes(Shape { m, k, n }: Shape) -> u128 {
    let (m, k, n) = (m as u128, k as u128, n as u128);
    let widened_rows = n.min(67) + (n / 16).clamp(1, 64) + 2 * rayon::current_num_threads() as u128;
    8 * k * widened_rows + 24 * m * (n / 16).clamp(1, 64) + 24 * (m * n).min(MOST_SAMPLED as u128) + 16 * n
}

impl Layer {
    pub fn new(shape @ Shape { m, k, n }: Shape, format: Format) -> Self {
        // int8 uses its whole range, and f16's sums stay finite at any k.
        let deviation = match format {
            Format::Int8 => 36.0,
            Format::F16 => 0.25,
            _ => 1.0,
        };
        let [a, b] = [(m, 0), (n, m * k)].map(|(rows, first)| {
            generate(format, [rows, k], |row, depth| deviation * bell(first + row * k + depth))
        });
        let strip_width = n.div_ceil(strips_per_row(shape));
        let mut layer = Self { shape, format, a, b, sample: Vec::new(), strip_width, estimates: Vec::new() };
        let elements = (BUDGET / k).clamp(16, MOST_SAMPLED);
        let rows = sample_indices(m, elements.isqrt().max(elements / n));
        layer.sample = layer.exact(&rows, &sample_indices(n, elements / rows.len()));
        if layer.sample.len() < m * n {
            layer.estimates = layer.estimate();
        }
        layer
    }

    fn entries(&self) -> [Entries<'_>; 2] {
        [&self.a, &self.b].map(|words| Entries { format: self.format, words })
    }

    fn exact(&self, rows: &[usize], columns: &[usize]) -> Vec<Exact> {
        let (Shape { k, n, .. }, [a, b]) = (self.shape, self.entries());
        let of_batch = |rows: &[usize]| -> Vec<Exact> {
            let widened: Vec<_> = rows.iter().map(|&row| (row, a.row(row, k))).collect();
            let of_column = |&column: &usize| -> Vec<Exact> {
                let of_b = b.row(column, k);
                widened.iter().map(|(row, of_a)| (row * n + column, dot(of_a, &of_b))).collect()
            };
            columns.par_iter().flat_map_iter(of_column).collect()
        };
        rows.par_chunks((BATCH_ENTRIES / k).clamp(1, 256)).flat_map_iter(of_batch).collect()
    }

    fn strips(&self) -> Vec<Range<usize>> {
        (0..self.shape.n)
            .step_by(self.strip_width)
            .map(|first| first..self.shape.n.min(first + self.strip_width))
            .collect()
    }

    /// C w = A (B w), for weights w that are zero outside one strip.
    fn estimate(&self) -> Vec<f64> {
        let (Shape { m, k, .. }, [a, b]) = (self.shape, self.entries());
        let combine = |strip: Range<usize>| {
            strip.fold(vec![0.0; k], |mut sums, row| {
                let weight = weight(row);
                sums.iter_mut().zip(row * k..).for_each(|(sum, index)| *sum += weight * b.get(index));
                sums
            })
        };
        let combined: Vec<_> = self.strips().into_par_iter().map(combine).collect();
        let of_row =
            |of_a: Vec<f64>| -> Vec<f64> { combined.iter().map(|of_b| dot(&of_a, of_b).0).collect() };
        (0..m).into_par_iter().flat_map_iter(|row| of_row(a.row(row, k))).collect()
    }

    /// The exact values of the strips that are furthest from their estimates.
    fn suspects(&self, c: Entries) -> Vec<Exact> {
        let (strips, weights): (_, Vec<_>) = (self.strips(), (0..self.shape.n).map(weight).collect());
        let place = |index: usize| (index / strips.len(), strips[index % strips.len()].clone());
        let distance = |(index, estimate): (usize, &f64)| {
            let (row, columns) = place(index);
            let found: f64 = columns.map(|column| weights[column] * c.get(row * self.shape.n + column)).sum();
            // NaN sorts above every number.
            ((found - estimate).abs(), index)
        };
        let mut distances: Vec<_> = self.estimates.par_iter().enumerate().map(distance).collect();
        distances.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let furthest = distances.iter().take(SUSPECTS).map(|&(_, index)| place(index));
        furthest.flat_map(|(row, columns)| self.exact(&[row], &columns.collect::<Vec<_>>())).collect()
    }
}

impl Problem for Layer {
    type Element = u32;

    fn inputs(&self) -> [&[u32]; 2] {
        [&self.a, &self.b]
    }

    fn output_length(&self) -> usize {
        (self.shape.m * self.shape.n * self.format.of_product().bytes()).div_ceil(4)
    }

    fn probe(&self, operands: &Operands<u32>, multiply: Multiply) -> Result<Worst> {
        let single = probe::single_terms(self.shape, self.format, operands, multiply)?;
        let all = |is_lifted| probe::all_terms(self.shape, self.format, is_lifted, operands, multiply);
        let worst = single.merge(all(false)?);
        Ok(if self.format == Format::Fp8 && self.shape.k > 2 * probe::RUN {
            worst.merge(all(true)?)
        } else {
            worst
        })
    }

    fn judge(&self, words: &[u32], summation: Summation) -> Verdict {
        let (c, elements) =
            (Entries { format: self.format.of_product(), words }, self.shape.m * self.shape.n);
        let (suspects, half_ulp) = (self.suspects(c), 0.5f64.powi(c.format.significant_bits() as i32));
        // Below its least normal number, f16 has steps of one size.
        let least_step = if c.format == Format::F16 { 0.5f64.powi(25) } else { 0.0 };
        let within = |of_sums: f64| {
            let compare = |&(index, (expected, magnitude)): &Exact| {
                if self.format == Format::Int8 {
                    return Comparison::exact("C", index, c.get(index), rounded(c.format, expected));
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
            let worst = |known: &[Exact]| Worst::over(known.len(), |index| compare(&known[index]));
            worst(&self.sample).merge(worst(&suspects))
        };
        let mean = (0..elements).into_par_iter().with_min_len(1 << 16).map(|index| c.get(index)).sum::<f64>()
            / elements as f64;
        let conclude = |worst: Worst| worst.verdict(self.sample.len() as f64 / elements as f64, mean);
        let mut verdict = tolerance::judge(Format::F32, self.shape.k, summation, within, conclude);
        // The guard band starts only after the last word.
        if bytemuck::cast_slice::<_, u8>(words)[elements * c.format.bytes()..]
            .iter()
            .any(|&byte| byte != 0xff)
        {
            verdict.overrule("a kernel wrote past the end of C");
        }
        verdict
    }

    /// NumPy has neither bf16 nor fp8, so each matrix also goes into its own kind of file, widened exactly.
    fn files(&self, matrix: usize, words: &[u32]) -> Vec<Saved> {
        let Shape { m, k, n } = self.shape;
        let (format, rows, columns) =
            [(self.format, m, k), (self.format, n, k), (self.format.of_product(), m, n)][matrix];
        let is_whole = self.format == Format::Int8;
        let header = format!(
            "{{'descr': '<{}4', 'fortran_order': False, 'shape': ({rows}, {columns})}}",
            if is_whole { 'i' } else { 'f' }
        );
        let mut widened = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
        let values = (0..rows * columns).map(|index| Entries { format, words }.get(index));
        widened.extend(values.flat_map(|value| {
            if is_whole { (value as i32).to_le_bytes() } else { (value as f32).to_le_bytes() }
        }));
        vec![
            (format.name(), bytemuck::cast_slice(words)[..rows * columns * format.bytes()].into()),
            ("npy", widened),
        ]
    }
}
