//! The timed entries and the probes of a product whose weights are int4.
//!
//! A kernel may round A to int8 blocks, or B to bf16. Only the first probe has entries that those roundings change, so the
//! other products are held to the same bounds whatever the kernel does.

use crate::check::matrix::{Matrix, exact_dot, rounded};
use crate::check::probe::{PERIODS, compare, number};
use crate::check::problem::Multiply;
use crate::gemm::{Gemm, Shape};
use crate::int4::BLOCK;
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::generic::{bell, scramble, spanning, with_bits};
use common::check::verify::Worst;
use common::kernel::format::Format;
use rayon::prelude::*;

/// A whole number of int8 for a row of A. One in each block is the largest, so that rounding the block changes nothing.
fn byte(row: usize, depth: usize) -> f64 {
    let draw = 36.0 * f64::from(bell(number(0, row, depth)));
    let is_largest = (scramble(number(1, row, depth / BLOCK)) >> 40) as usize % BLOCK == depth % BLOCK;
    if is_largest { 127f64.copysign(draw) } else { draw.round() }
}

/// One of so many powers of two, from 1 downwards.
fn power(number: u64, count: u64) -> f64 {
    0.5f64.powi(((scramble(!number) >> 40) % count) as i32)
}

pub fn timed(gemm: Gemm) -> [Matrix; 2] {
    let [a, (b, _), _] = gemm.matrices();
    let of_a = |row, depth| byte(row, depth) * power(number(0, row, depth / BLOCK), 2) / 32.0;
    // With five bits in a scale, bf16 holds every entry.
    let scale = |row, block| with_bits(number(1, row, block), 4) * power(number(1, row, block), 2) / 4.0;
    let entry = |row, depth| (3.2 * bell(!number(1, row, depth))).round().clamp(-8.0, 7.0) as i32;
    [Matrix::generate(a, of_a), Matrix::of_blocks(b, scale, entry)]
}

/// Any value of int4 but zero.
fn nibble(number: u64) -> i32 {
    Some((scramble(number) >> 60) as i32 - 8).filter(|&nibble| nibble != 0).unwrap_or(-8)
}

/// Every bit of A and of the scales matters: each row of B has one entry, so each element of C is one rounded product.
fn single_terms(gemm: Gemm, multiply: Multiply, summation: Summation) -> Result<Worst> {
    let ([a, (b, _), _], Shape { k, .. }) = (gemm.matrices(), gemm.shape);
    // An odd step comes to every place in a block, starting from the last.
    let depth = |column: usize| k - 1 - column * 37 % k;
    let of_a = |row, depth| {
        spanning(number(0, row, depth), -2, 0) * spanning(number(1, row, depth / BLOCK), -12, 12)
    };
    // The least of these are subnormal in f16.
    let scale = |column, block| spanning(number(1, column, block), -17, 6);
    let entry = |column, own| if own == depth(column) { nibble(column as u64) } else { 0 };
    let inputs = [Matrix::generate(a, of_a), Matrix::of_blocks(b, scale, entry)];
    let weights: Vec<_> = (0..b[0]).map(|column| inputs[1].get(column * k + depth(column))).collect();
    let largest =
        |block: usize| (0..BLOCK).map(|e| inputs[0].get(block * BLOCK + e).abs()).fold(0.0, f64::max);
    let largest: Vec<_> = (0..inputs[0].len() / BLOCK).into_par_iter().map(largest).collect();
    let leeway = |row: usize, column: usize, term: f64| {
        let half_step = largest[(row * k + depth(column)) / BLOCK] / 254.0 * weights[column].abs();
        let of_a = if summation.rounds_a_to_int8 { 1.001 * half_step } else { 0.0 };
        let of_sums = if summation.is_inexact { summation.roundings as f64 } else { 0.0 } * 0.5f64.powi(24);
        of_a + of_sums * term.abs()
    };
    Ok(compare(&multiply(&inputs)?, leeway, |row, column| {
        let weight =
            if summation.rounds_b_to_bf16 { rounded(Format::Bf16, weights[column]) } else { weights[column] };
        inputs[0].get(row * k + depth(column)) * weight
    }))
}

/// Every term matters, and the sums need no rounding. The rows repeat, so that the host has few to add.
fn all_terms(gemm: Gemm, multiply: Multiply, summation: Summation) -> Result<Worst> {
    let ([a, (b, _), _], Shape { m, k, n }) = (gemm.matrices(), gemm.shape);
    let of_a =
        |row, depth| byte(row % PERIODS[0], depth) * power(number(0, row % PERIODS[0], depth / BLOCK), 2);
    let scale = |column, block| power(number(1, column % PERIODS[1], block), 2);
    let entry = |column, depth| nibble(number(1, column % PERIODS[1], depth));
    let inputs = [Matrix::generate(a, of_a), Matrix::of_blocks(b, scale, entry)];
    let of_b: Vec<_> = (0..n.min(PERIODS[1])).map(|column| inputs[1].row(column)).collect();
    let sums_of = |of_a: Vec<f64>| -> Vec<f64> { of_b.iter().map(|of_b| exact_dot(&of_a, of_b)).collect() };
    let sums: Vec<_> =
        (0..m.min(PERIODS[0])).into_par_iter().map(|row| sums_of(inputs[0].row(row))).collect();
    // A scale of A comes from a division, which OpenCL need not round exactly. So many terms leave f32 too few bits.
    let may_round = summation.is_inexact || summation.rounds_a_to_int8 || k > 1 << 22;
    let largest = sums.iter().flatten().fold(1024.0, |most, sum| sum.abs().max(most));
    let leeway = if may_round { summation.roundings as f64 * 0.5f64.powi(24) * largest } else { 0.0 };
    Ok(compare(
        &multiply(&inputs)?,
        |_, _, _| leeway,
        |row, column| sums[row % PERIODS[0]][column % PERIODS[1]],
    ))
}

pub fn probes(gemm: Gemm, multiply: Multiply, summation: Summation) -> Result<Worst> {
    Ok(single_terms(gemm, multiply, summation)?.merge(all_terms(gemm, multiply, summation)?))
}
