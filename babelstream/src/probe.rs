//! Untimed calls on arrays whose elements differ, since uniform ones hide index errors and lost bits.

use crate::check::{self, element};
use crate::operation::{ARRAY_NAMES, Elements, Operation, SCALAR, START};
use crate::variants::{Filling, HOST_SUM_DEPTH, Stream, pairwise_sum};
use anyhow::Result;
use common::check::generic::{self, scramble};
use common::check::real::Real;
use common::check::verify::{Comparison, Worst, sample_indices};
use common::cl::Timeline;
use rayon::prelude::*;
use std::collections::BTreeSet;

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
        let number = (3 * index + array) as u64;
        let exponent = (scramble(!number) >> 60) as i64 - 10;
        generic::with_bits(number, T::FRACTION_BITS) * f64::from_bits(((1023 + exponent) as u64) << 52)
    })
}

/// A place in each array that is no end, where a kernel would look to see whether it is uniform.
fn inner_place(array: usize, size: usize) -> usize {
    (scramble(array as u64) >> 16) as usize % size
}

fn call<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<f64> {
    stream.partial_sums.poison()?;
    Ok(stream.call(operation, &mut Timeline::default())?.unwrap_or_default())
}

/// The signs are mixed, so partial sums stay far below 2^24, and every term shows.
fn dot_of_integers<T: Real>(stream: &mut Stream<T>) -> Result<Comparison> {
    stream.fill(Filling::SmallIntegers)?;
    let expected = (0..stream.size).into_par_iter().map(integer_product).sum();
    Ok(Comparison::exact("dot", 0, call(stream, Operation::Dot)?, expected))
}

/// So few terms that every bit shows, among zeros that a kernel might take to go on.
fn dot_of_few_terms<T: Real>(stream: &mut Stream<T>) -> Result<Comparison> {
    let (value, places) = (T::nearest(FOUR_THIRDS), sample_indices(stream.size, PRECISE_TERMS));
    stream.fill(Filling::Uniform([FOUR_THIRDS, 0.0, 0.0]))?;
    places.iter().try_for_each(|&index| stream.arrays[1].poke(index, value))?;
    let (expected, tolerance) =
        (places.len() as f64 * value.widen().powi(2), PRECISE_TERMS as f64 * T::EPSILON);
    Ok(Comparison::relative("dot", 0, call(stream, Operation::Dot)?, expected, tolerance))
}

/// The timed arrays, but for one element of each that weighs as much as all the rest.
fn dot_of_nearly_uniform<T: Real>(stream: &mut Stream<T>) -> Result<Comparison> {
    stream.fill(Filling::Uniform(START))?;
    let ([a, b, _], size) = (START.map(|start| T::nearest(start).widen()), stream.size);
    let places = BTreeSet::from([0, 1].map(|array| inner_place(array, size)));
    let mut expected = a * b * (size - places.len()) as f64;
    for (array, &place) in places.iter().enumerate() {
        let heavy = T::nearest([a, b][array] * FOUR_THIRDS * size as f64);
        stream.arrays[array].poke(place, heavy)?;
        expected += heavy.widen() * [b, a][array];
    }
    let found = call(stream, Operation::Dot)?;
    Ok(check::positive_dot(stream, found, expected))
}

/// Generic values in every place. With random signs, sums and their roundings grow as random walks do, and
/// the tolerance is a dozen of their deviations or more.
fn dot_of_generic_values<T: Real>(stream: &mut Stream<T>) -> Result<Comparison> {
    const RUN: usize = 256;
    stream.fill(Filling::Precise)?;
    let size = stream.size;
    let add = |[sum, squares]: [f64; 2], [more, more_squares]: [f64; 2]| [sum + more, squares + more_squares];
    let of_run = |run: usize| {
        let terms = (run * RUN..size.min((run + 1) * RUN)).map(precise::<T>).map(|[a, b, _]| a * b);
        terms.map(|term| [term, term * term]).fold([0.0; 2], add)
    };
    let runs: Vec<_> = (0..size.div_ceil(RUN)).into_par_iter().map(of_run).collect();
    let [sums, squares] = [0, 1].map(|which| runs.iter().map(|run| run[which]).collect::<Vec<_>>());
    let on_host = (RUN + 2 * HOST_SUM_DEPTH) as f64 * f64::EPSILON.powi(2);
    Ok(Comparison {
        scale: pairwise_sum(&squares).sqrt(),
        tolerance: 4.0 * (stream.reduction.depth as f64 * T::EPSILON.powi(2) + on_host).sqrt(),
        ..Comparison::exact("dot", 0, call(stream, Operation::Dot)?, pairwise_sum(&sums))
    })
}

/// Changes one element of each of some arrays under uniform ones, which a kernel that takes its output for
/// done, or its input for uniform, would pass over. The changed elements end as they began.
pub fn changed_inputs<T: Real>(
    stream: &mut Stream<T>,
    operation: Operation,
    places: impl Iterator<Item = (usize, usize)>,
) -> Result<Worst> {
    let mut worst = Worst::default();
    let Some(output) = operation.output() else { return Ok(worst) };
    for (input, index) in places {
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

/// The arrays as they are timed, but for one element of each.
fn nearly_uniform<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<Worst> {
    stream.fill(Filling::Uniform(START))?;
    let size = stream.size;
    let places = (0..3).map(|array| (array, inner_place(array, size)));
    changed_inputs(stream, operation, places.filter(|&(array, _)| operation.reads(array)))
}

fn on_generic_values<T: Real>(stream: &mut Stream<T>, operation: Operation, output: usize) -> Result<Worst> {
    stream.fill(Filling::Precise)?;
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
        (T::nearest(SCALAR).widen(), if operation == Operation::Copy { 0.0 } else { 3.0 * T::EPSILON });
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

/// Every call has the timed launch and scalar, so that no kernel can tell a probe by its arguments.
pub fn run<T: Real>(stream: &mut Stream<T>, operation: Operation) -> Result<Worst> {
    let Some(output) = operation.output() else {
        return [dot_of_integers, dot_of_few_terms, dot_of_nearly_uniform, dot_of_generic_values]
            .iter()
            .map(|dot| dot(stream))
            .collect();
    };
    Ok(on_generic_values(stream, operation, output)?.merge(nearly_uniform(stream, operation)?))
}
