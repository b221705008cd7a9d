//! One machine against its base, as a whole.

use crate::judge::analysis::{Matchup, Row};
use crate::statistics::estimate::{Change, Ratio};
use common::results::outcome::Status;

/// What a ratio of times allows a sentence to say.
#[derive(Clone, Copy)]
pub enum Speed {
    Same,
    Faster,
    Slower,
    TooClose,
}

pub struct Summary {
    /// These three are what a reader who stops at the first sentence must not miss.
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

impl Summary {
    pub fn of(matchup: &Matchup, least_effect: f64) -> Self {
        let hides = matchup.is_alike()
            && matchup.overall().is_some_and(|mean| mean.ratio.verdict(least_effect) != Change::Slower);
        let has_failed = |row: &&Row| row.other.is_some_and(|cell| cell.status() >= Status::Error);
        Self {
            failed_rows: matchup.rows.iter().filter(has_failed).count(),
            unfinished_runs: matchup.other.unfinished_runs(),
            hidden_slowdowns: matchup.rows_that_are(Change::Slower).filter(|_| hides).count(),
            could_miss: matchup.rows_that_are(Change::Same).filter_map(Row::could_miss).reduce(f64::max),
        }
    }
}

/// All of them, or if there are more than `most`, the slowest and the fastest.
pub fn extremes<'m, 'a>(mut matchups: Vec<&'m Matchup<'a>>, most: usize) -> Vec<&'m Matchup<'a>> {
    if matchups.len() > most {
        let time = |matchup: &Matchup| matchup.overall().map_or(f64::INFINITY, |mean| mean.ratio.ratio);
        matchups.sort_by_cached_key(|matchup| std::cmp::Reverse(time(matchup).to_bits()));
        matchups.drain(1..matchups.len() - 1);
    }
    matchups
}
