//! The timed entries of A and B.

use crate::check::int4;
use crate::check::matrix::Matrix;
use crate::gemm::Gemm;
use clap::ValueEnum;
use common::check::generic;
use common::check::real::Real;
use common::check::verify::below_one;
use common::kernel::format::Format;
use rayon::prelude::*;

const MULTIPLIER: u64 = 16807;
const MODULUS: u64 = 2_147_483_647;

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
    /// Signed and bell-shaped, as in a network.
    #[value(skip)]
    Bell,
}

/// The state of the original's generator after so many draws.
fn state_after(draws: usize) -> u64 {
    let squares = std::iter::successors(Some(MULTIPLIER), |square| Some(square * square % MODULUS));
    let needed = (0..usize::BITS).zip(squares).filter(|(bit, _)| draws >> bit & 1 == 1);
    needed.fold(42, |state, (_, square)| state * square % MODULUS)
}

/// Entries of the original's one sequence, from number `first` on.
fn fill<T: Real>(input: Input, first: usize, entries: &mut [T]) {
    const RUN: usize = 1 << 16;
    let draws_each = if input == Input::Wide { 2 } else { 1 };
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
                _ => draw(),
            })
        });
    });
}

fn bell(format: Format, number: usize) -> f32 {
    // int8 uses its whole range, and f16's sums stay finite at any k.
    let deviation = match format {
        Format::Int8 => 36.0,
        Format::F16 => 0.25,
        _ => 1.0,
    };
    let entry = deviation * generic::bell(number as u64);
    // Some matrix units take subnormal entries as zero, so only a probe has any.
    if format == Format::F16 && entry.abs() < half::f16::MIN_POSITIVE.to_f32() { 0.0 } else { entry }
}

impl Input {
    /// Those that a precision has unless the user chooses.
    pub fn usual(gemm: Gemm) -> Self {
        if gemm.a == gemm.sums { Self::Positive } else { Self::Bell }
    }

    pub fn matrices(self, gemm: Gemm) -> [Matrix; 2] {
        if gemm.b == Format::Int4 {
            return int4::timed(gemm);
        }
        let [a, b, _] = gemm.matrices();
        [(a, 0), (b, gemm.shape.m * gemm.shape.k)].map(|(kind @ ([_, columns], format), first)| match self {
            Self::Demo => Matrix::generate(kind, |row, _| if first == 0 { 1.0 } else { (row + 1) as f64 }),
            Self::Bell => {
                Matrix::generate(kind, |row, column| bell(format, first + row * columns + column).into())
            }
            _ => {
                let mut matrix = Matrix::zeroed(kind);
                match format {
                    Format::F64 => fill::<f64>(self, first, matrix.view_mut()),
                    _ => fill::<f32>(self, first, matrix.view_mut()),
                }
                matrix
            }
        })
    }
}

#[test]
fn input_starts_as_the_originals_does() {
    let [a, _] = Input::Positive.matrices(Gemm::new(crate::gemm::Shape::square(1), Format::F32));
    assert_eq!(a.view::<f32>(), [0.000_328_707_04]);
}
