//! A case's time with its uncertainty, and the verdict on two of them. All work is on logarithms.
//! `docs/comparing.md` gives the reasoning.

use common::stats;
use serde::Serialize;

/// How much processes are assumed to differ where there is one round and so no evidence.
const LONE_ROUND_DEVIATION: f64 = 0.04;
/// A few rounds can agree by luck, so they are joined by one imagined round that differs this much.
const PRIOR_DEVIATION: f64 = 0.015;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    log_s: f64,
    /// The variance of `log_s`.
    variance: f64,
    freedom: f64,
    pub rounds: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

/// A time over the base's time, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ratio {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

impl Timing {
    pub fn from_rounds(rounds: &[Vec<f64>]) -> Self {
        let count = rounds.len() as f64;
        let medians: Vec<f64> = rounds.iter().map(|samples| stats::median(samples).ln()).collect();
        let of_each = |measure: fn(&[f64]) -> f64| {
            rounds.iter().map(|samples| measure(samples).powi(2)).sum::<f64>() / count
        };
        let (variance, freedom) = if rounds.len() == 1 {
            // Whatever scatters one process's samples can shift a whole process as far.
            (LONE_ROUND_DEVIATION.powi(2) + of_each(stats::spread), f64::INFINITY)
        } else {
            let squares = (count - 1.0) * stats::standard_deviation(&medians).powi(2);
            let between = (squares + PRIOR_DEVIATION.powi(2)) / count;
            (between.max(of_each(stats::median_uncertainty)) / count, count)
        };
        Self { log_s: stats::mean(&medians), variance, freedom, rounds: rounds.len() }
    }

    pub fn seconds(self) -> f64 {
        self.log_s.exp()
    }

    /// Welch's interval.
    pub fn over(self, base: Self) -> Ratio {
        let variance = self.variance + base.variance;
        let freedom = variance.powi(2)
            / [self, base].iter().map(|side| side.variance.powi(2) / side.freedom).sum::<f64>();
        let (centre, reach) = (self.log_s - base.log_s, (student_975(freedom) * variance.sqrt()).min(100.0));
        Ratio { ratio: centre.exp(), low: (centre - reach).exp(), high: (centre + reach).exp() }
    }
}

/// Student's 97.5% point by its expansion in 1/freedom, which is within 1% from two degrees up.
fn student_975(freedom: f64) -> f64 {
    [1.959_964, 2.372_272, 2.822_499, 2.555_850, 1.589_534]
        .iter()
        .rev()
        .fold(0.0, |sum, term| sum / freedom + term)
}

impl Ratio {
    /// A change must be past the least effect over the whole interval, and sameness within it.
    pub fn verdict(self, least_effect: f64) -> Verdict {
        let bound = 1.0 + least_effect;
        match self {
            Self { low, .. } if low > bound => Verdict::Slower,
            Self { high, .. } if high < 1.0 / bound => Verdict::Faster,
            Self { low, high, .. } if low >= 1.0 / bound && high <= bound => Verdict::Same,
            _ => Verdict::Inconclusive,
        }
    }
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Faster, Self::Slower, Self::Same, Self::Inconclusive];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[test]
fn students_points_match_the_tables() {
    for (freedom, point) in [(2.0, 4.303), (4.0, 2.776), (10.0, 2.228), (f64::INFINITY, 1.960)] {
        assert!((student_975(freedom) / point - 1.0).abs() < 0.01, "{freedom}");
    }
}
