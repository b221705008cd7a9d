//! Matrices in a narrow format, as a device holds them: packed into words, with the last one padded.

use common::build::format::Format;
use float8::F8E4M3;
use half::{bf16, f16};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::LazyLock;

static FP8_VALUES: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|bits| F8E4M3::from_bits(bits as u8).to_f32()));

/// The bits of the nearest number in this format, with a tie going to the even one.
#[inline]
fn encode(format: Format, value: f32) -> u32 {
    match format {
        Format::Bf16 => bf16::from_f32(value).to_bits().into(),
        Format::F16 => f16::from_f32(value).to_bits().into(),
        Format::Fp8 => F8E4M3::from_f32(value).to_bits().into(),
        Format::Int8 => (value.round_ties_even() as i8 as u8).into(),
        Format::Tf32 => (value.to_bits() + 0xfff + (value.to_bits() >> 13 & 1)) & !0x1fff,
        Format::I32 => value as i32 as u32,
        Format::F32 | Format::F64 => value.to_bits(),
    }
}

/// What a sum becomes in C.
#[inline]
pub fn rounded(format: Format, sum: f64) -> f64 {
    match format {
        // Sums of int8 wrap round, as they do on every device.
        Format::I32 => (sum as i64 as i32).into(),
        _ => Entries { format, words: &[encode(format, sum as f32)] }.get(0),
    }
}

/// `entry` gives the value at a row and a column, which is then rounded to the format.
pub fn generate(
    format: Format,
    [rows, columns]: [usize; 2],
    entry: impl Fn(usize, usize) -> f32 + Sync,
) -> Vec<u32> {
    const RUN: usize = 1 << 14;
    let (each, mut words) = (4 / format.bytes(), vec![0; (rows * columns * format.bytes()).div_ceil(4)]);
    words.par_chunks_mut(RUN).enumerate().for_each(|(run, words)| {
        let (mut row, mut column) = (run * RUN * each / columns, run * RUN * each % columns);
        for word in words {
            for place in (0..32).step_by(32 / each) {
                if row < rows {
                    *word |= encode(format, entry(row, column)) << place;
                }
                (row, column) = if column + 1 < columns { (row, column + 1) } else { (row + 1, 0) };
            }
        }
    });
    words
}

#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub format: Format,
    pub words: &'a [u32],
}

impl Entries<'_> {
    #[inline]
    pub fn get(self, index: usize) -> f64 {
        let (halves, bytes): (&[u16], &[u8]) =
            (bytemuck::cast_slice(self.words), bytemuck::cast_slice(self.words));
        match self.format {
            Format::Bf16 => bf16::from_bits(halves[index]).to_f32().into(),
            Format::F16 => f16::from_bits(halves[index]).to_f32().into(),
            Format::Fp8 => FP8_VALUES[usize::from(bytes[index])].into(),
            Format::Int8 => (bytes[index] as i8).into(),
            Format::I32 => (self.words[index] as i32).into(),
            _ => f32::from_bits(self.words[index]).into(),
        }
    }

    pub fn values(self, indices: Range<usize>) -> Vec<f64> {
        indices.map(|index| self.get(index)).collect()
    }

    /// One of the rows of this length.
    pub fn row(self, row: usize, length: usize) -> Vec<f64> {
        self.values(row * length..(row + 1) * length)
    }
}

/// The sum of the products, and that of their magnitudes.
pub fn dot(left: &[f64], right: &[f64]) -> (f64, f64) {
    const LANES: usize = 8;
    let (mut sums, mut magnitudes) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |left: &[f64], right: &[f64]| {
        for (lane, (left, right)) in left.iter().zip(right).enumerate() {
            sums[lane] += left * right;
            magnitudes[lane] += (left * right).abs();
        }
    };
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    left.iter().zip(right).for_each(|(left, right)| add(left, right));
    add(left_rest, right_rest);
    (sums.iter().sum(), magnitudes.iter().sum())
}
