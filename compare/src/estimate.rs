//! A case's time with its uncertainty, and the verdict on two of them. All work is on logarithms.
//! `docs/comparing.md` gives the reasoning.

use common::stats;
use serde::Serialize;

/// The least that processes are assumed to differ where there is one round and so no evidence.
const LONE_ROUND_DEVIATION: f64 = 0.03;
/// The least that they are assumed to differ however well the rounds agree.
const LEAST_DEVIATION: f64 = 0.005;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    log_s: f64,
    /// The variance of `log_s`.
    variance: f64,
    freedom: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

/// A time over the base's time, with its 98% confidence interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ratio {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

/// How restless a machine is: the spread within a process that a tenth of its rounds exceed.
pub fn restlessness<'a>(rounds: impl Iterator<Item = &'a Vec<f64>>) -> f64 {
    stats::quantile(&rounds.map(|samples| stats::spread(samples)).collect::<Vec<_>>(), 0.9)
}

impl Timing {
    pub fn from_rounds(rounds: &[Vec<f64>], restlessness: f64) -> Self {
        let count = rounds.len() as f64;
        let medians: Vec<f64> = rounds.iter().map(|samples| stats::median(samples).ln()).collect();
        let (variance, freedom) = if let [samples] = rounds {
            // Whatever scatters samples on this machine can shift a whole process, steady or not, as far.
            (LONE_ROUND_DEVIATION.powi(2) + restlessness.max(stats::spread(samples)).powi(2), f64::INFINITY)
        } else {
            let within =
                rounds.iter().map(|samples| stats::median_uncertainty(samples).powi(2)).sum::<f64>() / count;
            let between = stats::standard_deviation(&medians).max(LEAST_DEVIATION).powi(2);
            (between.max(within) / count, count - 1.0)
        };
        Self { log_s: stats::mean(&medians), variance, freedom }
    }

    pub fn seconds(self) -> f64 {
        self.log_s.exp()
    }

    /// Welch's interval.
    pub fn over(self, base: Self) -> Ratio {
        let variance = self.variance + base.variance;
        let freedom = variance.powi(2)
            / [self, base].iter().map(|side| side.variance.powi(2) / side.freedom).sum::<f64>();
        let (centre, reach) = (self.log_s - base.log_s, (student_99(freedom) * variance.sqrt()).min(100.0));
        Ratio { ratio: centre.exp(), low: (centre - reach).exp(), high: (centre + reach).exp() }
    }
}

/// Student's 99% point. Between the tabled ones, its logarithm is near linear in 1/freedom.
fn student_99(freedom: f64) -> f64 {
    const POINTS: [(f64, f64); 6] =
        [(1.0, 31.821), (2.0, 6.965), (3.0, 4.541), (5.0, 3.365), (10.0, 2.764), (f64::INFINITY, 2.326)];
    let above = POINTS[1..].partition_point(|point| point.0 < freedom) + 1;
    let (few, many) = (POINTS[above - 1], POINTS[above]);
    let share = (few.0.recip() - freedom.recip()) / (few.0.recip() - many.0.recip());
    few.1 * (many.1 / few.1).powf(share)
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
    for (freedom, point) in [(1.0, 31.821), (4.0, 3.747), (7.0, 2.998), (30.0, 2.457), (f64::INFINITY, 2.326)]
    {
        assert!((student_99(freedom) / point - 1.0).abs() < 0.01, "{freedom}");
    }
}
