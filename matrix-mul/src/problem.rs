//! What is to be multiplied: the shape, the work counts and the entries.

use clap::ValueEnum;
use common::fields;
use common::record::Work;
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

pub struct Matrices {
    pub shape: Shape,
    pub input: Input,
    pub a: Vec<f32>,
    pub b: Vec<f32>,
}

impl Shape {
    pub fn square(size: usize) -> Self {
        Self { m: size, k: size, n: size }
    }

    /// The multiply-adds in the product.
    pub fn volume(self) -> f64 {
        self.m as f64 * self.k as f64 * self.n as f64
    }

    /// The bytes of A, B and C.
    pub fn bytes(self) -> [u128; 3] {
        let [m, k, n] = [self.m, self.k, self.n].map(|side| side.min(1 << 40) as u128);
        [4 * m * k, 4 * k * n, 4 * m * n]
    }

    /// m, k and n as kernels take them.
    pub fn words(self) -> [u32; 3] {
        [self.m, self.k, self.n].map(|side| side as u32)
    }

    pub fn case(self, input: Input, variant: &'static str, unit: &'static str) -> Case {
        let mut params = fields! { "m" => self.m, "k" => self.k, "n" => self.n };
        if input != Input::Positive {
            params.extend(fields! { "input" => format!("{input:?}").to_lowercase() });
        }
        let work =
            Work { bytes: self.bytes().iter().sum::<u128>() as u64, flops: (2.0 * self.volume()) as u64 };
        Case { name: "gemm".into(), variant, params, work, rated: (work.flops, unit) }
    }
}

impl Matrices {
    pub fn generate(shape: Shape, input: Input) -> Self {
        let Shape { m, k, n } = shape;
        if input == Input::Demo {
            return Self {
                shape,
                input,
                a: vec![1.0; m * k],
                b: (0..k * n).map(|i| (i / n + 1) as f32).collect(),
            };
        }
        let mut state = 42u64;
        let mut draw = || {
            state = state * 16807 % 2_147_483_647;
            below_one((state - 1) as f32 / 2_147_483_648.0)
        };
        let mut entry = |_| match input {
            Input::Signed => 2.0 * draw() - 1.0,
            Input::Wide => 10f32.powf(30.0 * draw() - 15.0).copysign(draw() - 0.5),
            Input::Positive | Input::Demo => draw(),
        };
        let a = (0..m * k).map(&mut entry).collect();
        Self { shape, input, a, b: (0..k * n).map(entry).collect() }
    }
}

#[test]
fn input_starts_as_the_originals_does() {
    assert_eq!(Matrices::generate(Shape::square(1), Input::Positive).a, [0.000_328_707_04]);
}
