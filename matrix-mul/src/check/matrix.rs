//! A matrix in any format, laid out as a device holds it.

use crate::gemm::stored_bytes;
use crate::int4::{self, BLOCK, TILE_ROWS};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use common::kernel::format::Format;
use float8::F8E4M3;
use half::{bf16, f16};
use rayon::prelude::*;
use std::sync::LazyLock;

static FP8_VALUES: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|bits| F8E4M3::from_bits(bits as u8).to_f32()));

/// The bits of the nearest number in this format, with a tie going to the even one. As on a device, a narrow format is
/// rounded from f32, and i32 wraps round.
#[inline]
fn encode(format: Format, value: f64) -> u64 {
    let single = value as f32;
    match format {
        Format::F64 => value.to_bits(),
        Format::F32 => single.to_bits().into(),
        Format::Tf32 => ((single.to_bits() + 0xfff + (single.to_bits() >> 13 & 1)) & !0x1fff).into(),
        Format::Bf16 => bf16::from_f32(single).to_bits().into(),
        Format::F16 => f16::from_f32(single).to_bits().into(),
        Format::Fp8 => F8E4M3::from_f32(single).to_bits().into(),
        Format::Int8 | Format::Int4 => (single.round_ties_even() as i8 as u8).into(),
        Format::I32 => (value as i64 as u32).into(),
    }
}

#[inline]
fn decode(format: Format, storage: &[u64], index: usize) -> f64 {
    match format {
        Format::F64 => f64::from_bits(storage[index]),
        Format::F32 | Format::Tf32 => cast_slice::<_, f32>(storage)[index].into(),
        Format::Bf16 => bf16::from_bits(cast_slice(storage)[index]).to_f32().into(),
        Format::F16 => f16::from_bits(cast_slice(storage)[index]).to_f32().into(),
        Format::Fp8 => FP8_VALUES[usize::from(cast_slice::<_, u8>(storage)[index])].into(),
        Format::Int8 | Format::Int4 => cast_slice::<_, i8>(storage)[index].into(),
        Format::I32 => cast_slice::<_, i32>(storage)[index].into(),
    }
}

#[inline]
pub fn rounded(format: Format, value: f64) -> f64 {
    decode(format, &[encode(format, value)], 0)
}

#[derive(Clone)]
pub struct Matrix {
    pub format: Format,
    pub rows: usize,
    pub columns: usize,
    storage: Vec<u64>,
}

impl Matrix {
    pub fn zeroed(kind @ ([rows, columns], format): ([usize; 2], Format)) -> Self {
        Self { format, rows, columns, storage: vec![0; (stored_bytes(kind) as usize).div_ceil(8)] }
    }

    /// `entry` gives the value at a row and a column, which is then rounded to the format.
    pub fn generate(kind: ([usize; 2], Format), entry: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        const RUN: usize = 1 << 13;
        let (([rows, columns], format), mut matrix) = (kind, Self::zeroed(kind));
        let each = 8 / format.bytes();
        matrix.storage.par_chunks_mut(RUN).enumerate().for_each(|(run, words)| {
            let (mut row, mut column) = (run * RUN * each / columns, run * RUN * each % columns);
            for word in words {
                for place in (0..64).step_by(64 / each) {
                    if row < rows {
                        *word |= encode(format, entry(row, column)) << place;
                    }
                    (row, column) = if column + 1 < columns { (row, column + 1) } else { (row + 1, 0) };
                }
            }
        });
        matrix
    }

    /// A matrix of int4. `scale` takes a row and a block, and is rounded to f16. `entry` is from -8 to 7.
    pub fn of_blocks(
        sides @ [rows, columns]: [usize; 2],
        scale: impl Fn(usize, usize) -> f64 + Sync,
        entry: impl Fn(usize, usize) -> i32 + Sync,
    ) -> Self {
        let (mut matrix, layout) = (Self::zeroed((sides, Format::Int4)), int4::Layout(sides));
        let (words, scales) = matrix.view_mut::<u16>().split_at_mut(layout.scale(0, 0));
        let tiles = cast_slice_mut::<_, u32>(words).par_chunks_mut(layout.word(TILE_ROWS, 0));
        tiles.zip(scales.par_chunks_mut(TILE_ROWS * columns / BLOCK)).enumerate().for_each(
            |(tile, (words, scales))| {
                for (own, row) in (tile * TILE_ROWS..rows).take(TILE_ROWS).enumerate() {
                    for first in (0..columns).step_by(8) {
                        words[layout.word(own, first)] = int4::pack(|column| entry(row, first + column));
                    }
                    for block in 0..columns / BLOCK {
                        scales[block * TILE_ROWS + own] = f16::from_f64(scale(row, block)).to_bits();
                    }
                }
            },
        );
        matrix
    }

    pub fn len(&self) -> usize {
        self.rows * self.columns
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        if self.format != Format::Int4 {
            return decode(self.format, &self.storage, index);
        }
        let (layout, row, column) =
            (int4::Layout([self.rows, self.columns]), index / self.columns, index % self.columns);
        let word = cast_slice::<_, u32>(&self.storage)[layout.word(row, column)];
        f64::from(int4::unpack(word, column)) * decode(Format::F16, &self.storage, layout.scale(row, column))
    }

    pub fn row(&self, row: usize) -> Vec<f64> {
        (row * self.columns..(row + 1) * self.columns).map(|index| self.get(index)).collect()
    }

    pub fn mean(&self) -> f64 {
        (0..self.len()).into_par_iter().with_min_len(1 << 16).map(|index| self.get(index)).sum::<f64>()
            / self.len() as f64
    }

    /// Its bytes as some other type, padded to a whole number of those.
    pub fn view<T: Pod>(&self) -> &[T] {
        let bytes = stored_bytes(([self.rows, self.columns], self.format)) as usize;
        &cast_slice(&self.storage)[..bytes.div_ceil(size_of::<T>())]
    }

    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        let length = self.view::<T>().len();
        &mut cast_slice_mut(&mut self.storage)[..length]
    }
}

/// The sum of the products of `left` and `right`, and of the magnitudes of those of `left` and `bounds`. Kahan's sum
/// keeps it more precise than a kernel that adds in f64.
pub fn dot<const IS_COMPENSATED: bool>(left: &[f64], right: &[f64], bounds: &[f64]) -> (f64, f64) {
    const LANES: usize = 4;
    let [mut sums, mut lost, mut magnitudes] = [[0.0; LANES]; 3];
    let mut add = |left: &[f64], right: &[f64], bounds: &[f64]| {
        for (lane, ((left, right), bound)) in left.iter().zip(right).zip(bounds).enumerate() {
            let (term, before) = (left * right - lost[lane], sums[lane]);
            sums[lane] += term;
            if IS_COMPENSATED {
                lost[lane] = (sums[lane] - before) - term;
            }
            magnitudes[lane] += (left * bound).abs();
        }
    };
    let [left, right, bounds] = [left, right, bounds].map(<[f64]>::as_chunks::<LANES>);
    left.0.iter().zip(right.0).zip(bounds.0).for_each(|((left, right), bounds)| add(left, right, bounds));
    add(left.1, right.1, bounds.1);
    (sums.iter().sum(), magnitudes.iter().sum())
}

/// For terms whose sum needs no rounding.
pub fn exact_dot(left: &[f64], right: &[f64]) -> f64 {
    dot::<false>(left, right, right).0
}
