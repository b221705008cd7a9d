//! Reading some rows of the activations or of the cache, and comparing them.

use crate::check::reference::{Bounded, ROUNDING};
use crate::problem::Problem;
use crate::weights::widen;
use anyhow::Result;
use common::check::verify::{Comparison, Worst};
use common::cl::Buffer;
use std::ops::Range;

pub type Rows = Vec<Vec<f64>>;

pub fn read_range(buffer: &Buffer<u16>, range: Range<usize>) -> Result<Vec<f64>> {
    let mut bits = vec![0; range.len()];
    buffer.read(range.start, &mut bits)?;
    Ok(bits.into_iter().map(widen).collect())
}

/// `rows` rise, and each has so many numbers. Neighbours are read together.
pub fn read(buffer: &Buffer<u16>, length: usize, rows: &[usize]) -> Result<Rows> {
    let mut all = Vec::new();
    for run in rows.chunk_by(|first, second| first + 1 == *second) {
        let numbers = read_range(buffer, run[0] * length..(run[0] + run.len()) * length)?;
        all.extend(numbers.chunks(length).map(<[f64]>::to_vec));
    }
    Ok(all)
}

/// The row of a cache that holds a key. With the count of its heads added to `head`, that of a value.
pub fn cached_at(problem: Problem, sequence: usize, head: usize, position: usize) -> usize {
    (sequence * 2 * problem.shape.kv_heads + head) * problem.context() + position
}

/// One head's keys or values, up to a position.
pub fn read_head(
    problem: Problem,
    cache: &Buffer<u16>,
    sequence: usize,
    head: usize,
    end: usize,
) -> Result<Vec<f64>> {
    let (first, size) = (cached_at(problem, sequence, head, 0), problem.shape.head_size);
    if end == 0 { Ok(Vec::new()) } else { read_range(cache, first * size..(first + end) * size) }
}

/// `first` is the index of the first number in its array.
pub fn compare(array: &'static str, first: usize, found: &[f64], expected: &[Bounded]) -> Worst {
    let one = |(index, (&found, &Bounded { value, error })): (usize, (&f64, &Bounded))| Comparison {
        array,
        index,
        found,
        expected: value,
        scale: error / ROUNDING,
        tolerance: ROUNDING,
    };
    (first..).zip(found.iter().zip(expected)).map(one).collect()
}
