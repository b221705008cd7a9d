//! A buffer's bytes, read as its numbers.

use crate::manifest::element::Element;
use common::check::verify::sample_indices;
use common::results::stats;

/// A median or a share comes from so many numbers.
const SAMPLE: usize = 4096;

#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub element: Element,
    pub bytes: &'a [u8],
}

/// The indices of some numbers of one lane, among so many in all.
pub fn sample_of_lane(element: Element, count: usize, lane: usize) -> impl Iterator<Item = usize> {
    let elements = sample_indices(count / element.lanes(), SAMPLE / element.lanes());
    elements.into_iter().map(move |index| index * element.lanes() + lane)
}

/// Zero if none is an ordinary number.
pub fn median_magnitude(values: impl Iterator<Item = f64>) -> f64 {
    stats::median(&values.map(f64::abs).filter(|magnitude| magnitude.is_normal()).collect::<Vec<_>>())
        .max(0.0)
}

impl<'a> Numbers<'a> {
    pub fn count(self) -> usize {
        self.bytes.len() / self.element.scalar.bytes
    }

    #[inline]
    pub fn at(self, index: usize) -> &'a [u8] {
        &self.bytes[index * self.element.scalar.bytes..][..self.element.scalar.bytes]
    }

    #[inline]
    pub fn real(self, index: usize) -> f64 {
        self.element.scalar.real(self.at(index))
    }

    #[inline]
    pub fn is_full_of(self, index: usize, byte: u8) -> bool {
        self.at(index).iter().all(|&own| own == byte)
    }

    /// The fourth lane of a vector of three may hold anything.
    #[inline]
    pub fn is_padding(self, index: usize) -> bool {
        self.element.width == 3 && index % 4 == 3
    }

    pub fn median_magnitude(self) -> f64 {
        median_magnitude(sample_indices(self.count(), SAMPLE).into_iter().map(|index| self.real(index)))
    }
}
