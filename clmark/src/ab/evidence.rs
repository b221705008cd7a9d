//! What the pairs of one case have shown so far, and whether it needs another.

use super::Side;
use crate::cases::Case;
use common::record::{Identity, Record, Status};
use compare::args::Judging;
use compare::{Change, MOST_PAIRS, Ratio, paired_log_ratio};
use std::collections::BTreeMap;

/// Fewer say too little about how much processes differ.
const LEAST_PAIRS: u64 = 3;

pub struct Evidence {
    judging: Judging,
    pairs: u64,
    spent_s: f64,
    /// Each pair's log ratio, by row. `None` for a row that a side lacks or did not pass.
    rows: BTreeMap<Identity, Option<Vec<f64>>>,
    is_closed: bool,
}

fn identify(record: &Record) -> Identity {
    Identity::new(&record.name, record.matched_variant(), &record.params)
}

impl Evidence {
    /// Takes in the pairs that the folders already hold.
    pub fn read(sides: &[Side; 2], case: &Case, judging: Judging) -> Self {
        let mut evidence = Self { judging, pairs: 0, spent_s: 0.0, rows: BTreeMap::new(), is_closed: false };
        while evidence.add(sides, case).is_some() {}
        evidence
    }

    fn add(&mut self, sides: &[Side; 2], case: &Case) -> Option<()> {
        let [a, b] = sides.each_ref().map(|side| side.folder.slot(self.pairs + 1, case).finished());
        let (a, b) = (a?.results, b?.results);
        let pairing = a
            .first()?
            .pairing
            .as_ref()
            .filter(|_| b.first().is_some_and(|first| first.pairing == a[0].pairing))?;
        for row in a.iter().chain(&b).map(identify).collect::<std::collections::BTreeSet<_>>() {
            let [base, other] = [&a, &b].map(|side| {
                side.iter().find(|record| identify(record) == row && record.status == Status::Pass)
            });
            let log_ratio = base
                .zip(other)
                .map(|(base, other)| paired_log_ratio(&base.samples_s, &other.samples_s, pairing.by_turns));
            let logs = self.rows.entry(row).or_insert_with(|| Some(Vec::new()));
            *logs = logs.take().zip(log_ratio).map(|(earlier, latest)| [earlier, vec![latest]].concat());
        }
        self.pairs += 1;
        self.spent_s += pairing.elapsed_s;
        Some(())
    }

    pub fn read_next_pair(&mut self, sides: &[Side; 2], case: &Case) {
        self.is_closed = self.add(sides, case).is_none();
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn pairs(&self) -> u64 {
        self.pairs
    }

    fn is_clear(&self, logs: &[f64]) -> bool {
        let Judging { least_effect, fail_slower, .. } = self.judging;
        Ratio::paired(logs).is_some_and(|ratio| {
            logs.len() as u64 >= LEAST_PAIRS
                && ratio.verdict(least_effect / 100.0) != Change::Inconclusive
                && fail_slower.is_none_or(|percent| ratio.is_slower_than(percent / 100.0).is_some())
        })
    }

    /// Whether another pair could tell more about this row.
    pub fn is_open(&self, row: &Identity) -> bool {
        self.rows.get(row).is_none_or(|logs| logs.as_ref().is_some_and(|logs| !self.is_clear(logs)))
    }

    fn open_rows(&self) -> usize {
        self.rows.keys().filter(|row| self.is_open(row)).count()
    }

    pub fn wants_more(&self, limit_s: f64) -> bool {
        let can_afford =
            self.pairs < LEAST_PAIRS || (self.spent_s < limit_s && self.pairs < MOST_PAIRS as u64);
        !self.is_closed && can_afford && (self.pairs == 0 || self.open_rows() > 0)
    }

    pub fn seconds_left(&self, limit_s: f64) -> f64 {
        if self.wants_more(limit_s) { (limit_s - self.spent_s).max(0.0) } else { 0.0 }
    }

    pub fn state(&self, limit_s: f64) -> String {
        let state = match self.open_rows() {
            0 => "settled".into(),
            open if self.wants_more(limit_s) => format!("{open} of {} rows open", self.rows.len()),
            open => format!("at its limit, with {open} of {} rows open", self.rows.len()),
        };
        format!("{state} after {:.0} s", self.spent_s)
    }
}
