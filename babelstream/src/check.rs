//! Judging the arrays and the sums.

use crate::operation::{ARRAY_NAMES, Elements, Operation};
use crate::real::Real;
use crate::variants::{HOST_SUM_DEPTH, Stream};
use anyhow::Result;
use common::cl::Timeline;
use common::verify::{Comparison, Worst};
use rayon::prelude::*;

const PATTERN_SCALAR: f64 = 3.0;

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

pub fn first_element<T: Real>(stream: &Stream<T>, array: usize) -> Result<f64> {
    let mut element = [T::zeroed()];
    stream.arrays[array].read(0, &mut element)?;
    Ok(element[0].widen())
}

/// Compares a sum over uniform arrays with what they hold now, so that the bound is the summation's alone.
pub fn uniform_dot<T: Real>(stream: &Stream<T>, found: f64) -> Result<Comparison> {
    let expected = first_element(stream, 0)? * first_element(stream, 1)? * stream.size as f64;
    // Each rounding of a sum of positive terms is a factor within 1 +- epsilon / 2. Measured against
    // the smaller of the two, a sum of zero fails however loose the bound.
    let roundings = stream.reduction.depth as f64 * T::EPSILON + HOST_SUM_DEPTH as f64 * f64::EPSILON;
    let tolerance = (roundings / 2.0).min(100.0).exp_m1();
    Ok(Comparison { array: "dot", index: 0, found, expected, scale: found.abs().min(expected), tolerance })
}

/// What `fill_pattern` writes at an index.
#[inline]
fn pattern(index: usize) -> Elements {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    const INTEGERS: [f64; 8] = [1.0, 2.0, 3.0, 4.0, -1.0, -2.0, -3.0, -4.0];
    let hash = (index as u64 + 1).wrapping_mul(MULTIPLIER);
    let hash = (hash ^ (hash >> 32)).wrapping_mul(MULTIPLIER);
    [(61, 1.0), (58, 5.0), (55, 23.0)].map(|(shift, factor)| factor * INTEGERS[(hash >> shift) as usize & 7])
}

/// Runs one kernel on small integers that differ from place to place, where it must be exact.
pub fn on_pattern<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<Worst> {
    stream.fill(None, PATTERN_SCALAR)?;
    stream.partial_sums.poison()?;
    let sum = stream.call(operation, &mut Timeline::default())?;
    let exact = |array, index, found, expected| Comparison {
        array,
        index,
        found,
        expected,
        scale: 1.0,
        tolerance: 0.0,
    };
    let Some(output) = operation.output() else {
        // The signs are mixed, so partial sums stay far below 2^24.
        let expected = (0..stream.size).into_par_iter().map(pattern).map(|[a, b, _]| a * b).sum();
        return Ok(Worst::from_iter(sum.map(|sum| exact("dot of the pattern", 0, sum, expected))));
    };
    let (name, mut worst) = (["patterned a", "patterned b", "patterned c"][output], Worst::default());
    stream.arrays[output].inspect(stream.context, stream.size, |first, piece| {
        worst = worst.merge(Worst::over(piece.len(), |i| {
            exact(
                name,
                first + i,
                piece[i].widen(),
                operation.apply(pattern(first + i), PATTERN_SCALAR)[output],
            )
        }));
    })?;
    Ok(worst)
}
