//! Comparing output with a reference. NaN never passes.

use crate::results::check::{Check, Kind};
use rayon::prelude::*;

/// The comparison that came nearest to its tolerance, or went furthest past it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Worst {
    share: f64,
    comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The name of the array, as messages show it.
    pub array: &'static str,
    pub index: usize,
    pub found: f64,
    pub expected: f64,
    /// The error is the difference over this.
    pub scale: f64,
    pub tolerance: f64,
}

impl Comparison {
    /// Judges the difference against the size of the expected value.
    pub fn relative(array: &'static str, index: usize, found: f64, expected: f64, tolerance: f64) -> Self {
        Self { array, index, found, expected, scale: expected.abs(), tolerance }
    }

    pub fn exact(array: &'static str, index: usize, found: f64, expected: f64) -> Self {
        Self { array, index, found, expected, scale: 1.0, tolerance: 0.0 }
    }

    /// Shows both values to two digits past the first in which they differ, and to nine at least.
    fn complaint(&self) -> String {
        let Self { array, index, found, expected, tolerance, .. } = *self;
        let agreeing = (expected / (found - expected)).abs().log10().ceil() as usize;
        let digits = agreeing.saturating_add(2).clamp(8, 16);
        format!("{array}[{index}] is {found:.digits$e}, not {expected:.digits$e} (tolerance {tolerance:.1e})")
    }

    fn error(&self) -> f64 {
        let difference = (self.found - self.expected).abs();
        if difference == 0.0 { 0.0 } else { difference / self.scale }
    }
}

impl Worst {
    #[inline]
    pub fn observe(&mut self, comparison: Comparison) {
        let difference = (comparison.found - comparison.expected).abs();
        // Most elements leave here, without a division.
        if self.comparison.is_some() && difference <= self.share * comparison.tolerance * comparison.scale {
            return;
        }
        let error = comparison.error();
        let share = if error == 0.0 { 0.0 } else { error / comparison.tolerance };
        let share = if share >= 0.0 { share } else { f64::INFINITY };
        *self = self.merge(Self { share, comparison: Some(comparison) });
    }

    /// Makes `count` comparisons on all cores.
    pub fn over(count: usize, compare: impl Fn(usize) -> Comparison + Sync) -> Self {
        const RUN: usize = 1 << 14;
        let run = |index: usize| (index * RUN..count.min((index + 1) * RUN)).map(&compare).collect();
        (0..count.div_ceil(RUN)).into_par_iter().map(run).reduce(Self::default, Self::merge)
    }

    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        if self.comparison.is_none() || other.share > self.share { other } else { self }
    }

    pub fn passed(&self) -> bool {
        self.comparison.is_some() && self.share <= 1.0
    }

    /// Where the reference may cover only a sample, and an estimate has pointed it at the suspects among the rest.
    pub fn verdict_on_sample(&self, coverage: f64, checksum: f64) -> Verdict {
        let mut verdict = self.verdict(coverage, checksum);
        if coverage < 1.0 {
            verdict.credit(Kind::Estimate);
        }
        verdict
    }

    pub fn verdict(&self, coverage: f64, checksum: f64) -> Verdict {
        let finite = |value: f64| value.is_finite().then_some(value);
        let check = Check {
            max_error: self.comparison.and_then(|worst| finite(worst.error())),
            tolerance: self.comparison.and_then(|worst| finite(worst.tolerance)).unwrap_or_default(),
            coverage,
            checksum: finite(checksum),
            ..Check::default()
        };
        match self.comparison {
            _ if self.passed() => Verdict::Pass(Passed(check)),
            Some(comparison) => Verdict::Fail(check, comparison.complaint()),
            None => Verdict::Fail(check, "nothing was compared".into()),
        }
    }
}

impl FromIterator<Comparison> for Worst {
    fn from_iter<I: IntoIterator<Item = Comparison>>(comparisons: I) -> Self {
        let mut worst = Self::default();
        comparisons.into_iter().for_each(|comparison| worst.observe(comparison));
        worst
    }
}

/// Proof that a comparison was made and held: only [`Worst::verdict`] makes one, and a rate needs one.
#[derive(Clone, Debug)]
pub struct Passed(Check);

impl Passed {
    pub fn check(&self) -> Check {
        self.0.clone()
    }
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Pass(Passed),
    Fail(Check, String),
    Unverified(String),
}

impl Verdict {
    pub fn passed(&self) -> bool {
        matches!(self, Self::Pass(_))
    }

    /// Notes a check that it has passed.
    pub fn credit(&mut self, kind: Kind) {
        if let Self::Pass(Passed(check)) = self {
            check.passed.insert(kind);
        }
    }

    /// Takes the pass from a result that cannot be believed, though nothing in it was found wrong.
    pub fn doubt(&mut self, reason: String) {
        if self.passed() {
            *self = Self::Unverified(reason);
        }
    }

    /// The line that the originals print, given their two words.
    pub fn word(&self, pass: &'static str, fail: &'static str) -> &'static str {
        match self {
            Self::Pass(_) => pass,
            Self::Fail(..) => fail,
            Self::Unverified(_) => "UNVERIFIED",
        }
    }

    /// Fails for a reason found by other means, unless it has failed already.
    pub fn overrule(&mut self, reason: &str) {
        match self {
            Self::Pass(Passed(check)) => {
                *self = Self::Fail(Check { passed: Default::default(), ..*check }, reason.into())
            }
            Self::Unverified(_) => *self = Self::Fail(Check::default(), reason.into()),
            Self::Fail(..) => {}
        }
    }
}

/// Up to `count` sorted indices below `length`: both ends, where ragged edges lie, and a seeded choice.
pub fn sample_indices(length: usize, count: usize) -> Vec<usize> {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    if count >= length {
        return (0..length).collect();
    }
    let edge = count.div_ceil(4);
    let mut random = SmallRng::seed_from_u64(length as u64);
    let mut indices: Vec<usize> = (0..edge).chain(length - edge..length).collect();
    indices.extend((2 * edge..count).map(|_| random.random_range(0..length)));
    indices.sort_unstable();
    indices.dedup();
    indices
}

/// Keeps a draw from [0, 1] below 1, where rounding to f32 can put it.
pub fn below_one(draw: f32) -> f32 {
    draw.min(1.0f32.next_down())
}
