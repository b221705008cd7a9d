//! Judging the arrays and the sums.

use crate::operation::{ARRAY_NAMES, Elements};
use crate::variants::{HOST_SUM_DEPTH, Stream};
use anyhow::Result;
use common::check::real::Real;
use common::check::verify::{Comparison, Worst};

/// Compares every element with the scalar recurrence, to upstream's 100 epsilon.
pub fn uniform_arrays<T: Real>(stream: &Stream<T>, expected: Elements) -> Result<Worst> {
    let mut worst = Worst::default();
    for ((array, name), expected) in stream.arrays.iter().zip(ARRAY_NAMES).zip(expected) {
        array.inspect(stream.context, stream.size, |first, piece| {
            let compare = |i: usize| {
                Comparison::relative(name, first + i, piece[i].widen(), expected, 100.0 * T::EPSILON)
            };
            worst = worst.merge(Worst::over(piece.len(), compare));
        })?;
    }
    Ok(worst)
}

pub fn element<T: Real>(stream: &Stream<T>, array: usize, index: usize) -> Result<f64> {
    Ok(stream.arrays[array].peek(index)?.widen())
}

/// Compares a sum over uniform arrays with what they hold now, so that the bound is the summation's alone.
pub fn uniform_dot<T: Real>(stream: &Stream<T>, found: f64) -> Result<Comparison> {
    let expected = element(stream, 0, 0)? * element(stream, 1, 0)? * stream.size as f64;
    Ok(positive_dot(stream, found, expected))
}

pub fn positive_dot<T: Real>(stream: &Stream<T>, found: f64, expected: f64) -> Comparison {
    // Each rounding of a sum of positive terms is a factor within 1 +- epsilon / 2. Measured against
    // the smaller of the two, a sum of zero fails however loose the bound.
    let roundings = stream.reduction.depth as f64 * T::EPSILON + HOST_SUM_DEPTH as f64 * f64::EPSILON;
    let tolerance = (roundings / 2.0).min(100.0).exp_m1();
    Comparison { array: "dot", index: 0, found, expected, scale: found.abs().min(expected), tolerance }
}
