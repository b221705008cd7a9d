//! What is to be multiplied.

use crate::int4;
use common::fields;
use common::kernel::format::Format;
use common::results::record::{Fields, Work};
use serde::{Deserialize, Serialize};

/// C = A B. A is m x k and C is m x n, and every matrix is stored row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gemm {
    pub shape: Shape,
    pub a: Format,
    pub b: Format,
    pub sums: Format,
    pub c: Format,
    pub b_layout: Layout,
    /// Whether the caller would replace `epilogue.cl`. Some kernels have a quicker way to a plain C.
    pub wants_epilogue: bool,
}

/// How B is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    KByN,
    /// Transposed, as a network's weights are.
    NByK,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

impl Gemm {
    /// The product that `--precision` names. A format narrower than f32 makes it a network's linear layer.
    pub fn new(shape: Shape, precision: Format) -> Self {
        let (sums, c, b_layout) = match precision {
            Format::F32 | Format::F64 | Format::I32 => (precision, precision, Layout::KByN),
            Format::Bf16 | Format::F16 => (Format::F32, precision, Layout::NByK),
            Format::Fp8 | Format::Int4 => (Format::F32, Format::Bf16, Layout::NByK),
            Format::Tf32 => (Format::F32, Format::F32, Layout::NByK),
            Format::Int8 => (Format::I32, Format::I32, Layout::NByK),
        };
        let a = if precision == Format::Int4 { Format::Bf16 } else { precision };
        Self { shape, a, b: precision, sums, c, b_layout, wants_epilogue: false }
    }

    /// The same product after weights of int4 have become bf16.
    #[must_use]
    pub fn dequantised(self) -> Self {
        Self { b: if self.b == Format::Int4 { self.a } else { self.b }, ..self }
    }

    /// Whether it is the product of one of these precisions.
    pub fn is_in(self, precisions: &[Format]) -> bool {
        let plain = Self { wants_epilogue: false, ..self };
        precisions.iter().any(|&precision| plain == Self::new(self.shape, precision))
    }

    /// The rows and columns of A, B and C as they are stored, with their formats.
    pub fn matrices(self) -> [([usize; 2], Format); 3] {
        let Shape { m, k, n } = self.shape;
        [
            ([m, k], self.a),
            (if self.b_layout == Layout::KByN { [k, n] } else { [n, k] }, self.b),
            ([m, n], self.c),
        ]
    }

    /// Those of A, B and C.
    pub fn bytes(self) -> [u128; 3] {
        self.matrices().map(stored_bytes)
    }

    pub fn work(self) -> Work {
        Work::new(self.bytes().iter().sum::<u128>() as u64, (2.0 * self.shape.volume()) as u64)
    }

    /// f32 results have no such parameter, so that they match those of every release.
    pub(crate) fn precision_param(self) -> Fields {
        if self.a == Format::F32 {
            Fields::new()
        } else {
            fields! { "precision" => self.b.name() }
        }
    }

    /// Where it is not GFLOP/s.
    pub(crate) fn rate_unit(self) -> Option<&'static str> {
        (self.sums == Format::I32).then_some("GOP/s")
    }

    /// A figure's name in its precision.
    pub(crate) fn figure(self, name: &str) -> String {
        if self.a == Format::F32 { name.into() } else { format!("{name}, {}", self.b.name()) }
    }
}

/// Those of a matrix of so many rows and columns.
pub fn stored_bytes(([rows, columns], format): ([usize; 2], Format)) -> u128 {
    match format {
        Format::Int4 => int4::Layout([rows, columns]).bytes(),
        _ => rows as u128 * columns as u128 * format.bytes() as u128,
    }
}

/// The precisions whose sums are in the same format, and those of a layer.
pub const WIDE: &[Format] = &[Format::F32, Format::F64];
pub const NARROW: &[Format] = &[Format::Bf16, Format::F16, Format::Fp8, Format::Int8, Format::Tf32];
pub const EVERY_PRECISION: &[Format] =
    &[Format::F32, Format::F64, Format::Bf16, Format::F16, Format::Fp8, Format::Int8, Format::Tf32];

impl Shape {
    pub fn square(size: usize) -> Self {
        Self { m: size, k: size, n: size }
    }

    /// The multiply-adds in the product.
    pub fn volume(self) -> f64 {
        self.m as f64 * self.k as f64 * self.n as f64
    }
}
