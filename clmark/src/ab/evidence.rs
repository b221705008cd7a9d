//! What the pairs of one case have shown so far, and whether it needs another.

use common::results::outcome::Status;
use common::results::record::{Identity, Record};
use compare::args::Judging;
use compare::{LEAST_PAIRS, MOST_PAIRS, Pairs, Question};
use std::collections::{BTreeMap, BTreeSet};

/// A row that would leave the gate undecided gets this many pairs, whatever the time.
const PAIRS_FOR_THE_GATE: usize = 10;

#[derive(Default)]
pub struct Evidence {
    pairs: usize,
    spent_s: f64,
    /// `None` for a row that a side lacks or did not pass.
    rows: BTreeMap<Identity, Option<Pairs>>,
    is_closed: bool,
}

/// What all the cases have used and found between them.
#[derive(Clone, Copy)]
pub struct Budget {
    judging: Judging,
    each_s: f64,
    /// What they have left together.
    pub left_s: f64,
    rows: usize,
}

/// The rows that a pair is to measure.
pub enum Wanted {
    All,
    Only(BTreeSet<Identity>),
}

impl Budget {
    pub fn new(judging: Judging, each_s: f64, all: &[Evidence]) -> Self {
        let left_s = all.iter().map(|evidence| each_s - evidence.spent_s).sum();
        Self { judging, each_s, left_s, rows: all.iter().map(|evidence| evidence.rows.len()).sum() }
    }
}

impl Wanted {
    pub fn has(&self, row: &Identity) -> bool {
        match self {
            Self::All => true,
            Self::Only(rows) => rows.contains(row),
        }
    }
}

fn identify(record: &Record) -> Identity {
    Identity::new(&record.name, record.matched_variant(), &record.params)
}

impl Evidence {
    /// Takes in the results of both sides of one pair, and says whether they are one.
    pub fn add(&mut self, [a, b]: &[Vec<Record>; 2]) -> bool {
        let [Some(pairing), Some(partner)] = [a, b].map(|side| side.first()?.pairing.as_ref()) else {
            return false;
        };
        if pairing.id != partner.id {
            return false;
        }
        for row in a.iter().chain(b).map(identify).collect::<BTreeSet<_>>() {
            let passed = |record: &&Record| identify(record) == row && record.status() == Status::Pass;
            let both = a
                .iter()
                .find(passed)
                .zip(b.iter().find(passed))
                .filter(|(base, other)| base.work == other.work);
            let pairs = self.rows.entry(row).or_insert_with(|| Some(Pairs::default()));
            match pairs.as_mut().zip(both) {
                Some((pairs, (base, other))) => {
                    pairs.push(&base.samples_s, &other.samples_s, pairing.by_turns)
                }
                None => *pairs = None,
            }
        }
        self.pairs += 1;
        self.spent_s += pairing.elapsed_s;
        true
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn pairs(&self) -> u64 {
        self.pairs as u64
    }

    fn questions(&self, Budget { judging, rows, .. }: Budget) -> impl Iterator<Item = (&Identity, Question)> {
        let question =
            move |pairs: &Pairs| pairs.question(judging.least_effect / 100.0, judging.limit(), rows);
        self.rows.iter().filter_map(move |(row, pairs)| Some((row, question(pairs.as_ref()?)?)))
    }

    /// Past its own time, a case goes on only for the gate, and on the time that settled cases left.
    pub fn wanted(&self, budget: Budget) -> Option<Wanted> {
        let least = match self.pairs {
            _ if self.is_closed || self.pairs >= MOST_PAIRS => return None,
            0 => return Some(Wanted::All),
            pairs if pairs < LEAST_PAIRS || self.spent_s < budget.each_s => Question::Verdict,
            _ if budget.left_s > 0.0 => Question::Limit,
            pairs if pairs < PAIRS_FOR_THE_GATE => Question::Gate,
            _ => return None,
        };
        let open = self.questions(budget).filter(|(_, question)| *question >= least);
        let open: BTreeSet<_> = open.map(|(row, _)| row.clone()).collect();
        (!open.is_empty()).then_some(Wanted::Only(open))
    }

    pub fn state(&self, budget: Budget) -> String {
        let state = match self.questions(budget).count() {
            0 => "settled".into(),
            open if self.wanted(budget).is_some() => format!("{open} of {} rows open", self.rows.len()),
            open => format!("at its limit, with {open} of {} rows open", self.rows.len()),
        };
        format!("{state} after {:.0} s", self.spent_s)
    }
}

#[cfg(test)]
mod simulation;
