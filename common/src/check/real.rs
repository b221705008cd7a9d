//! The two formats that the host computes references in.

use crate::cl::Arg;
use crate::kernel::format::Format;
use bytemuck::Pod;
use std::ops::{Add, Mul};

pub trait Real: Pod + Add<Output = Self> + Mul<Output = Self> + Send + Sync + Into<f64> + Into<Arg> {
    const FORMAT: Format;
    const EPSILON: f64;
    const FRACTION_BITS: u32;

    fn nearest(value: f64) -> Self;

    /// `self * factor + addend`, rounded once. `mul_add` would call the C library, and MinGW's rounds twice.
    fn fused(self, factor: Self, addend: Self) -> Self;

    fn widen(self) -> f64 {
        self.into()
    }

    fn argument(value: f64) -> Arg {
        Self::nearest(value).into()
    }
}

impl Real for f32 {
    const FORMAT: Format = Format::F32;
    const EPSILON: f64 = f32::EPSILON as f64;
    const FRACTION_BITS: u32 = 23;

    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn fused(self, factor: Self, addend: Self) -> Self {
        libm::fmaf(self, factor, addend)
    }
}

impl Real for f64 {
    const FORMAT: Format = Format::F64;
    const EPSILON: f64 = f64::EPSILON;
    const FRACTION_BITS: u32 = 52;

    fn nearest(value: f64) -> Self {
        value
    }

    fn fused(self, factor: Self, addend: Self) -> Self {
        libm::fma(self, factor, addend)
    }
}
