//! Two untimed products whose answers are exact or nearly so, however the terms are summed.

use crate::check::reference::combine_rows;
use crate::launch::operands::{Multiply, Operands};
use crate::problem::Shape;
use anyhow::Result;
use common::check::generic::{scramble, spanning};
use common::check::real::Real;
use common::check::verify::{Comparison, Worst};
use rayon::prelude::*;

fn generate<T: Real>(length: usize, entry: impl Fn(usize) -> f64 + Sync + Send) -> Vec<T> {
    (0..length).into_par_iter().with_min_len(1 << 14).map(|index| T::nearest(entry(index))).collect()
}

/// Every bit matters: each column of B has one entry, so each element of C is one rounded product.
pub fn single_terms<T: Real>(
    Shape { m, k, n }: Shape,
    operands: &Operands<T>,
    multiply: Multiply,
) -> Result<Worst> {
    let full = |index: usize| spanning(index as u64, -24, 24);
    // The last depths are the ragged ones, and enough columns reach every depth.
    let depth = |column: usize| match column < if n >= k { k } else { n / 2 } {
        true => k - 1 - column,
        false => (scramble(!column as u64) >> 16) as usize % k,
    };
    let depths: Vec<usize> = (0..n).map(depth).collect();
    let (a, factors) = (generate::<T>(m * k, full), generate::<T>(n, |column| full(m * k + column)));
    let mut b = vec![T::zeroed(); k * n];
    (0..n).for_each(|column| b[depths[column] * n + column] = factors[column]);
    let c = operands.product_of(&a, &b, multiply)?;
    // `tensor` keeps 22 bits of each f32 factor, and leaves out the product of their low parts.
    let tolerance = 8.0 * T::EPSILON;
    let of_row = |(row, values): (usize, &[T])| -> Worst {
        let compare = |column: usize| {
            let expected = a[row * k + depths[column]].widen() * factors[column].widen();
            Comparison::relative("C", row * n + column, values[column].widen(), expected, tolerance)
        };
        (0..n).map(compare).collect()
    };
    Ok(c.par_chunks(n).enumerate().map(of_row).reduce(Worst::default, Worst::merge))
}

/// How many bits the terms can have while no sum of k of them, with random signs, needs rounding.
fn exact_bits<T: Real>(k: usize) -> u32 {
    let largest_sum = (k as f64).min(8.0 * (k as f64).sqrt());
    // The product of two such numbers must fit the 64 bits that the check works in, and one must fit `tensor`.
    (T::FRACTION_BITS + 1 - largest_sum.log2().ceil() as u32).min(22)
}

/// Every term matters: each is a whole number of at least half the largest. One factor has all of its
/// bits, A's and B's by turns, and the other is a power of two.
pub fn all_terms<T: Real>(
    Shape { m, k, n }: Shape,
    operands: &Operands<T>,
    multiply: Multiply,
) -> Result<Worst> {
    let top = 1i64 << (exact_bits::<T>(k) - 1);
    let entry = |index: usize, is_wide: bool| {
        let bits = scramble(index as u64) as i64;
        (bits.signum() * (top | if is_wide { bits >> 12 & (top - 1) } else { 0 })) as f64
    };
    let a = generate::<T>(m * k, |index| entry(index, index % k % 2 == 0));
    let b = generate::<T>(k * n, |index| entry(m * k + index, index / n % 2 == 1) / top as f64);
    let c = operands.product_of(&a, &b, multiply)?;

    // In integers, C w = A (B w) finds the wrong rows without the full product.
    let weights: Vec<i64> = (0..n).map(|column| scramble(!column as u64) as i64 | 1).collect();
    let weigh = |row: &[T], scale: f64, weights: &[i64]| {
        row.iter().zip(weights).fold(0i64, |sum, (value, &weight)| {
            sum.wrapping_add(((value.widen() * scale) as i64).wrapping_mul(weight))
        })
    };
    let weighted_b: Vec<i64> = b.par_chunks(n).map(|row| weigh(row, top as f64, &weights)).collect();
    let is_whole = |value: &T| value.widen() as i64 as f64 == value.widen();
    let is_wrong = |(a_row, c_row): (&[T], &[T])| {
        weigh(a_row, 1.0, &weighted_b) != weigh(c_row, 1.0, &weights).wrapping_mul(top)
            || !c_row.iter().all(is_whole)
    };
    let row = a.par_chunks(k).zip(c.par_chunks(n)).position_first(is_wrong).unwrap_or(0);
    let expected = combine_rows(&a[row * k..][..k], &b, 0..n, |value| value);
    Ok((0..n)
        .map(|column| Comparison::exact("C", row * n + column, c[row * n + column].widen(), expected[column]))
        .collect())
}
