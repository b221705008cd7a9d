//! Judging a buffer against what it should hold.

use crate::manifest::argument::Argument;
use crate::manifest::element::Scalar;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::results::stats;
use rayon::prelude::*;

const RUN: usize = 1 << 14;
/// The typical magnitude comes from so many numbers.
const SAMPLE: usize = 4096;

/// What some numbers of one buffer came to.
#[derive(Clone, Copy, Default)]
struct Count {
    /// Those for which a finite value is expected.
    checked: usize,
    wrong: usize,
    first_wrong: Option<usize>,
    largest_error: f64,
    sum: f64,
}

/// What all the buffers came to.
#[derive(Default)]
pub struct Findings {
    worst: Worst,
    numbers: usize,
    checked: usize,
    sum: f64,
    pub complaint: Option<String>,
    /// An output of which nothing could be checked.
    unchecked: Option<&'static str>,
}

/// One buffer, and what it is held to.
pub struct Judged<'a> {
    pub argument: &'a Argument,
    pub found: &'a [u8],
    pub expected: &'a [u8],
    /// What an element is full of if the reference left it alone.
    pub poison: Option<u8>,
    pub tolerance: f64,
}

impl Count {
    fn merge(self, later: Self) -> Self {
        Self {
            checked: self.checked + later.checked,
            wrong: self.wrong + later.wrong,
            first_wrong: self.first_wrong.or(later.first_wrong),
            largest_error: self.largest_error.max(later.largest_error),
            sum: self.sum + later.sum,
        }
    }
}

impl Judged<'_> {
    fn scalar(&self) -> Scalar {
        self.argument.element.scalar
    }

    fn at<'a>(&self, bytes: &'a [u8], index: usize) -> &'a [u8] {
        &bytes[index * self.scalar().bytes..][..self.scalar().bytes]
    }

    fn is_poison(&self, bytes: &[u8]) -> bool {
        self.poison.is_some_and(|poison| bytes.iter().all(|&byte| byte == poison))
    }

    /// The median of the expected magnitudes. A smaller number has usually lost its digits to cancellation.
    fn typical_magnitude(&self, count: usize) -> f64 {
        let sample = sample_indices(count, SAMPLE).into_iter().map(|index| self.at(self.expected, index));
        let magnitudes =
            sample.filter(|bytes| !self.is_poison(bytes)).map(|bytes| self.scalar().real(bytes).abs());
        stats::median(&magnitudes.filter(|magnitude| magnitude.is_normal()).collect::<Vec<_>>()).max(0.0)
    }

    /// The error of one number, if a finite value is expected of it, and whether it is right.
    #[inline]
    fn judge(&self, found: &[u8], expected: &[u8], typical: f64) -> (Option<f64>, bool) {
        let scalar = self.scalar();
        if !scalar.is_float() {
            let error = (scalar.whole(found) - scalar.whole(expected)).abs() as f64;
            return (Some(error), error <= self.tolerance);
        }
        let (value, right) = (scalar.real(found), scalar.real(expected));
        if self.is_poison(expected) {
            return (None, found == expected);
        }
        if !right.is_finite() {
            return (None, value == right || (value.is_nan() && right.is_nan() && !self.is_poison(found)));
        }
        let error = if value == right { 0.0 } else { (value - right).abs() / right.abs().max(typical) };
        (Some(if error.is_nan() { f64::INFINITY } else { error }), error <= self.tolerance)
    }

    fn count(&self) -> Count {
        let (element, numbers) = (self.argument.element, self.found.len() / self.scalar().bytes);
        let typical = self.typical_magnitude(numbers);
        let of_one = |index: usize| {
            let (found, expected) = (self.at(self.found, index), self.at(self.expected, index));
            let (error, is_right) = self.judge(found, expected, typical);
            Count {
                checked: usize::from(error.is_some() && !self.is_poison(expected)),
                wrong: usize::from(!is_right),
                first_wrong: (!is_right).then_some(index),
                largest_error: error.unwrap_or(if is_right { 0.0 } else { f64::INFINITY }),
                sum: error.map_or(0.0, |_| self.scalar().real(found)),
            }
        };
        // The fourth lane of a vector of three may hold anything.
        let of_run = |run: usize| {
            let indices =
                (run * RUN..numbers.min((run + 1) * RUN)).filter(|index| element.width != 3 || index % 4 < 3);
            indices.map(of_one).fold(Count::default(), Count::merge)
        };
        let runs: Vec<_> = (0..numbers.div_ceil(RUN)).into_par_iter().map(of_run).collect();
        runs.into_iter().fold(Count::default(), Count::merge)
    }

    fn complaint(&self, index: usize, wrong: usize) -> String {
        let (Argument { name, element, .. }, numbers) =
            (self.argument, self.found.len() / self.scalar().bytes);
        let lane = if element.width > 1 { format!(".s{:x}", index % element.lanes()) } else { String::new() };
        let [found, expected] = [self.found, self.expected].map(|bytes| match self.at(bytes, index) {
            bytes if self.is_poison(bytes) => format!("unwritten ({})", self.scalar().show(bytes)),
            bytes => self.scalar().show(bytes),
        });
        let within =
            if self.tolerance > 0.0 { format!(" by over {:e}", self.tolerance) } else { String::new() };
        format!(
            "{name}[{}]{lane} is {found}, not {expected}; {wrong} of its {numbers} numbers differ{within}",
            index / element.lanes()
        )
    }
}

impl Findings {
    pub fn add(&mut self, judged: &Judged) {
        let (count, name) = (judged.count(), judged.argument.name);
        self.worst.observe(Comparison {
            tolerance: judged.tolerance,
            ..Comparison::exact(name, 0, count.largest_error, 0.0)
        });
        let element = judged.argument.element;
        self.numbers += judged.found.len() / element.bytes() * element.width;
        (self.checked, self.sum) = (self.checked + count.checked, self.sum + count.sum);
        self.unchecked = self.unchecked.or((count.checked == 0).then_some(name));
        self.complaint =
            self.complaint.take().or(count.first_wrong.map(|index| judged.complaint(index, count.wrong)));
    }

    pub fn verdict(self) -> Verdict {
        let mut verdict =
            self.worst.verdict(self.checked as f64 / self.numbers as f64, self.sum / self.checked as f64);
        if let (Verdict::Fail(_, reason), Some(complaint)) = (&mut verdict, self.complaint) {
            *reason = complaint;
        }
        if let Some(name) = self.unchecked {
            verdict.doubt(format!(
                "the reference leaves no finite number in {name}, so nothing of it is checked; change the inputs' range, or \
                 make it both if the kernel reads it"
            ));
        }
        verdict
    }
}
