//! Two untimed products whose answers are exact or nearly so, however the terms are summed.

use crate::problem::Shape;
use crate::workload::Operands;
use anyhow::Result;
use common::verify::{Comparison, Worst, scramble};
use rayon::prelude::*;

fn generate(length: usize, entry: impl Fn(usize) -> f32 + Sync + Send) -> Vec<f32> {
    (0..length).into_par_iter().with_min_len(1 << 14).map(entry).collect()
}

/// `multiply` runs the kernels on the operands. Returns C.
fn product(operands: &Operands, a: &[f32], b: &[f32], multiply: &dyn Fn() -> Result<()>) -> Result<Vec<f32>> {
    operands.a.write(a)?;
    operands.b.write(b)?;
    multiply()?;
    operands.c.to_vec()
}

/// Every bit matters: each column of B has one entry, so each element of C is one rounded product.
pub fn single_terms(operands: &Operands, multiply: &dyn Fn() -> Result<()>) -> Result<Worst> {
    let Shape { m, k, n } = operands.shape;
    let full = |index: usize| f32::from_bits(1f32.to_bits() | (scramble(index as u64) >> 41) as u32);
    let depths: Vec<usize> = (0..n).map(|column| (scramble(!column as u64) >> 16) as usize % k).collect();
    let (a, mut b) = (generate(m * k, full), vec![0.0; k * n]);
    let factors = generate(n, |column| full(m * k + column));
    (0..n).for_each(|column| b[depths[column] * n + column] = factors[column]);
    let c = product(operands, &a, &b, multiply)?;
    // `tensor` keeps 22 bits of each factor, and leaves out the product of their low parts.
    let tolerance = 8.0 * f64::from(f32::EPSILON);
    let of_row = |(row, values): (usize, &[f32])| -> Worst {
        let compare = |column: usize| {
            let expected = f64::from(a[row * k + depths[column]]) * f64::from(factors[column]);
            Comparison::relative("C", row * n + column, values[column].into(), expected, tolerance)
        };
        (0..n).map(compare).collect()
    };
    Ok(c.par_chunks(n).enumerate().map(of_row).reduce(Worst::default, Worst::merge))
}

/// How many bits the terms can have while no sum of k of them, with random signs, needs rounding.
fn exact_bits(k: usize) -> u32 {
    let largest_sum = (k as f64).min(8.0 * (k as f64).sqrt());
    (f32::MANTISSA_DIGITS - largest_sum.log2().ceil() as u32).min(22)
}

/// Every term matters: each is a whole number of at least half the largest. One factor has all of its
/// bits, A's and B's by turns, and the other is a power of two.
pub fn all_terms(operands: &Operands, multiply: &dyn Fn() -> Result<()>) -> Result<Worst> {
    let Shape { m, k, n } = operands.shape;
    let top = 1u32 << (exact_bits(k) - 1);
    let entry = |index: usize, is_wide: bool| {
        let bits = scramble(index as u64);
        let magnitude = top | if is_wide { (bits >> 32) as u32 & (top - 1) } else { 0 };
        (if bits >> 63 == 0 { 1.0 } else { -1.0 }) * magnitude as f32
    };
    let a = generate(m * k, |index| entry(index, index % k % 2 == 0));
    let b = generate(k * n, |index| entry(m * k + index, index / n % 2 == 1) / top as f32);
    let c = product(operands, &a, &b, multiply)?;

    // In integers, C w = A (B w) finds the wrong rows without the full product.
    let weights: Vec<i64> = (0..n).map(|column| scramble(!column as u64) as i64 | 1).collect();
    let weigh = |row: &[f32], scale: f32, weights: &[i64]| {
        row.iter().zip(weights).fold(0i64, |sum, (&value, &weight)| {
            sum.wrapping_add(((value * scale) as i64).wrapping_mul(weight))
        })
    };
    let weighted_b: Vec<i64> = b.par_chunks(n).map(|row| weigh(row, top as f32, &weights)).collect();
    let is_wrong = |(a_row, c_row): (&[f32], &[f32])| {
        weigh(a_row, 1.0, &weighted_b) != weigh(c_row, top as f32, &weights)
            || c_row.iter().any(|value| value.is_nan())
    };
    let row = a.par_chunks(k).zip(c.par_chunks(n)).position_first(is_wrong).unwrap_or(0);
    let expected = crate::reference::combine_rows(&a[row * k..][..k], &b, 0..n, |value| value);
    Ok((0..n)
        .map(|column| Comparison::exact("C", row * n + column, c[row * n + column].into(), expected[column]))
        .collect())
}
