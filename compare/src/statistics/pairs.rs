//! The ratios of one row in an A/B test. `clmark ab` stops on what the report will say of them.

use crate::statistics::estimate::{Change, Ratio, Uncertainty};
use crate::statistics::limit::{Assessment, Limit};
use common::results::stats;

/// Fewer say too little about how much processes differ.
pub const LEAST_PAIRS: usize = 3;
pub const MOST_PAIRS: usize = 100;

/// The logarithm of the new side's time over the base's, for each pair of processes.
#[derive(Clone, Debug, Default)]
pub struct Pairs(Vec<f64>);

/// What another pair could settle, the most pressing last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Verdict,
    /// Whether it is past the gate's limit.
    Limit,
    /// The gate would end undecided.
    Gate,
}

/// The interval is looked at after every pair, and each look is another chance of an error. This is alpha spending
/// (Lan and DeMets, 1983): 1% over all the looks, most of it early, where Student's interval is widest. The constant was found by simulation.
fn tail(pairs: f64) -> f64 {
    0.007 / pairs.max(LEAST_PAIRS as f64)
}

impl Pairs {
    /// Takes both sides' samples. `by_turns` says that those of one index were taken one after the other.
    pub fn push(&mut self, base: &[f64], other: &[f64], by_turns: bool) {
        self.0.push(if by_turns && base.len() == other.len() {
            stats::median(
                &other.iter().zip(base).map(|(other, base)| (other / base).ln()).collect::<Vec<_>>(),
            )
        } else {
            (stats::median(other) / stats::median(base)).ln()
        });
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The interval that holds for all of so many rows at once.
    fn ratio_among(&self, rows: usize) -> Option<Ratio> {
        let tail = tail(self.count() as f64) / rows.max(1) as f64;
        (self.count() > 1).then(|| Ratio::around(stats::mean(&self.0), Uncertainty::of_mean(&self.0), tail))
    }

    pub fn ratio(&self) -> Option<Ratio> {
        self.ratio_among(1)
    }

    /// The geometric mean of rows that each have a ratio.
    pub fn mean(rows: &[&Self]) -> Ratio {
        let logs: Vec<_> = rows.iter().map(|row| row.0.clone()).collect();
        let centre = stats::mean(&logs.iter().map(|logs| stats::mean(logs)).collect::<Vec<_>>());
        let uncertainty = Uncertainty::of_rows(&logs);
        Ratio::around(centre, uncertainty, tail(uncertainty.freedom + 1.0))
    }

    /// What a gate over so many rows makes of this one. Among many, one will look slower by chance.
    pub fn assess(&self, limit: Limit, rows: usize) -> Option<Assessment> {
        Some(match limit.assess(self.ratio()?) {
            Assessment::Slower if limit.assess(self.ratio_among(rows)?) != Assessment::Slower => {
                Assessment::Suspect
            }
            assessment => assessment,
        })
    }

    /// `None` once more pairs would change nothing.
    pub fn question(&self, least_effect: f64, limit: Option<Limit>, rows: usize) -> Option<Question> {
        let Some(ratio) = self.ratio().filter(|_| self.count() >= LEAST_PAIRS) else {
            return Some(Question::Verdict);
        };
        match limit.and_then(|limit| self.assess(limit, rows)) {
            Some(Assessment::Suspect) => Some(Question::Gate),
            Some(Assessment::Unsure) => Some(Question::Limit),
            _ => (ratio.verdict(least_effect) == Change::Inconclusive).then_some(Question::Verdict),
        }
    }
}
