//! Machines compared with their bases, row by row.

use crate::judge::fleet::{self, Fleet};
use crate::judge::matchup::Matchups;
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::model::setup::hardware;
use crate::statistics::estimate::{Change, Ratio, Timing};
use crate::statistics::pairs::Pairs;
use anyhow::{Result, bail};
use common::results::flag::Flag;
use common::results::outcome::Status;
use common::results::record::Work;
use common::results::role::Group;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// More machines than this are a crowd, and do not stand side by side.
pub const MOST_SIDE_BY_SIDE: usize = 6;
/// Clocks that are closer than this explain nothing.
const CLOCK_NOISE: f64 = 1.03;

pub struct Analysis {
    /// Never empty.
    pub machines: Vec<Machine>,
    pub matchups: Matchups,
    pub least_effect: f64,
    /// That of the machines' prices, if the user named one.
    pub currency: Option<String>,
    pub fleets: Vec<Fleet>,
    /// The position of the machine that the others are compared with.
    pub base: usize,
}

/// One machine against its base.
pub struct Matchup<'a> {
    pub base: &'a Machine,
    pub other: &'a Machine,
    pub rows: Vec<Row<'a>>,
}

/// One row on the base and on another machine; either may lack it.
pub struct Row<'a> {
    pub key: &'a Key,
    pub base: Option<&'a Cell>,
    pub other: Option<&'a Cell>,
    /// Present if both have a time.
    pub judged: Option<(Ratio, Change)>,
    /// Present if the ratio comes from them.
    pub pairs: Option<Pairs>,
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
        let mut row = Self { key, base, other, judged: None, pairs: None };
        if let Some((base, other)) = base.zip(other)
            && let Some((theirs, ours)) = base.timing.zip(other.timing)
            && !row.work_differs()
        {
            row.pairs = other.paired_with(base);
            let ratio = row.pairs.as_ref().and_then(Pairs::ratio).unwrap_or_else(|| ours.over(theirs));
            row.judged = Some((ratio, ratio.verdict(least_effect)));
        }
        row
    }

    /// If so, the two times are of different things.
    pub fn work_differs(&self) -> bool {
        let stated = |cell: Option<&Cell>| cell.map(|cell| cell.work).filter(|&work| work != Work::default());
        stated(self.base).zip(stated(self.other)).is_some_and(|(base, other)| base != other)
    }

    pub fn runs_on_device(&self) -> bool {
        !self.other.or(self.base).is_some_and(|cell| cell.role.is_in(Group::Host))
    }

    fn fewest_rounds(&self) -> Option<usize> {
        self.judged?;
        self.pairs.as_ref().map(Pairs::count).or(Some(self.base?.rounds.len().min(self.other?.rounds.len())))
    }

    /// Whether both sides are the very same rounds, which cannot differ however noisy they are.
    pub fn has_same_rounds(&self) -> bool {
        let [base, other] = [self.base, self.other]
            .map(|cell| cell.into_iter().flat_map(|cell| &cell.rounds).map(|round| &round.samples_s));
        !self.has_lone_round() && base.eq(other)
    }

    pub fn has_lone_round(&self) -> bool {
        self.fewest_rounds() == Some(1)
    }

    /// A slowdown of a smaller share of processes than this has over one chance in twenty of sparing all that ran.
    pub fn could_miss(&self) -> Option<f64> {
        self.fewest_rounds().map(|rounds| 1.0 - 0.05f64.powf(1.0 / rounds as f64))
    }

    pub fn passed_on_both_sides(&self) -> bool {
        self.passed_in_base() && self.other.is_some_and(|cell| cell.status() == Status::Pass)
    }

    pub fn passed_in_base(&self) -> bool {
        self.base.is_some_and(|cell| cell.status() == Status::Pass)
    }

    pub fn is_missing(&self) -> bool {
        self.passed_in_base() && self.other.is_none()
    }

    pub fn stopped_passing(&self) -> bool {
        self.passed_in_base() && self.other.is_some_and(|cell| cell.status() != Status::Pass)
    }

    /// How bad its change is, if it has changed.
    pub fn severity(&self) -> Option<f64> {
        match self.judged {
            Some((ratio, Change::Slower | Change::Faster)) => Some(ratio.ratio),
            _ => self.stopped_passing().then_some(f64::INFINITY),
        }
    }

    /// A clock that moved the way that the time did.
    fn clock_note(&self) -> Option<String> {
        let (ratio, _) = self.judged.filter(|judged| judged.1 != Change::Same)?;
        let (theirs, ours) = (self.base?.clock_mhz()?, self.other?.clock_mhz()?);
        let explains =
            if ratio.ratio > 1.0 { theirs > CLOCK_NOISE * ours } else { ours > CLOCK_NOISE * theirs };
        explains.then(|| format!("clock {ours:.0} against {theirs:.0} MHz"))
    }

    fn power_note(&self) -> Option<String> {
        self.judged.filter(|judged| judged.1 != Change::Same)?;
        let (theirs, ours) = (self.base?.power_limit_w?, self.other?.power_limit_w?);
        (theirs != ours).then(|| format!("power limit {ours:.0} against {theirs:.0} W"))
    }

    /// Why the row has no ratio, or what to bear in mind about the one it has.
    pub fn notes(&self) -> String {
        let (Some(base), Some(other)) = (self.base, self.other) else {
            return format!("unmatched: {} the base", if self.base.is_some() { "only in" } else { "not in" });
        };
        let mut notes = Vec::new();
        for (side, cell) in [("in the base", base), ("here", other)] {
            if cell.status() != Status::Pass {
                let reason = cell.outcome.brief_reason();
                let reason =
                    reason.filter(|_| cell.status() != Status::Unsupported).map(|text| format!(": {text}"));
                notes.push(format!("{} {side}{}", cell.status().name(), reason.unwrap_or_default()));
            }
        }
        if notes.is_empty() {
            notes.extend(
                self.work_differs().then(|| "the work differs, so the times are not compared".into()),
            );
            notes.extend(other.drift_note().or_else(|| base.drift_note().map(|note| note + " in the base")));
            notes.extend(self.clock_note().into_iter().chain(self.power_note()));
            if base.emulated != other.emulated {
                let kind = |cell: &Cell| if cell.emulated { "emulated" } else { "native" };
                notes.push(format!("{} against {}", kind(other), kind(base)));
            }
            notes.extend(
                base.flags
                    .union(&other.flags)
                    .filter(|flag| ![Flag::InCache, Flag::Scaled].map(Flag::name).contains(&flag.as_str()))
                    .cloned(),
            );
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
        } else if let Some(pairs) = judged().map(|row| row.pairs.as_ref()).collect::<Option<Vec<_>>>() {
            Pairs::mean(&pairs)
        } else {
            side(|row| row.other).over(side(|row| row.base))
        };
        Some(Self { benchmark: benchmark.map(str::to_owned), ratio, verdicts })
    }
}

impl Matchup<'_> {
    fn mean(&self, benchmark: Option<&str>) -> Option<Mean> {
        let only_headlines = self.rows.iter().all(|row| row.key.is_headline());
        let counts = |row: &&Row| {
            row.runs_on_device()
                && (only_headlines || !row.key.is_headline())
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

    pub fn rows_that_are(&self, change: Change) -> impl Iterator<Item = &Row<'_>> {
        self.rows.iter().filter(move |row| row.judged.is_some_and(|judged| judged.1 == change))
    }

    /// Whether both are one model of device, so that a mean over their rows means something.
    pub fn is_alike(&self) -> bool {
        let [base, other] =
            [self.base, self.other].map(|machine| (hardware(machine), machine.device.compute_units));
        base == other || self.other.cells.is_empty()
    }

    /// The worst first.
    pub fn changed_rows(&self) -> Vec<&Row<'_>> {
        let mut rows: Vec<_> = self.rows.iter().filter_map(|row| Some((row.severity()?, row))).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows.into_iter().map(|(_, row)| row).collect()
    }

    /// The rows that have a ratio, from the one that is furthest from 1.
    pub fn widest_rows(&self) -> Vec<(&Row<'_>, f64)> {
        let mut rows: Vec<_> = self.rows.iter().filter_map(|row| Some((row, row.judged?.0.ratio))).collect();
        rows.sort_by(|a, b| b.1.ln().abs().total_cmp(&a.1.ln().abs()));
        rows
    }

    pub fn has_lone_rounds(&self) -> bool {
        self.rows.iter().any(Row::has_lone_round)
    }
}

impl Analysis {
    pub fn new(machines: Vec<Machine>, least_effect: f64) -> Self {
        let fleets = fleet::find(&machines, least_effect);
        // The user chose the first argument, but not the order within a folder.
        let is_one_folder = machines.iter().all(|machine| machine.argument == 0);
        let first_live = machines.iter().position(|machine| !machine.cells.is_empty()).unwrap_or(0);
        let base = fleets
            .first()
            .filter(|_| is_one_folder || first_live > 0)
            .map_or(first_live, |fleet| fleet.typical);
        Self { matchups: Matchups::of(&machines, base), machines, least_effect, currency: None, fleets, base }
    }

    pub fn base_of(&self, machine: usize) -> Option<&Machine> {
        self.matchups.pairs.iter().find(|pair| pair.1 == machine).map(|pair| &self.machines[pair.0])
    }

    pub fn is_crowd(&self) -> bool {
        self.machines.len() > MOST_SIDE_BY_SIDE
    }

    /// Whether the question is which nodes are bad, and not how each compares with a base.
    pub fn is_survey(&self) -> bool {
        let arguments = self.machines.last().map_or(0, |last| last.argument + 1);
        let has_sides = self.matchups.pairs.iter().any(|pair| pair.0 != self.base);
        let has_dead = self.machines.iter().any(|machine| machine.cells.is_empty());
        !self.fleets.is_empty() && !has_sides && (arguments == 1 || self.is_crowd() || has_dead)
    }

    /// The fleets that are worth telling of. One label in several arguments is one host before and after a change.
    pub fn notable_fleets(&self) -> impl Iterator<Item = &Fleet> {
        let label = |node: usize| &self.machines[node].host.label;
        let has_bad_host = move |fleet: &Fleet| {
            !fleet.short_hosts.is_empty()
                || fleet.bad.iter().any(|bad| label(bad.device) != label(fleet.typical))
        };
        self.fleets.iter().filter(move |fleet| self.is_survey() || has_bad_host(fleet))
    }

    /// The base first, and then the others. In a crowd, its typical node stands for each fleet.
    pub fn representatives(&self) -> Vec<&Machine> {
        let is_stood_for = |index: &usize| {
            self.fleets.iter().any(|fleet| fleet.typical != *index && fleet.devices.contains(index))
        };
        let mut chosen: Vec<_> =
            (0..self.machines.len()).filter(|index| !(self.is_crowd() && is_stood_for(index))).collect();
        chosen.sort_by_key(|&index| index != self.base);
        chosen
            .into_iter()
            .map(|index| &self.machines[index])
            .filter(|machine| !machine.cells.is_empty())
            .collect()
    }

    /// Refuses what cannot be compared. Under a gate, a side that died is for the gate to report.
    pub fn check_overlap(&self, arguments: &[PathBuf], gated: bool) -> Result<()> {
        if gated && self.machines.len() < 2 {
            bail!("--fail-slower needs something to compare with; give a base and then the new results");
        }
        if !gated && self.is_survey() {
            return Ok(());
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
            let has_failed = gated && other.cells.values().any(|cell| cell.status() >= Status::Error);
            let overlaps = rows.iter().any(|row| row.base.is_some() && (row.other.is_some() || died(row)));
            if !(overlaps || has_failed || base.cells.is_empty()) {
                bail!(
                    "{} and {} have no row in common; run the same profile, or the same arguments, on both",
                    base.name,
                    other.name
                );
            }
        }
        Ok(())
    }

    pub fn matchup<'a>(&self, base: &'a Machine, other: &'a Machine) -> Matchup<'a> {
        // Ladders end at different sizes, which is neither a loss nor a gain.
        let passed = |machine: &Machine| -> BTreeSet<_> {
            let cells =
                machine.cells.iter().filter(|(key, cell)| key.is_headline() && cell.status() == Status::Pass);
            cells.map(|(key, cell)| key.lasting_title(&cell.role)).collect()
        };
        let (climbed_by_base, climbed_by_other) = (passed(base), passed(other));
        let is_comparable = |key: &&Key| match [base, other].map(|machine| machine.cells.get(*key)) {
            [Some(theirs), None] if key.is_headline() => {
                theirs.status() == Status::Pass
                    && !climbed_by_other.contains(&key.lasting_title(&theirs.role))
            }
            [None, Some(ours)] if key.is_headline() => {
                ours.status() >= Status::Error
                    || (ours.status() == Status::Pass
                        && !climbed_by_base.contains(&key.lasting_title(&ours.role)))
            }
            _ => true,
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
