//! What an input holds at the start, and making those bytes.

use crate::manifest::element::{Element, Number, Scalar};
use crate::manifest::expression::Formula;
use crate::manifest::npy::Array;
use anyhow::Result;
use common::check::generic::scramble;
use rayon::prelude::*;
use std::f64::consts::TAU;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    Nothing,
    /// These bytes, over and over.
    Repeated(Vec<u8>),
    /// Each gives one number in turn, from its element's index.
    Computed(Vec<Formula>),
    /// From the first, up to the second.
    Uniform([Number; 2]),
    Sorted([Number; 2]),
    /// Sorted, from the first itself to the second itself.
    Offsets([i64; 2]),
    Normal {
        mean: f64,
        deviation: f64,
    },
    Permutation,
    Stored(Arc<Array>),
}

/// From 0 up to 1.
fn share(draw: u64) -> f64 {
    (draw >> 11) as f64 / 2f64.powi(53)
}

fn uniform(scalar: Scalar, [least, end]: [Number; 2], draw: u64) -> Number {
    match (least, end) {
        (Number::Whole(least), Number::Whole(end)) if !scalar.is_float() => {
            let offset = (u128::from(draw) * u128::from(end.abs_diff(least))) >> 64;
            Number::Whole(least.wrapping_add(offset as i64))
        }
        _ => {
            let share = draw as f64 / 2f64.powi(64);
            let number = Number::Real((1.0 - share) * least.real() + share * end.real());
            // Rounding may reach the end, which a kernel could take for an index.
            if scalar.real(&scalar.encode(number)) < end.real() { number } else { least }
        }
    }
}

fn encoded(scalar: Scalar, count: usize, number: impl Fn(usize) -> Result<Number> + Sync) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count * scalar.bytes];
    bytes.par_chunks_mut(scalar.bytes).enumerate().with_min_len(1 << 14).try_for_each(|(index, bytes)| {
        number(index).map(|number| bytes.copy_from_slice(&scalar.encode(number)[..scalar.bytes]))
    })?;
    Ok(bytes)
}

impl Contents {
    /// Whether each seed gives other values.
    pub fn is_seeded(&self) -> bool {
        match self {
            Self::Nothing | Self::Repeated(_) | Self::Stored(_) => false,
            Self::Computed(formulas) => formulas.iter().any(Formula::is_random),
            _ => true,
        }
    }

    /// So many numbers, of which `per_index` share a value of `i`. Each `stream` gives other seeded values.
    pub fn bytes(
        &self,
        element: Element,
        count: usize,
        per_index: usize,
        stream: u64,
    ) -> Result<Option<Vec<u8>>> {
        let (scalar, first) = (element.scalar, scramble(stream));
        let draw = |index: usize| scramble(scramble(first.wrapping_add(index as u64)));
        let sorted_draws = || {
            let mut draws: Vec<_> = (0..count).into_par_iter().map(draw).collect();
            draws.par_sort_unstable();
            draws
        };
        match self {
            Self::Nothing => return Ok(None),
            Self::Repeated(bytes) => Ok(bytes.iter().copied().cycle().take(count * scalar.bytes).collect()),
            Self::Stored(array) => Ok(array.bytes.clone()),
            Self::Computed(formulas) => encoded(scalar, count, |index| {
                formulas[index % formulas.len()].number(index / per_index, share(draw(index)), scalar)
            }),
            Self::Uniform(ends) => encoded(scalar, count, |index| Ok(uniform(scalar, *ends, draw(index)))),
            Self::Sorted(ends) => {
                let draws = sorted_draws();
                encoded(scalar, count, |index| Ok(uniform(scalar, *ends, draws[index])))
            }
            &Self::Offsets([least, most]) => {
                let (draws, ends) = (sorted_draws(), [least, most.saturating_add(1)].map(Number::Whole));
                encoded(scalar, count, |index| {
                    Ok(match index {
                        0 => Number::Whole(least),
                        _ if index + 1 == count => Number::Whole(most),
                        _ => uniform(scalar, ends, draws[index]),
                    })
                })
            }
            // Box and Muller's transform.
            Self::Normal { mean, deviation } => encoded(scalar, count, |index| {
                let radius = (-2.0 * (1.0 - share(draw(index))).ln()).sqrt();
                Ok(Number::Real(mean + deviation * radius * (TAU * share(scramble(draw(index)))).cos()))
            }),
            Self::Permutation => {
                let mut order: Vec<_> =
                    (0..count).into_par_iter().map(|index| (draw(index), index)).collect();
                order.par_sort_unstable();
                encoded(scalar, count, |index| Ok(Number::Whole(order[index].1 as i64)))
            }
        }
        .map(Some)
    }
}
