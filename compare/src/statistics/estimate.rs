//! A row's time with its uncertainty, and the verdict on two of them. All work is on logarithms.
//! `docs/method/statistics.md` gives the reasoning.

use crate::statistics::robust;
use common::results::stats;
use serde::Serialize;

/// The least that processes are assumed to differ where there is one round and so no evidence.
pub const LONE_ROUND_DEVIATION: f64 = 0.035;
/// The least that they are assumed to differ however well the rounds agree.
const LEAST_DEVIATION: f64 = 0.005;
/// The chance that the truth lies beyond one end of a 98% interval.
const TAIL: f64 = 0.01;
/// Stands for the spread of too few samples to have one.
const UNKNOWN_SPREAD: f64 = 0.7;
/// Stands for infinitely many degrees of freedom.
const KNOWN: f64 = 1000.0;

/// The variance of an estimate, and how well that is itself known.
#[derive(Clone, Copy, Debug)]
pub struct Uncertainty {
    variance: f64,
    pub freedom: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    log_s: f64,
    uncertainty: Uncertainty,
    /// The quickest round and the slowest.
    range: (f64, f64),
    /// How much rounds differ, if there are several.
    deviation: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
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

/// How far one process's samples scatter or drift, as a share of their median.
fn scatter(samples: &[f64]) -> f64 {
    if samples.len() < stats::LEAST_FOR_SPREAD {
        return UNKNOWN_SPREAD;
    }
    let drift = stats::drift(samples).map_or(0.0, |[early, late]| (late / early).ln().abs() / 2.0);
    stats::spread(samples).max(drift)
}

/// The spread within a process that is typical of a machine's rounds.
pub fn typical_spread<'a>(rounds: impl Iterator<Item = &'a [f64]>) -> f64 {
    let known = rounds.filter(|samples| samples.len() >= stats::LEAST_FOR_SPREAD);
    stats::median(&known.map(stats::spread).collect::<Vec<_>>())
}

impl Uncertainty {
    pub fn of_mean(values: &[f64]) -> Self {
        let count = values.len() as f64;
        Self {
            variance: stats::standard_deviation(values).max(LEAST_DEVIATION).powi(2) / count,
            freedom: count - 1.0,
        }
    }

    /// Of the mean of several rows' means. Values at the same position drift together, so their
    /// errors are added up before they are squared.
    pub fn of_rows(rows: &[Vec<f64>]) -> Self {
        let counts: Vec<f64> = rows.iter().map(|row| row.len() as f64).collect();
        let mut errors = vec![0.0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (row, count) in rows.iter().zip(&counts) {
            let (centre, scale) = (stats::mean(row), (count * (count - 1.0)).sqrt() * rows.len() as f64);
            errors.iter_mut().zip(row).for_each(|(error, value)| *error += (value - centre) / scale);
        }
        let (variance, count) =
            (errors.iter().map(|error| error * error).sum::<f64>(), stats::median(&counts));
        Self { variance: variance.max(LEAST_DEVIATION.powi(2) / count), freedom: count - 1.0 }
    }

    fn scaled(self, factor: f64) -> Self {
        Self { variance: self.variance * factor * factor, ..self }
    }

    /// Welch's rule for a sum or a difference.
    fn plus(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let weight = |part: Self| part.variance.powi(2) / part.freedom;
        Self { variance, freedom: variance.powi(2) / (weight(self) + weight(other)) }
    }

    fn reach(self, tail: f64) -> f64 {
        (robust::deviations_for(tail, self.freedom.min(KNOWN)) * self.variance.sqrt()).min(100.0)
    }
}

impl Timing {
    fn from_logs(logs: &[f64], uncertainty: Uncertainty) -> Self {
        Self {
            log_s: stats::mean(logs),
            uncertainty,
            range: (stats::quantile(logs, 0.0), stats::quantile(logs, 1.0)),
            deviation: (logs.len() > 1).then(|| stats::standard_deviation(logs)),
        }
    }

    pub fn from_rounds(rounds: &[&[f64]], typical_spread: f64) -> Self {
        let logs: Vec<f64> = rounds.iter().map(|samples| stats::median(samples).ln()).collect();
        let uncertainty = if let [samples] = rounds {
            // Whatever scatters samples on this machine can shift a whole process, steady or not, as far.
            let variance = LONE_ROUND_DEVIATION.powi(2) + typical_spread.max(scatter(samples)).powi(2);
            Uncertainty { variance, freedom: KNOWN }
        } else {
            let within: f64 = rounds.iter().map(|samples| stats::median_uncertainty(samples).powi(2)).sum();
            let between = Uncertainty::of_mean(&logs);
            Uncertainty { variance: between.variance.max(within / (rounds.len() as f64).powi(2)), ..between }
        };
        Self::from_logs(&logs, uncertainty)
    }

    /// The geometric mean of some rows, each given with the medians of its rounds.
    pub fn geometric_mean(rows: &[(Self, Vec<f64>)]) -> Self {
        let mean_of =
            |value: fn(&Self) -> f64| stats::mean(&rows.iter().map(|row| value(&row.0)).collect::<Vec<_>>());
        let (lone, repeated): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.1.len() == 1);
        // What is typical of these rows can move them all together. What one has beyond that is its own.
        let variances: Vec<f64> = lone.iter().map(|row| row.0.uncertainty.variance).collect();
        let typical = stats::median(&variances).max(0.0);
        let own: f64 = variances.iter().map(|variance| (variance - typical).max(0.0)).sum();
        let variance = (typical * (lone.len() as f64).powi(2) + own) / (rows.len() as f64).powi(2);
        let mut uncertainty = Uncertainty { variance, freedom: KNOWN };
        if !repeated.is_empty() {
            let logs: Vec<Vec<f64>> =
                repeated.iter().map(|row| row.1.iter().map(|time| time.ln()).collect()).collect();
            uncertainty =
                uncertainty.plus(Uncertainty::of_rows(&logs).scaled(logs.len() as f64 / rows.len() as f64));
        }
        Self {
            log_s: mean_of(|row| row.log_s),
            uncertainty,
            range: (mean_of(|row| row.range.0), mean_of(|row| row.range.1)),
            deviation: lone.is_empty().then(|| mean_of(|row| row.deviation.unwrap_or_default())),
        }
    }

    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        let shift = factor.ln();
        Self { log_s: self.log_s + shift, range: (self.range.0 + shift, self.range.1 + shift), ..self }
    }

    pub fn seconds(self) -> f64 {
        self.log_s.exp()
    }

    /// The standard error, as a share of the time.
    pub fn error(self) -> f64 {
        self.uncertainty.variance.sqrt()
    }

    /// How far apart the nearest rounds of two sides must be, before the gap alone shows a change.
    fn safe_gap(self, other: Self) -> Option<f64> {
        let lone_gap = |lone: Self| (3.5 * lone.error()).max(2f64.ln());
        match (self.deviation, other.deviation) {
            (Some(own), Some(its)) => Some((3.0 * own.min(its)).max(1.5f64.ln())),
            (None, Some(_)) => Some(lone_gap(self)),
            (Some(_), None) => Some(lone_gap(other)),
            (None, None) => None,
        }
    }

    /// Welch's interval. With few rounds it is so wide that it would hide even a gross change, so it is
    /// cut where every round of one side is well beyond every round of the other.
    pub fn over(self, base: Self) -> Ratio {
        let (centre, reach) = (self.log_s - base.log_s, self.uncertainty.plus(base.uncertainty).reach(TAIL));
        let (mut low, mut high) = (centre - reach, centre + reach);
        if let Some(gap) = self.safe_gap(base) {
            let (least, most) = (self.range.0 - base.range.1 - gap, self.range.1 - base.range.0 + gap);
            if least > 0.0 || most < 0.0 {
                (low, high) = (low.max(least), high.min(most));
            }
        }
        Ratio { ratio: centre.exp(), low: low.exp(), high: high.exp() }
    }
}

impl Ratio {
    /// From the logarithm of the ratio. `tail` is the chance that the truth lies beyond one end.
    pub fn around(centre: f64, uncertainty: Uncertainty, tail: f64) -> Self {
        let reach = uncertainty.reach(tail);
        Self { ratio: centre.exp(), low: (centre - reach).exp(), high: (centre + reach).exp() }
    }

    /// A change must be past the least effect over the whole interval, and sameness within it.
    pub fn verdict(self, least_effect: f64) -> Change {
        let bound = 1.0 + least_effect;
        match self {
            Self { low, .. } if low > bound => Change::Slower,
            Self { high, .. } if high < 1.0 / bound => Change::Faster,
            Self { low, high, .. } if low >= 1.0 / bound && high <= bound => Change::Same,
            _ => Change::Inconclusive,
        }
    }
}

impl Change {
    pub const ALL: [Self; 4] = [Self::Faster, Self::Slower, Self::Same, Self::Inconclusive];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
