//! Machines set against their bases, row by row.

use crate::cell::Cell;
use crate::estimate::{Change, Ratio, Timing};
use crate::key::Key;
use crate::machine::Machine;
use crate::matchup::Matchups;
use crate::outliers::{self, Outlier};
use anyhow::{Result, bail};
use common::flag::Flag;
use common::record::Status;
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct Analysis {
    /// Never empty.
    pub machines: Vec<Machine>,
    pub matchups: Matchups,
    pub least_effect: f64,
    pub outliers: Vec<Outlier>,
}

/// One machine against its base.
pub struct Matchup<'a> {
    pub base: &'a Machine,
    pub other: &'a Machine,
    pub rows: Vec<Row<'a>>,
}

/// One case on the base and on another machine; either may lack it.
pub struct Row<'a> {
    pub key: &'a Key,
    pub base: Option<&'a Cell>,
    pub other: Option<&'a Cell>,
    /// Present if both have a time.
    pub judged: Option<(Ratio, Change)>,
    /// The log ratio of each pair of processes, if the ratio comes from those.
    pub pairs: Vec<f64>,
}

/// The geometric mean of some rows' ratios.
pub struct Mean {
    /// `None` for the mean over all benchmarks.
    pub benchmark: Option<String>,
    pub ratio: Ratio,
    pub verdicts: Vec<Change>,
}

impl<'a> Row<'a> {
    pub fn new(key: &'a Key, base: Option<&'a Cell>, other: Option<&'a Cell>, least_effect: f64) -> Self {
        let mut row = Self { key, base, other, judged: None, pairs: Vec::new() };
        if let Some((base, other)) = base.zip(other)
            && let Some((theirs, ours)) = base.timing.zip(other.timing)
        {
            let pairs = other.paired_with(base);
            let paired = Ratio::paired(&pairs).inspect(|_| row.pairs = pairs);
            let ratio = paired.unwrap_or_else(|| ours.over(theirs));
            row.judged = Some((ratio, ratio.verdict(least_effect)));
        }
        row
    }

    pub fn passed_in_base(&self) -> bool {
        self.base.is_some_and(|cell| cell.status == Status::Pass)
    }

    pub fn is_missing(&self) -> bool {
        self.passed_in_base() && self.other.is_none()
    }

    pub fn stopped_passing(&self) -> bool {
        self.passed_in_base() && self.other.is_some_and(|cell| cell.status != Status::Pass)
    }

    /// Why the row has no ratio, or what to bear in mind about the one it has.
    pub fn notes(&self) -> String {
        let (Some(base), Some(other)) = (self.base, self.other) else {
            return format!("unmatched: {} the base", if self.base.is_some() { "only in" } else { "not in" });
        };
        let mut notes = Vec::new();
        for (side, cell) in [("in the base", base), ("here", other)] {
            if cell.status != Status::Pass {
                notes.push(format!("{} {side}", cell.status.name()));
            }
        }
        if notes.is_empty() {
            if base.emulated != other.emulated {
                let kind = |cell: &Cell| if cell.emulated { "emulated" } else { "native" };
                notes.push(format!("{} against {}", kind(other), kind(base)));
            }
            notes
                .extend(base.flags.union(&other.flags).filter(|flag| *flag != Flag::InCache.name()).cloned());
        }
        notes.join("; ")
    }
}

impl Mean {
    pub fn of(benchmark: Option<&str>, rows: &[&Row]) -> Option<Self> {
        let verdicts: Vec<_> = rows.iter().filter_map(|row| Some(row.judged?.1)).collect();
        let judged = || rows.iter().filter(|row| row.judged.is_some());
        let side = |cell: for<'a> fn(&Row<'a>) -> Option<&'a Cell>| {
            let cells = judged().filter_map(|row| cell(row));
            Timing::geometric_mean(
                &cells.filter_map(|cell| Some((cell.timing?, cell.medians_s()))).collect::<Vec<_>>(),
            )
        };
        let ratio = if verdicts.is_empty() {
            return None;
        } else if judged().all(|row| !row.pairs.is_empty()) {
            Ratio::paired_mean(&judged().map(|row| row.pairs.clone()).collect::<Vec<_>>())
        } else {
            side(|row| row.other).over(side(|row| row.base))
        };
        Some(Self { benchmark: benchmark.map(str::to_owned), ratio, verdicts })
    }
}

impl Matchup<'_> {
    fn mean(&self, benchmark: Option<&str>) -> Option<Mean> {
        let only_rungs = self.rows.iter().all(|row| row.key.is_rung());
        let counts = |row: &&Row| {
            row.key.runs_on_device()
                && (only_rungs || !row.key.is_rung())
                && benchmark.is_none_or(|name| row.key.benchmark == name)
        };
        Mean::of(benchmark, &self.rows.iter().filter(counts).collect::<Vec<_>>())
    }

    pub fn overall(&self) -> Option<Mean> {
        self.mean(None)
    }

    /// One for each benchmark, then the overall one.
    pub fn means(&self) -> Vec<Mean> {
        let benchmarks: BTreeSet<_> = self.rows.iter().map(|row| row.key.benchmark.as_str()).collect();
        benchmarks.into_iter().map(Some).chain([None]).filter_map(|benchmark| self.mean(benchmark)).collect()
    }

    pub fn has_lone_rounds(&self) -> bool {
        let lone = |cell: Option<&Cell>| cell.is_some_and(|cell| cell.rounds.len() == 1);
        self.rows.iter().any(|row| row.judged.is_some() && (lone(row.base) || lone(row.other)))
    }
}

impl Analysis {
    pub fn new(machines: Vec<Machine>, least_effect: f64) -> Self {
        let (matchups, outliers) = (Matchups::of(&machines), outliers::find(&machines, least_effect));
        Self { machines, matchups, least_effect, outliers }
    }

    /// Refuses what cannot be compared. Under a gate, a side that died is for the gate to report.
    pub fn check_overlap(&self, arguments: &[PathBuf], gated: bool) -> Result<()> {
        if gated && self.machines.len() < 2 {
            bail!("--fail-slower needs something to compare with; give a base and then the new results");
        }
        for (position, argument) in
            arguments.iter().enumerate().filter(|&(position, _)| !gated || position == 0)
        {
            if self.machines.iter().all(|machine| machine.argument != position || machine.cells.is_empty()) {
                bail!("{} holds no finished results; run the benchmarks again", argument.display());
            }
        }
        // A folder of several machines alone is a survey, where one odd machine should not stop the rest.
        for Matchup { base, other, rows } in self.matchups().iter().filter(|_| arguments.len() > 1) {
            let died =
                |row: &Row| (gated || other.cells.is_empty()) && other.lost_a_run_of(&row.key.benchmark);
            if !base.cells.is_empty()
                && !rows.iter().any(|row| row.base.is_some() && (row.other.is_some() || died(row)))
            {
                bail!(
                    "{} and {} have nothing in common; run the same profile, or the same arguments, on both",
                    base.name,
                    other.name
                );
            }
        }
        Ok(())
    }

    pub fn matchup<'a>(&self, base: &'a Machine, other: &'a Machine) -> Matchup<'a> {
        // Ladders end at different rungs, which is neither a loss nor a gain.
        let is_comparable = |key: &&Key| {
            let [theirs, ours] = [base, other].map(|machine| machine.cells.get(*key));
            let climbed = |machine: &Machine| {
                machine.cells.keys().any(|own| own.is_rung() && own.benchmark == key.benchmark)
            };
            !key.is_rung()
                || theirs.and(ours).is_some()
                || ours.is_some_and(|cell| cell.status >= Status::Error)
                || !climbed(other)
                || !climbed(base)
        };
        let keys: BTreeSet<&Key> =
            base.cells.keys().chain(other.cells.keys()).filter(is_comparable).collect();
        let row = |key| Row::new(key, base.cells.get(key), other.cells.get(key), self.least_effect);
        Matchup { base, other, rows: keys.into_iter().map(row).collect() }
    }

    pub fn matchups(&self) -> Vec<Matchup<'_>> {
        self.matchups
            .pairs
            .iter()
            .map(|&(base, other)| self.matchup(&self.machines[base], &self.machines[other]))
            .collect()
    }
}
