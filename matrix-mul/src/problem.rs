//! What is to be multiplied: the shape, the work counts and the entries.

use clap::ValueEnum;
use common::fields;
use common::real::Real;
use common::record::{Fields, Work};
use common::report::Case;
use common::verify::below_one;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Input {
    /// Uniform in [0, 1)
    Positive,
    /// Uniform in [-1, 1)
    Signed,
    /// Either sign, with magnitudes from 1e-15 to 1e15
    Wide,
    /// A is all ones, and row i of B is all i + 1.
    #[value(skip)]
    Demo,
}

pub struct Matrices<T> {
    pub shape: Shape,
    pub input: Input,
    pub a: Vec<T>,
    pub b: Vec<T>,
}

pub const fn is_f64<T>() -> bool {
    size_of::<T>() == 8
}

/// f32 results have no such parameter, so that they match those of every release.
pub fn precision_param<T: Real>() -> Fields {
    if is_f64::<T>() {
        fields! { "precision" => T::PRECISION }
    } else {
        Fields::new()
    }
}

impl Shape {
    pub fn square(size: usize) -> Self {
        Self { m: size, k: size, n: size }
    }

    /// The multiply-adds in the product.
    pub fn volume(self) -> f64 {
        self.m as f64 * self.k as f64 * self.n as f64
    }

    /// The elements of A, B and C.
    pub fn elements(self) -> [u128; 3] {
        let [m, k, n] = [self.m, self.k, self.n].map(|side| side.min(1 << 40) as u128);
        [m * k, k * n, m * n]
    }

    /// m, k and n as kernels take them.
    pub fn words(self) -> [u32; 3] {
        [self.m, self.k, self.n].map(|side| side as u32)
    }

    pub fn case<T: Real>(self, input: Input, variant: &'static str, unit: &'static str) -> Case {
        let mut params = fields! { "m" => self.m, "k" => self.k, "n" => self.n };
        params.extend(precision_param::<T>());
        if input != Input::Positive {
            params.extend(fields! { "input" => format!("{input:?}").to_lowercase() });
        }
        let work = Work {
            bytes: (size_of::<T>() as u128 * self.elements().iter().sum::<u128>()) as u64,
            flops: (2.0 * self.volume()) as u64,
        };
        Case { name: "gemm".into(), variant, params, work, rated: (work.flops, unit) }
    }
}

impl<T: Real> Matrices<T> {
    pub fn generate(shape: Shape, input: Input) -> Self {
        let Shape { m, k, n } = shape;
        if input == Input::Demo {
            return Self {
                shape,
                input,
                a: vec![T::nearest(1.0); m * k],
                b: (0..k * n).map(|i| T::nearest((i / n + 1) as f64)).collect(),
            };
        }
        let mut state = 42u64;
        let mut draw = || {
            state = state * 16807 % 2_147_483_647;
            let exact = (state - 1) as f64 / 2_147_483_648.0;
            if is_f64::<T>() { exact } else { below_one(exact as f32).into() }
        };
        let mut entry = |_| {
            T::nearest(match input {
                Input::Signed => 2.0 * draw() - 1.0,
                Input::Wide => f64::from(10f32.powf(30.0 * draw() as f32 - 15.0)).copysign(draw() - 0.5),
                Input::Positive | Input::Demo => draw(),
            })
        };
        let a = (0..m * k).map(&mut entry).collect();
        Self { shape, input, a, b: (0..k * n).map(entry).collect() }
    }
}

#[test]
fn input_starts_as_the_originals_does() {
    assert_eq!(Matrices::<f32>::generate(Shape::square(1), Input::Positive).a, [0.000_328_707_04]);
}
