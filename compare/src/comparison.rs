//! Every machine set against the first.

use crate::estimate::{Ratio, Verdict};
use crate::machine::{Cell, Key, Machine};
use crate::outliers::{self, Outlier};
use anyhow::{Result, bail};
use common::record::Status;
use common::stats;
use std::collections::{BTreeMap, BTreeSet};

pub struct Comparison {
    /// The first is the base. Never empty.
    pub machines: Vec<Machine>,
    pub least_effect: f64,
    pub outliers: Vec<Outlier>,
}

/// One case on the base and on another machine; either may lack it.
pub struct Row<'a> {
    pub key: &'a Key,
    pub base: Option<&'a Cell>,
    pub other: Option<&'a Cell>,
    /// Present if both passed.
    pub judged: Option<(Ratio, Verdict)>,
}

/// The geometric mean of some rows' ratios.
pub struct Mean {
    /// `None` for the mean over all benchmarks.
    pub benchmark: Option<String>,
    pub ratio: f64,
    pub verdicts: Vec<Verdict>,
}

impl Row<'_> {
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
        if self.judged.is_some() {
            if base.emulated != other.emulated {
                let kind = |cell: &Cell| if cell.emulated { "emulated" } else { "native" };
                notes.push(format!("{} against {}", kind(other), kind(base)));
            }
            notes.extend(base.flags.union(&other.flags).cloned());
        }
        notes.join("; ")
    }
}

impl Comparison {
    pub fn new(machines: Vec<Machine>, least_effect: f64, all_must_overlap: bool) -> Result<Self> {
        let comparison = Self { outliers: outliers::find(&machines, least_effect), machines, least_effect };
        let base = comparison.base();
        let is_stranger = |other: &&Machine| !other.cells.keys().any(|key| base.cells.contains_key(key));
        if let Some(stranger) = comparison.others().iter().find(is_stranger).filter(|_| all_must_overlap) {
            bail!(
                "{} and {} have nothing in common; run the same profile, or the same arguments, on both",
                base.name,
                stranger.name
            );
        }
        Ok(comparison)
    }

    pub fn base(&self) -> &Machine {
        &self.machines[0]
    }

    pub fn others(&self) -> &[Machine] {
        &self.machines[1..]
    }

    pub fn rows<'a>(&'a self, machine: &'a Machine) -> Vec<Row<'a>> {
        let keys: BTreeSet<&Key> = self.base().cells.keys().chain(machine.cells.keys()).collect();
        let row = |key| {
            let (base, other) = (self.base().cells.get(key), machine.cells.get(key));
            let ratio = base.zip(other).and_then(|(base, other)| Some(other.timing?.over(base.timing?)));
            Row { key, base, other, judged: ratio.map(|ratio| (ratio, ratio.verdict(self.least_effect))) }
        };
        keys.into_iter().map(row).collect()
    }

    /// One for each benchmark, then one over all rows.
    pub fn means(&self, machine: &Machine) -> Vec<Mean> {
        let mut groups = BTreeMap::<(bool, Option<String>), Vec<(Ratio, Verdict)>>::new();
        for row in self.rows(machine) {
            for group in [(false, Some(row.key.benchmark.clone())), (true, None)] {
                groups.entry(group).or_default().extend(row.judged);
            }
        }
        groups.retain(|_, judged| !judged.is_empty());
        let means = groups.into_iter().map(|((_, benchmark), judged)| Mean {
            benchmark,
            ratio: stats::mean(&judged.iter().map(|(ratio, _)| ratio.ratio.ln()).collect::<Vec<_>>()).exp(),
            verdicts: judged.into_iter().map(|(_, verdict)| verdict).collect(),
        });
        means.collect()
    }

    /// How a machine's setup differs from the base's.
    pub fn differences(&self, machine: &Machine) -> Vec<String> {
        let facts = |machine: &Machine| {
            [
                (
                    "device",
                    format!("{} ({} compute units)", machine.device.name, machine.device.compute_units),
                ),
                ("driver", format!("{} {}", machine.device.platform, machine.device.driver)),
                ("suite version", format!("{} ({})", machine.tool.version, machine.tool.commit)),
            ]
        };
        let differing = facts(self.base()).into_iter().zip(facts(machine)).filter(|(base, own)| base != own);
        differing.map(|((what, base), (_, own))| format!("{what} differs: {own}, against {base}")).collect()
    }

    pub fn has_lone_rounds(&self) -> bool {
        let lone = |cell: Option<&Cell>| cell.is_some_and(|cell| cell.rounds.len() == 1);
        let mut rows = self.others().iter().flat_map(|machine| self.rows(machine));
        rows.any(|row| row.judged.is_some() && (lone(row.base) || lone(row.other)))
    }

    /// What `--fail-slower` objects to.
    pub fn regressions(&self, allowed: f64) -> Vec<String> {
        let objection = |machine: &Machine, row: Row| {
            row.base.filter(|base| base.status == Status::Pass)?;
            let problem = match (row.judged, row.other) {
                (Some((ratio, _)), _) if ratio.low > 1.0 + allowed => {
                    format!("takes {:.2} times as long ({:.2} to {:.2})", ratio.ratio, ratio.low, ratio.high)
                }
                (_, Some(cell)) if cell.status >= Status::Error => {
                    format!("passed, and is now {}", cell.status.name())
                }
                (_, None) if machine.aborted.iter().any(|(benchmark, _)| *benchmark == row.key.benchmark) => {
                    "passed, and is now missing after a run died".to_owned()
                }
                _ => return None,
            };
            Some(format!("{}: {} {problem}", machine.name, row.key.title()))
        };
        let of_machine =
            |machine| self.rows(machine).into_iter().filter_map(move |row| objection(machine, row));
        self.others().iter().flat_map(of_machine).collect()
    }
}
