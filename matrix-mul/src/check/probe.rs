//! Untimed products whose sums need no rounding, in any order, so that every element of C is known to the bit.

use crate::check::matrix::{Matrix, exact_dot, rounded};
use crate::check::problem::Multiply;
use crate::gemm::{Gemm, Layout, Shape};
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::generic::{scramble, spanning, with_bits};
use common::check::verify::{Comparison, Worst};
use common::kernel::format::Format;
use rayon::prelude::*;

/// The rows of A and the columns of B repeat after so many, but for a factor of their own. No tile has a multiple of either.
pub const PERIODS: [usize; 2] = [61, 67];
/// Tensor cores may add fp8 in a few bits, but only within aligned runs shorter than this.
const SHORT_SUM_RUN: usize = 256;
/// So many of int8's largest products fit in i32.
const MOST_LARGE_TERMS: usize = (1 << 17) - 1;

/// Gives an entry of A or B, which are sides 0 and 1, by its row of A or column of B and its depth.
trait Entry: Fn(usize, usize, usize) -> f64 + Sync {}
impl<T: Fn(usize, usize, usize) -> f64 + Sync> Entry for T {}

fn operands(gemm: Gemm, entry: impl Entry) -> [Matrix; 2] {
    let [a, b, _] = gemm.matrices();
    let b = match gemm.b_layout {
        Layout::KByN => Matrix::generate(b, |depth, column| entry(1, column, depth)),
        Layout::NByK => Matrix::generate(b, |column, depth| entry(1, column, depth)),
    };
    [Matrix::generate(a, |row, depth| entry(0, row, depth)), b]
}

/// Before C rounds it, each sum may be off by `leeway` of its row, its column and itself.
pub fn compare(
    c: &Matrix,
    leeway: impl Fn(usize, usize, f64) -> f64 + Sync,
    sum: impl Fn(usize, usize) -> f64 + Sync,
) -> Worst {
    let of_row = |row: usize| -> Worst {
        let compare = |column| {
            let (index, sum) = (row * c.columns + column, sum(row, column));
            let (found, exact) = (c.get(index), rounded(c.format, sum));
            let is_allowed = || {
                let leeway = leeway(row, column, sum);
                (rounded(c.format, sum - leeway)..=rounded(c.format, sum + leeway)).contains(&found)
            };
            Comparison::exact("C", index, found, if found == exact || is_allowed() { found } else { exact })
        };
        (0..c.columns).map(compare).collect()
    };
    (0..c.rows).into_par_iter().map(of_row).reduce(Worst::default, Worst::merge)
}

fn sign(number: u64) -> f64 {
    if scramble(number) >> 63 == 0 { 1.0 } else { -1.0 }
}

/// Any value of int8 but zero.
fn byte(number: u64) -> f64 {
    Some((scramble(number) >> 40) as i8).filter(|&byte| byte != 0).unwrap_or(-128).into()
}

/// Every bit of the entries matters: each column of B has one, so each element of C is one rounded product.
fn single_terms(gemm: Gemm, multiply: Multiply, summation: Summation) -> Result<Worst> {
    let Shape { m, k, n } = gemm.shape;
    // The ranges take in the subnormal numbers of f16 and fp8, and keep f16's products finite.
    let full = |side: usize, number: usize| match [gemm.a, gemm.b][side] {
        Format::Int8 => byte(number as u64),
        Format::F16 => {
            spanning(number as u64, [if summation.flushes_subnormals { -14 } else { -18 }, -6][side], 6)
        }
        Format::Fp8 => spanning(number as u64, -8, 8),
        _ => spanning(number as u64, -24, 24),
    };
    // The last depths are the ragged ones, and enough columns reach every depth.
    let depth = |column: usize| match column < if n >= k { k } else { n / 2 } {
        true => k - 1 - column,
        false => (scramble(!column as u64) >> 16) as usize % k,
    };
    let terms: Vec<_> =
        (0..n).map(|column| (depth(column), rounded(gemm.b, full(1, m * k + column)))).collect();
    let inputs = operands(gemm, |side, line, depth| match side {
        0 => full(0, line * k + depth),
        _ if depth == terms[line].0 => terms[line].1,
        _ => 0.0,
    });
    let share = match summation {
        // Split entries keep 22 bits each, and the product of their low parts is left out.
        Summation { splits_entries: true, .. } => 8.0 * f64::from(f32::EPSILON),
        // Such an instruction may lose a bit even where it adds only zeros.
        Summation { is_inexact: true, roundings, .. } => roundings as f64 * 0.5f64.powi(24),
        _ => 0.0,
    };
    Ok(compare(
        &multiply(&inputs)?,
        |_, _, term| share * term.abs(),
        |row, column| inputs[0].get(row * k + terms[column].0) * terms[column].1,
    ))
}

/// Multiplies operands that repeat with `PERIODS`, so that the host has few sums to add.
fn periodic(gemm: Gemm, multiply: Multiply, summation: Summation, entry: impl Entry) -> Result<Worst> {
    let Shape { m, k, n } = gemm.shape;
    // int8 has no room for a factor, so its rows simply repeat.
    let factor = |side: usize, line: usize| match scramble((2 * line + side) as u64) >> 62 {
        _ if gemm.sums == Format::I32 => 1.0,
        draw => [1.0, -1.0, 0.5, -0.5][draw as usize],
    };
    let c = multiply(&operands(gemm, |side, line, depth| {
        factor(side, line) * entry(side, if side == 0 { line % PERIODS[0] } else { line % PERIODS[1] }, depth)
    }))?;
    let pattern =
        |side: usize, line: usize| -> Vec<f64> { (0..k).map(|depth| entry(side, line, depth)).collect() };
    let of_b: Vec<_> = (0..n.min(PERIODS[1])).into_par_iter().map(|column| pattern(1, column)).collect();
    let sums_of = |of_a: Vec<f64>| -> Vec<f64> { of_b.iter().map(|of_b| exact_dot(&of_a, of_b)).collect() };
    let sums: Vec<_> = (0..m.min(PERIODS[0])).into_par_iter().map(|row| sums_of(pattern(0, row))).collect();
    let largest = sums.iter().flatten().fold(1.0, |most, sum| sum.abs().max(most));
    let leeway =
        if summation.is_inexact { summation.roundings as f64 * 0.5f64.powi(24) * largest } else { 0.0 };
    Ok(compare(
        &c,
        |_, _, _| leeway,
        |row, column| factor(0, row) * factor(1, column) * sums[row % PERIODS[0]][column % PERIODS[1]],
    ))
}

pub fn number(side: usize, line: usize, depth: usize) -> u64 {
    (((2 * line + side) as u64) << 32) + depth as u64
}

/// Every term matters. In each, one factor has as many bits as k leaves room for, A's and B's by turns, and the other is
/// a power of two.
fn all_terms(gemm: Gemm) -> impl Entry {
    // Random signs keep a sum within eight deviations. Hopper adds fp8 in 14 bits, 128 terms at a time.
    let room = (f64::from(gemm.sums.significant_bits()) - (8.0 * (gemm.shape.k as f64).sqrt()).log2()) as u32;
    let bits = gemm.a.significant_bits().min(room);
    let octaves = (room - bits).min(if gemm.a == Format::Fp8 { 3 } else { 6 }) as i32;
    move |side, line, depth| {
        let number = number(side, line, depth);
        match gemm.a {
            Format::Int8 => byte(number),
            _ if (scramble(depth as u64) >> 40) as usize % 2 == side => with_bits(number, bits - 1) / 4.0,
            _ => f64::from_bits(spanning(number, -octaves, 0).to_bits() >> 52 << 52),
        }
    }
}

/// Every bit of a float's sum matters: the first term sets its top bit, the last takes that away again, and each of those in
/// between is worth its lowest. They keep `gap` terms clear of both.
fn lifted_sums(gemm: Gemm, gap: usize) -> impl Entry {
    let (last, lift) = (gemm.shape.k - 1, 2f64.powi(gemm.sums.significant_bits() as i32 - 17));
    move |side, line, depth| match side {
        0 if depth == 0 || depth == last => 384.0,
        _ if depth == 0 => lift,
        _ if depth == last => -lift,
        _ if depth < gap || depth / gap == last / gap => 0.0,
        _ => sign(number(side, line, depth)) / 16.0,
    }
}

/// The sums grow as large as k allows, since the entries are near their largest and no term cancels another. One term
/// of a wider format is larger than these sums.
fn large_sums(gemm: Gemm) -> impl Entry {
    move |side, line, depth| {
        // Odd rows of A give sums of the other sign.
        let is_flipped = side == 0 && line % 2 == 1;
        let draw = (scramble(number(side, line, depth)) >> 60) as f64;
        match gemm.a {
            _ if depth >= MOST_LARGE_TERMS => 0.0,
            Format::Int8 if is_flipped => 127.0 - draw,
            // The first element of C reaches the very top.
            Format::Int8 if line == 0 => -128.0,
            Format::Int8 => draw - 128.0,
            _ if side == 1 => 256.0,
            _ => (448.0 - 64.0 * (draw % 4.0)) * if is_flipped { -1.0 } else { 1.0 },
        }
    }
}

pub fn all(gemm: Gemm, multiply: Multiply, summation: Summation) -> Result<Worst> {
    let mut worst =
        single_terms(gemm, multiply, summation)?.merge(periodic(gemm, multiply, summation, all_terms(gemm))?);
    let gap = if summation.has_short_sums { SHORT_SUM_RUN } else { 1 };
    if gemm.sums != Format::I32 && gemm.shape.k > 2 * gap && !summation.is_inexact {
        worst = worst.merge(periodic(gemm, multiply, summation, lifted_sums(gemm, gap))?);
    }
    if gemm.a.bytes() == 1 {
        worst = worst.merge(periodic(gemm, multiply, summation, large_sums(gemm))?);
    }
    Ok(worst)
}
