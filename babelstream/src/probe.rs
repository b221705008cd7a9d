//! Untimed calls on arrays whose elements differ, since uniform ones hide index errors and lost bits.

use crate::check::element;
use crate::operation::{ARRAY_NAMES, Elements, Operation, SCALAR};
use crate::variants::{Filling, Stream};
use anyhow::Result;
use common::cl::Timeline;
use common::real::Real;
use common::verify::{Comparison, Worst, sample_indices, scramble};
use rayon::prelude::*;

/// Its bits alternate, so that cutting it anywhere shows.
const FOUR_THIRDS: f64 = 4.0 / 3.0;
const PRECISE_TERMS: usize = 8;

/// What `fill_pattern` writes into a and b at an index, multiplied.
#[inline]
fn integer_product(index: usize) -> f64 {
    const INTEGERS: [f64; 8] = [1.0, 2.0, 3.0, 4.0, -1.0, -2.0, -3.0, -4.0];
    let hash = scramble(index as u64);
    INTEGERS[(hash >> 61) as usize] * 5.0 * INTEGERS[(hash >> 58) as usize & 7]
}

/// What `fill_precise` writes at an index.
#[inline]
fn precise<T: Real>(index: usize) -> Elements {
    std::array::from_fn(|array| {
        let hash = scramble((3 * index + array) as u64);
        let fraction = hash << 1 >> (64 - T::FRACTION_BITS) << (52 - T::FRACTION_BITS);
        f64::from_bits(hash & 1 << 63 | 1f64.to_bits() | fraction)
    })
}

fn call<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<f64> {
    stream.partial_sums.poison()?;
    Ok(stream.call(operation, &mut Timeline::default())?.unwrap_or_default())
}

/// One sum in which every term shows, and one of so few terms that every bit does.
fn dot<T: Real>(stream: &mut Stream<T>) -> Result<Worst> {
    // The signs are mixed, so partial sums stay far below 2^24.
    stream.fill(Filling::SmallIntegers, 0.0)?;
    let expected = (0..stream.size).into_par_iter().map(integer_product).sum();
    let all_terms = Comparison::exact("dot", 0, call(stream, Operation::Dot)?, expected);

    let (value, places) = (T::nearest(FOUR_THIRDS), sample_indices(stream.size, PRECISE_TERMS));
    stream.fill(Filling::Uniform([FOUR_THIRDS, 0.0, 0.0]), 0.0)?;
    places.iter().try_for_each(|&index| stream.arrays[1].poke(index, value))?;
    let expected = places.len() as f64 * value.widen() * value.widen();
    let all_bits = Comparison::relative(
        "dot",
        0,
        call(stream, Operation::Dot)?,
        expected,
        PRECISE_TERMS as f64 * T::EPSILON,
    );
    Ok(Worst::from_iter([all_terms, all_bits]))
}

/// Changes one element of each input in turn under the timed output, which a kernel that takes that output
/// for done would leave. The arrays end as they began.
pub fn changed_inputs<T: Real>(
    stream: &mut Stream<T>,
    operation: Operation,
    output: usize,
    places: [usize; 2],
) -> Result<Worst> {
    let mut worst = Worst::default();
    for (input, index) in (0..3).filter(|&array| array != output).zip(places) {
        let held = [element(stream, 0, index)?, element(stream, 1, index)?, element(stream, 2, index)?];
        let mut changed = held;
        changed[input] = T::nearest(held[input] + FOUR_THIRDS).widen();
        stream.arrays[input].poke(index, T::nearest(changed[input]))?;
        call(stream, operation)?;
        let expected = operation.apply(changed, T::nearest(SCALAR).widen())[output];
        let found = element(stream, output, index)?;
        worst.observe(Comparison::relative(ARRAY_NAMES[output], index, found, expected, 100.0 * T::EPSILON));
        [input, output]
            .into_iter()
            .try_for_each(|array| stream.arrays[array].poke(index, T::nearest(held[array])))?;
    }
    Ok(worst)
}

pub fn run<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<Worst> {
    let Some(output) = operation.output() else { return dot(stream) };
    stream.fill(Filling::Precise, FOUR_THIRDS)?;
    let inputs = |stream: &Stream<T>| {
        (0..3)
            .filter(|&array| array != output)
            .map(|array| stream.context.digest(&stream.arrays[array]))
            .collect::<Result<Vec<_>>>()
    };
    let before = inputs(stream)?;
    call(stream, operation)?;
    let changed = before.iter().zip(inputs(stream)?).filter(|&(&before, after)| before != after).count();
    let mut worst =
        Worst::from_iter([Comparison::exact("the count of changed inputs", 0, changed as f64, 0.0)]);

    let (scalar, tolerance) =
        (T::nearest(FOUR_THIRDS).widen(), if operation == Operation::Copy { 0.0 } else { 3.0 * T::EPSILON });
    stream.arrays[output].inspect(stream.context, stream.size, |first, piece| {
        worst = worst.merge(Worst::over(piece.len(), |i| {
            let start = precise::<T>(first + i);
            let [expected, scale] =
                [start, start.map(f64::abs)].map(|elements| operation.apply(elements, scalar)[output]);
            Comparison {
                array: ARRAY_NAMES[output],
                index: first + i,
                found: piece[i].widen(),
                expected,
                scale,
                tolerance,
            }
        }));
    })?;
    Ok(worst)
}
