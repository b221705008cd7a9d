//! What one field of an output is held to: the expected numbers, and how far off each may be.

use crate::check::numbers::Numbers;
use crate::check::scale::{NOISE_ALLOWANCE, Observation, Scales};
use crate::kernel::buffers::POISON;
use crate::manifest::field::Field;
use crate::manifest::tolerance::Tolerance;
use rayon::prelude::*;
use std::sync::Arc;

/// Adding to a number rounds it, however small the change: by so many ε once, and by this share of the tolerance in a long sum.
const ONE_ROUNDING: f64 = 2.0;
const MANY_ROUNDINGS: f64 = 0.25;
/// The second of those may not hide more than this share of a change.
const HIDDEN_CHANGE: f64 = 0.125;

pub struct Standard {
    pub field: Field,
    /// These two are for each seed. A buffer that is only written has no start.
    expected: [Arc<Vec<u8>>; 2],
    starts: Option<[Arc<Vec<u8>>; 2]>,
    /// Under the timed seed: how many numbers the reference wrote, and how many of those are finite.
    pub written: usize,
    pub finite: usize,
    /// For floats: of the numbers, and of their changes in place.
    values: Option<Scales>,
    changes: Option<Scales>,
}

/// The reference's output under the timed seed once more, from other poison and from inputs without their last bits.
pub struct Rerun<'a> {
    pub output: &'a [u8],
    pub start: Option<&'a [u8]>,
}

/// How one number came out.
pub struct Judgement {
    /// In the unit of the tolerance. `None` unless a finite number is expected.
    pub error: Option<f64>,
    pub is_right: bool,
    /// For an update: its error in the direction of the change, over what one rounding allows.
    pub overshoot: f64,
}

impl Standard {
    /// `of_inputs` is the typical magnitude of the inputs.
    pub fn new(
        field: &Field,
        expected: [Arc<Vec<u8>>; 2],
        starts: Option<[Arc<Vec<u8>>; 2]>,
        rerun: Option<Rerun>,
        of_inputs: f64,
    ) -> Self {
        let mut own = Self {
            field: field.clone(),
            expected,
            starts,
            written: 0,
            finite: 0,
            values: None,
            changes: None,
        };
        let (element, timed) = (field.member.element, own.expected(0));
        let numbers = |bytes| Numbers { element, bytes };
        let (again, start_again) =
            rerun.map_or((None, None), |rerun| (Some(numbers(rerun.output)), rerun.start.map(numbers)));
        // An integer may be the poison by right, but then it is so whatever the poison.
        let is_written = |&index: &usize| {
            let stayed =
                || again.map_or(element.scalar.is_float(), |again| again.is_full_of(index, POISON[1]));
            !(timed.is_padding(index) || own.looks_unwritten(timed, index, 0) && stayed())
        };
        let written = || (0..timed.count()).into_par_iter().with_min_len(1 << 14).filter(is_written);
        let counts = (written().count(), written().filter(|&index| timed.real(index).is_finite()).count());
        let value = |index: usize, seed: usize| {
            let expected = own.expected(seed);
            Some(expected.real(index))
                .filter(|real| real.is_finite() && !own.looks_unwritten(expected, index, seed))
                .unwrap_or(f64::NAN)
        };
        let scales = |start: &(dyn Fn(usize, usize) -> f64 + Sync), start_again: Option<Numbers>| {
            Scales::new(element, timed.count(), of_inputs, |index| {
                let values = [0, 1].map(|seed| value(index, seed) - start(index, seed));
                let moved =
                    again.map(|again| again.real(index) - start_again.map_or(0.0, |start| start.real(index)));
                Observation { values, noise: moved.map_or(0.0, |moved| (moved - values[0]).abs()) }
            })
        };
        let is_scaled = element.scalar.is_float()
            && field.scale.is_none()
            && matches!(field.tolerance, Tolerance::Scaled(_));
        let values = is_scaled.then(|| scales(&|_, _| 0.0, None));
        let starts = own.start(0).zip(own.start(1)).filter(|_| is_scaled).map(<[_; 2]>::from);
        let changes = starts.map(|starts| scales(&|index, seed| starts[seed].real(index), start_again));
        ((own.written, own.finite), own.values, own.changes) = (counts, values, changes);
        own
    }

    pub fn expected(&self, seed: usize) -> Numbers<'_> {
        Numbers { element: self.field.member.element, bytes: &self.expected[seed] }
    }

    pub fn start(&self, seed: usize) -> Option<Numbers<'_>> {
        Some(Numbers { element: self.field.member.element, bytes: &self.starts.as_ref()?[seed] })
    }

    /// Its bytes in one element of the buffer.
    pub fn element_bytes(&self) -> usize {
        self.field.member.slots.len() * self.field.member.element.bytes()
    }

    /// Less any padding.
    pub fn count(&self) -> usize {
        self.expected[0].len() / self.field.member.element.bytes() * self.field.member.element.width
    }

    #[inline]
    pub fn looks_unwritten(&self, numbers: Numbers, index: usize, seed: usize) -> bool {
        self.starts.is_none() && numbers.is_full_of(index, POISON[seed])
    }

    /// For changes that are lost in rounding, where a right kernel could not be told from a wrong one.
    pub fn judge_by_values_alone(&mut self) {
        self.changes = None;
    }

    /// Judges the bytes of one number.
    #[inline]
    pub fn judge(&self, found: &[u8], index: usize, seed: usize) -> Judgement {
        let (Field { member, tolerance: given, scale, .. }, expected) = (&self.field, self.expected(seed));
        let (scalar, tolerance) = (member.element.scalar, &given.limit());
        let exactly = |is_right| Judgement { error: None, is_right, overshoot: 0.0 };
        let by_bounds = |error: f64| match given {
            Tolerance::Stated(bounds) if error != 0.0 => {
                // This takes a NaN for the largest error.
                let error = (error / bounds.allowed(scalar, expected.real(index))).min(f64::INFINITY);
                Judgement { error: Some(error), ..exactly(error <= 1.0) }
            }
            _ => Judgement { error: Some(error), ..exactly(error <= *tolerance) },
        };
        if !scalar.is_float() {
            return by_bounds((scalar.whole(found) - scalar.whole(expected.at(index))).abs() as f64);
        }
        let (value, right) = (scalar.real(found), expected.real(index));
        if self.looks_unwritten(expected, index, seed) {
            return exactly(found == expected.at(index));
        }
        if !right.is_finite() {
            let is_unwritten = self.looks_unwritten(Numbers { bytes: found, ..expected }, 0, seed);
            return exactly(value == right || (value.is_nan() && right.is_nan() && !is_unwritten));
        }
        if value == right || matches!(given, Tolerance::Stated(_)) {
            return by_bounds((value - right).abs());
        }
        let least = self.values.as_ref().map(|values| values.at(index)).or(*scale).unwrap_or_default();
        let (mut against, mut overshoot) = (right.abs().max(least), 0.0);
        if let Some((changes, start)) =
            self.changes.as_ref().zip(self.start(seed)).filter(|_| *tolerance > 0.0)
        {
            let (change, size) = (right - start.real(index), right.abs().max(start.real(index).abs()));
            let of_change = change.abs().max(changes.at(index));
            let one_rounding =
                (ONE_ROUNDING * scalar.epsilon() * size).max(NOISE_ALLOWANCE / 2.0 * changes.noise_at(index));
            let rounding =
                (MANY_ROUNDINGS * tolerance * size).min(HIDDEN_CHANGE * of_change).max(one_rounding);
            against = against.min(of_change + rounding / tolerance);
            if change != 0.0 {
                overshoot = (value - right) * change.signum() / (tolerance * of_change + 2.0 * one_rounding);
            }
        }
        let error = (value - right).abs() / against;
        Judgement {
            error: Some(if error.is_nan() { f64::INFINITY } else { error }),
            is_right: error <= *tolerance,
            overshoot,
        }
    }
}
