//! One machine against its base, as a whole.

use crate::judge::analysis::{Matchup, Row};
use crate::judge::{scorecard, units};
use crate::model::setup::hardware;
use crate::statistics::estimate::{Change, Ratio};
use common::results::matrix_units::Presence;
use common::results::outcome::Status;

/// What a mean ratio is taken over.
#[derive(Clone, Copy)]
pub enum Scope {
    /// Rows that every machine runs are small for the largest, so different devices are compared at their best.
    BestRates {
        figures: usize,
        without_matrix_units: bool,
    },
    SharedRows(usize),
}

/// What a ratio of times allows a sentence to say.
#[derive(Clone, Copy)]
pub enum Speed {
    Same,
    Faster,
    Slower,
    TooClose,
}

pub struct Summary {
    /// The first is the one to go by.
    pub means: Vec<(Scope, Ratio)>,
    /// These three are what a reader who stops at that one must not miss.
    pub failed_rows: usize,
    pub unfinished_runs: usize,
    pub hidden_slowdowns: usize,
    /// A slowdown that strikes a smaller share of processes may hide in the rows that are called the same.
    pub could_miss: Option<f64>,
}

impl Speed {
    pub fn of(ratio: Ratio, least_effect: f64) -> Self {
        match ratio.verdict(least_effect) {
            Change::Same => Self::Same,
            _ if ratio.high < 1.0 => Self::Faster,
            _ if ratio.low > 1.0 => Self::Slower,
            _ => Self::TooClose,
        }
    }
}

fn at_best_rates(&Matchup { base, other, .. }: &Matchup) -> Option<(Scope, Ratio)> {
    let differ = hardware(base) != hardware(other) || base.device.compute_units != other.device.compute_units;
    let [theirs, ours] = differ.then(|| scorecard::best_rates([base, other]))?;
    let (ratio, figures) = scorecard::ratio(&theirs, &ours, |_| true)?;
    let without_matrix_units = [base, other].iter().any(|machine| units::unused(machine) != Presence::Absent);
    Some((Scope::BestRates { figures: figures.len(), without_matrix_units }, ratio))
}

impl Summary {
    pub fn of(matchup: &Matchup, least_effect: f64) -> Self {
        let overall = matchup.overall().map(|mean| (Scope::SharedRows(mean.verdicts.len()), mean.ratio));
        let means: Vec<_> = at_best_rates(matchup).into_iter().chain(overall).collect();
        let hides = means.first().is_some_and(|(_, ratio)| ratio.verdict(least_effect) != Change::Slower)
            && hardware(matchup.base) == hardware(matchup.other);
        let has_failed = |row: &&Row| row.other.is_some_and(|cell| cell.status() >= Status::Error);
        Self {
            means,
            failed_rows: matchup.rows.iter().filter(has_failed).count(),
            unfinished_runs: matchup.other.unfinished_runs(),
            hidden_slowdowns: matchup.rows_that_are(Change::Slower).filter(|_| hides).count(),
            could_miss: matchup.rows_that_are(Change::Same).filter_map(Row::could_miss).reduce(f64::max),
        }
    }
}
