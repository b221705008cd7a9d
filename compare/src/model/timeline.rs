//! One machine's sweeps in their order, with no more of each than a history needs.

use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::setup::Difference;
use common::results::outcome::Status;
use common::results::record::{Fields, Work};
use common::results::role::Quantity;
use jiff::Timestamp;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Timeline {
    pub name: String,
    pub label: String,
    /// Never empty.
    pub nights: Vec<Night>,
    pub series: Vec<Series>,
    pub attributions: BTreeSet<String>,
}

/// One sweep, whatever its hour.
#[derive(Default)]
pub struct Night {
    pub started: Timestamp,
    pub hardware: String,
    /// Against the last night on which each fact was known.
    pub setup_changes: Vec<Difference>,
    pub failures: Vec<Failure>,
    /// The rows that passed, by their lasting titles.
    pub passed: Vec<Arc<str>>,
    /// Those that were unsupported or unverified, each with its status and reason.
    pub set_aside: Vec<(Arc<str>, String)>,
    pub untimed: Vec<(Key, RowFacts, Status)>,
    /// The uncorrectable errors of the device's memory, before the night and after it.
    pub uncorrectable_errors: Option<[u64; 2]>,
}

#[derive(Clone)]
pub struct Failure {
    /// The row, or the command that died.
    pub what: String,
    pub cause: String,
    pub is_wrong_result: bool,
}

/// One row, on the nights when it had a time.
pub struct Series {
    pub key: Key,
    pub facts: RowFacts,
    pub points: Vec<Point>,
}

/// What a row has on every night.
#[derive(Clone, Default)]
pub struct RowFacts {
    pub params: Fields,
    pub format: Option<String>,
    pub work: Work,
    /// What its rate counts, and in what unit.
    measure: Option<(Quantity, String)>,
}

impl RowFacts {
    pub fn of(cell: &Cell) -> Self {
        let measure = cell.role.quantity.zip(cell.rate().map(|(_, unit)| unit.to_owned()));
        Self { params: cell.params.clone(), format: cell.role.format.clone(), work: cell.work, measure }
    }

    pub fn stated_rate(&self, seconds: f64) -> Option<(f64, &str)> {
        let (quantity, unit) = self.measure.as_ref()?;
        Some((quantity.in_unit(self.work.rate(*quantity, seconds)?), unit))
    }
}

pub struct Point {
    /// A position among the nights.
    pub night: usize,
    /// As its result file has it.
    pub started: String,
    pub log_s: f64,
    /// A digest of how its kernel was built and launched.
    pub settings: u64,
    pub contended: bool,
}

impl Timeline {
    pub fn keep_only(&mut self, filter: &Regex) {
        self.series.retain(|series| filter.is_match(&series.key.full_title()));
        let is_kept = |failure: &Failure| filter.is_match(&failure.what);
        for night in &mut self.nights {
            night.failures.retain(is_kept);
            night.untimed.retain(|(key, ..)| filter.is_match(&key.full_title()));
            night.passed.retain(|title| filter.is_match(title));
        }
    }

    /// The day in UTC, with as much of the time as tells it from the sweeps beside it.
    pub fn date(&self, night: usize) -> String {
        let around = &self.nights[night.saturating_sub(1)..self.nights.len().min(night + 2)];
        let text = |night: &Night, format: &str| night.started.strftime(format).to_string();
        let is_own = |format: &&str| {
            around.iter().filter(|other| text(other, format) == text(&self.nights[night], format)).count()
                == 1
        };
        text(&self.nights[night], ["%F", "%F %R"].into_iter().find(is_own).unwrap_or("%F %T"))
    }
}

impl Series {
    /// The position of its first point on or after a night.
    pub fn first_from(&self, night: usize) -> usize {
        self.points.partition_point(|point| point.night < night)
    }
}
