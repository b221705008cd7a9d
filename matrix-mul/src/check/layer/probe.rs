//! Untimed products whose sums need no rounding, so that every element of C is known to the bit.

use crate::check::layer::entries::{Entries, dot, generate, rounded};
use crate::launch::operands::{Multiply, Operands};
use crate::problem::Shape;
use anyhow::Result;
use common::build::format::Format;
use common::check::generic::{scramble, spanning, with_bits};
use common::check::verify::{Comparison, Worst};
use rayon::prelude::*;

/// The rows of A and of B repeat after so many, but for a factor of their own. No tile has a multiple of either.
const PERIODS: [usize; 2] = [61, 67];

/// Tensor cores may add fp8 in a few bits, but only within aligned runs shorter than this.
pub const RUN: usize = 256;
const LIFT: f32 = 128.0;

/// Any value of int8 but zero.
fn byte(number: u64) -> f32 {
    f32::from(Some((scramble(number) >> 40) as i8).filter(|&byte| byte != 0).unwrap_or(-128))
}

fn compare_all(shape: Shape, c: Entries, sum: impl Fn(usize, usize) -> f64 + Sync) -> Worst {
    let of_row = |row: usize| -> Worst {
        let compare = |column| {
            let index = row * shape.n + column;
            Comparison::exact("C", index, c.get(index), rounded(c.format, sum(row, column)))
        };
        (0..shape.n).map(compare).collect()
    };
    (0..shape.m).into_par_iter().map(of_row).reduce(Worst::default, Worst::merge)
}

/// Every bit matters: each row of B has one entry, so each element of C is one rounded product.
pub fn single_terms(
    shape @ Shape { m, k, n }: Shape,
    format: Format,
    operands: &Operands<u32>,
    multiply: Multiply,
) -> Result<Worst> {
    // The ranges take in the subnormal numbers of f16 and fp8, and keep f16's products finite.
    let full = |number: usize, is_in_a: bool| match format {
        Format::Int8 => byte(number as u64),
        Format::F16 => spanning(number as u64, if is_in_a { -18 } else { -6 }, 6) as f32,
        Format::Fp8 => spanning(number as u64, -8, 8) as f32,
        _ => spanning(number as u64, -24, 24) as f32,
    };
    // The last depths are the ragged ones, and enough rows reach every depth.
    let depth = |row: usize| {
        if row < if n >= k { k } else { n / 2 } {
            k - 1 - row
        } else {
            (scramble(!row as u64) >> 16) as usize % k
        }
    };
    let depths: Vec<usize> = (0..n).map(depth).collect();
    let a = generate(format, [m, k], |row, depth| full(row * k + depth, true));
    let b = generate(
        format,
        [n, k],
        |row, depth| if depth == depths[row] { full(m * k + row, false) } else { 0.0 },
    );
    let c = operands.product_of(&a, &b, multiply)?;
    let [a, b] = [&a, &b].map(|words| Entries { format, words });
    let factors: Vec<f64> = (0..n).map(|row| b.get(row * k + depths[row])).collect();
    let c = Entries { format: format.of_product(), words: &c };
    Ok(compare_all(shape, c, |row, column| a.get(row * k + depths[column]) * factors[column]))
}

/// Every term matters, and so does every bit of the sum. In each term one factor has as many bits as k leaves room
/// for, A's and B's by turns, and the other is a power of two.
///
/// With `is_lifted`, the first run has only a large term, and the last one takes that away again. Sums that are too
/// short lose the terms in between, which fp8's few bits would not show otherwise.
pub fn all_terms(
    shape @ Shape { m, k, n }: Shape,
    format: Format,
    is_lifted: bool,
    operands: &Operands<u32>,
    multiply: Multiply,
) -> Result<Worst> {
    // Random signs keep a sum within eight deviations. Hopper adds fp8 in 14 bits, 128 terms at a time.
    let room = (24.0 - (8.0 * (k as f64).sqrt()).log2()) as u32;
    let bits = format.significant_bits().min(room);
    let octaves = (room - bits).min(if format == Format::Fp8 { 3 } else { 6 }) as i32;
    let entry = |side: usize, row: usize, depth: usize| {
        let number = ((2 * (row % PERIODS[side]) + side) * k + depth) as u64;
        match format {
            _ if is_lifted && (depth == 0 || (depth == k - 1 && side == 0)) => LIFT,
            _ if is_lifted && depth == k - 1 => -LIFT,
            _ if is_lifted && (depth < RUN || depth / RUN == (k - 1) / RUN) => 0.0,
            Format::Int8 => byte(number),
            _ if (scramble(depth as u64) >> 40) as usize % 2 == side => {
                with_bits(number, bits - 1) as f32 / 4.0
            }
            _ => f32::from_bits((spanning(number, -octaves, 0) as f32).to_bits() & 0xff80_0000),
        }
    };
    // int8 has no room for a factor, so its rows simply repeat.
    let factor = |side: usize, row: usize| match scramble((2 * row + side) as u64) >> 62 {
        _ if format == Format::Int8 => 1.0,
        draw => [1.0, -1.0, 0.5, -0.5][draw as usize],
    };
    let [a, b] = [(0, m), (1, n)].map(|(side, rows)| {
        generate(format, [rows, k], |row, depth| factor(side, row) * entry(side, row, depth))
    });
    let c = operands.product_of(&a, &b, multiply)?;
    let pattern = |side: usize, row: usize| -> Vec<f64> {
        (0..k).map(|depth| entry(side, row, depth).into()).collect()
    };
    let of_b: Vec<_> = (0..n.min(PERIODS[1])).into_par_iter().map(|row| pattern(1, row)).collect();
    let sums_of = |of_a: Vec<f64>| -> Vec<f64> { of_b.iter().map(|of_b| dot(&of_a, of_b).0).collect() };
    let sums: Vec<_> = (0..m.min(PERIODS[0])).into_par_iter().map(|row| sums_of(pattern(0, row))).collect();
    let sum = |row: usize, column: usize| {
        f64::from(factor(0, row) * factor(1, column)) * sums[row % PERIODS[0]][column % PERIODS[1]]
    };
    Ok(compare_all(shape, Entries { format: format.of_product(), words: &c }, sum))
}
