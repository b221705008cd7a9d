//! The two precisions.

use crate::cl::Arg;
use std::ops::{Add, Mul};

pub trait Real:
    bytemuck::Pod + Add<Output = Self> + Mul<Output = Self> + Send + Sync + Into<f64> + Into<Arg>
{
    /// The type's name in OpenCL C.
    const NAME: &'static str;
    /// Its name in a result's params.
    const PRECISION: &'static str;
    const EPSILON: f64;
    const FRACTION_BITS: u32;

    fn nearest(value: f64) -> Self;

    fn widen(self) -> f64 {
        self.into()
    }

    fn argument(value: f64) -> Arg {
        Self::nearest(value).into()
    }
}

impl Real for f32 {
    const NAME: &'static str = "float";
    const PRECISION: &'static str = "f32";
    const EPSILON: f64 = f32::EPSILON as f64;
    const FRACTION_BITS: u32 = 23;

    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const NAME: &'static str = "double";
    const PRECISION: &'static str = "f64";
    const EPSILON: f64 = f64::EPSILON;
    const FRACTION_BITS: u32 = 52;

    fn nearest(value: f64) -> Self {
        value
    }
}
