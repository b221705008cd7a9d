//! An estimate of every element's p, where replaying them all would take too long.
//!
//! The final p is linear in the starting p and m, and smooth in v and g. So it is replayed on a grid of v
//! and g, for m = 0 and m = 1, and interpolated.

use crate::problem::Element;
use crate::reference::{LANES, Reference};
use rayon::prelude::*;

/// The grid covers [2^-OCTAVES, 1], and one more cell reaches down to zero.
const OCTAVES: u32 = 16;
const FINEST: u32 = 3;

pub struct Estimate {
    /// Each octave has 2 to this power of cells.
    fineness: u32,
    p_survival: f64,
    /// For each v and g, the final p from m = 0 and from m = 1.
    nodes: Vec<f64>,
}

fn side(fineness: u32) -> usize {
    ((OCTAVES << fineness) + 2) as usize
}

/// The bits of a positive float rise evenly within each octave, so they serve as the grid's coordinate.
const LEAST_BITS: u32 = (127 - OCTAVES) << 23;

/// The least that a draw can be, short of zero itself, where d could be zero too.
const NEAR_ZERO: f32 = 1.0 / 4_294_967_296.0;

impl Estimate {
    /// How many elements the coarsest grid replays.
    pub const LEAST_COST: usize = 2 * (OCTAVES as usize + 2).pow(2);

    /// The finest grid that replays no more than `affordable` elements, or else the coarsest.
    pub fn new(reference: &Reference, affordable: usize) -> Self {
        let fineness = (0..=FINEST).rfind(|&fineness| 2 * side(fineness).pow(2) <= affordable).unwrap_or(0);
        let side = side(fineness);
        let at = |node: usize| {
            node.checked_sub(1)
                .map_or(NEAR_ZERO, |node| f32::from_bits(LEAST_BITS + ((node as u32) << (23 - fineness))))
        };
        let element =
            |i: usize| Element { p: 0.0, m: (i % 2) as f32, v: at(i / 2 / side), g: at(i / 2 % side) };
        let elements: Vec<_> = (0..2 * side * side).map(element).collect();
        let nodes =
            elements.par_chunks(LANES).flat_map_iter(|some| reference.p(some)).map(|p| p.value).collect();
        Self { fineness, p_survival: reference.p_survival(), nodes }
    }

    /// The cell that a value lies in, and how far along it.
    fn locate(&self, value: f32) -> (usize, f64) {
        let Some(offset) = value.to_bits().checked_sub(LEAST_BITS) else {
            return (0, f64::from(value / f32::from_bits(LEAST_BITS)));
        };
        let shift = 23 - self.fineness;
        (1 + (offset >> shift) as usize, f64::from(offset & ((1 << shift) - 1)) / f64::from(1u32 << shift))
    }

    pub fn p(&self, element: Element) -> f64 {
        let ((row, down), (column, across)) = (self.locate(element.v), self.locate(element.g));
        let between = |from: f64, to: f64, share: f64| from + share * (to - from);
        let node = |row: usize, column: usize| {
            let first = 2 * (row * side(self.fineness) + column);
            between(self.nodes[first], self.nodes[first + 1], element.m.into())
        };
        let along = |row| between(node(row, column), node(row, column + 1), across);
        self.p_survival * f64::from(element.p) + between(along(row), along(row + 1), down)
    }
}
