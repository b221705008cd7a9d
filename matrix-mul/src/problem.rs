//! What is to be multiplied: the shape, the work counts and the entries.

use clap::ValueEnum;
use common::build::format::Format;
use common::check::real::Real;
use common::check::verify::below_one;
use common::fields;
use common::results::record::Fields;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MULTIPLIER: u64 = 16807;
const MODULUS: u64 = 2_147_483_647;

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

/// f32 results have no such parameter, so that they match those of every release.
pub fn format_param(format: Format) -> Fields {
    if format == Format::F32 {
        Fields::new()
    } else {
        fields! { "precision" => format.name() }
    }
}

/// Where it is not GFLOP/s.
pub fn rate_unit(format: Format) -> Option<&'static str> {
    (format == Format::Int8).then_some("GOP/s")
}

/// A figure's title in this format.
pub fn titled(figure: &str, format: Format) -> String {
    if format == Format::F32 { figure.into() } else { format!("{figure}, {}", format.name()) }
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

    /// The bytes of A, B and C.
    pub fn bytes(self, format: Format) -> [u128; 3] {
        let [a, b, c] = self.elements();
        [(a, format), (b, format), (c, format.of_product())]
            .map(|(count, format)| count * format.bytes() as u128)
    }
}

/// The state of the original's generator after so many draws.
fn state_after(draws: usize) -> u64 {
    let squares = std::iter::successors(Some(MULTIPLIER), |square| Some(square * square % MODULUS));
    let needed = (0..usize::BITS).zip(squares).filter(|(bit, _)| draws >> bit & 1 == 1);
    needed.fold(42, |state, (_, square)| state * square % MODULUS)
}

/// `count` entries of the one sequence, from number `first` on.
fn entries<T: Real>(input: Input, first: usize, count: usize) -> Vec<T> {
    const RUN: usize = 1 << 16;
    let (mut entries, draws_each) = (vec![T::zeroed(); count], if input == Input::Wide { 2 } else { 1 });
    entries.par_chunks_mut(RUN).enumerate().for_each(|(run, entries)| {
        let mut state = state_after(draws_each * (first + run * RUN));
        let mut draw = || {
            state = state * MULTIPLIER % MODULUS;
            let exact = (state - 1) as f64 / 2_147_483_648.0;
            if T::FORMAT == Format::F64 { exact } else { below_one(exact as f32).into() }
        };
        entries.fill_with(|| {
            T::nearest(match input {
                Input::Signed => 2.0 * draw() - 1.0,
                Input::Wide => f64::from(10f32.powf(30.0 * draw() as f32 - 15.0)).copysign(draw() - 0.5),
                Input::Positive | Input::Demo => draw(),
            })
        });
    });
    entries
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
        Self { shape, input, a: entries(input, 0, m * k), b: entries(input, m * k, k * n) }
    }
}

#[test]
fn input_starts_as_the_originals_does() {
    assert_eq!(Matrices::<f32>::generate(Shape::square(1), Input::Positive).a, [0.000_328_707_04]);
}
