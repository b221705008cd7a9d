//! What the new side got wrong, or lost. Each of these fails the gate, whatever the times are.

use crate::judge::analysis::{Analysis, Matchup, Row};
use crate::judge::decision::{ALLOW_MISSING, Reason};
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::{Death, Machine, Run};
use crate::model::setup;
use common::results::outcome::Status;
use std::collections::BTreeSet;

/// A wrong result always counts. An error does unless the base had it too.
fn is_broken(cell: &Cell, base: Option<&Cell>) -> bool {
    cell.status() == Status::Fail
        || (cell.status() == Status::Error && base.is_none_or(|base| base.status() != Status::Error))
}

fn of_row(matchup: &Matchup, row: &Row, allows_missing: bool) -> Option<Reason> {
    let of_row = |text: String| Reason::of_row(&matchup.other.name, row.key.title(), text);
    let problem = match row.other {
        Some(cell) if row.stopped_passing() => format!("passed, and is now {}", cell.status_and_reason()),
        Some(cell) if is_broken(cell, row.base) => format!("is {}", cell.status_and_reason()),
        _ if row.is_missing() && matchup.other.lost_a_run_of(&row.key.benchmark) => {
            "passed, and is now missing after a run died or was cut short".into()
        }
        _ if row.is_missing() && !allows_missing => {
            return Some(of_row("passed, and is now missing".into()).cured_by(ALLOW_MISSING));
        }
        _ => return None,
    };
    Some(of_row(problem))
}

/// How many passing rows an unfinished run lacks, going by the base's runs of the same case.
fn rows_lost(run: &Run, matchup: &Matchup) -> usize {
    let theirs = || matchup.base.runs.iter().filter(|other| other.benchmark == run.benchmark);
    if run.complete || theirs().any(|other| !other.complete && other.keys == run.keys) {
        return 0;
    }
    let alike = theirs().filter(|other| run.keys.is_subset(&other.keys));
    let lost: BTreeSet<&Key> = alike.flat_map(|other| other.keys.difference(&run.keys)).collect();
    matchup.rows.iter().filter(|row| row.passed_in_base() && lost.contains(row.key)).count()
}

/// Runs that died or were cut short, though other rounds may have supplied their rows.
fn lost_runs(matchup: &Matchup) -> BTreeSet<String> {
    let times = |machine: &Machine, death: &Death| {
        machine.deaths.iter().filter(|other| other.command == death.command).count()
    };
    let is_new = |death: &&Death| {
        times(matchup.other, death) > times(matchup.base, death)
            && matchup.rows.iter().any(|row| row.key.benchmark == death.benchmark)
    };
    let deaths = matchup.other.deaths.iter().filter(is_new).map(ToString::to_string);
    let cut_short = matchup.other.runs.iter().filter(|run| rows_lost(run, matchup) > 0);
    deaths
        .chain(cut_short.map(|run| format!("a run of {} was cut short, and lacks rows", run.benchmark)))
        .collect()
}

pub fn all(analysis: &Analysis, matchups: &[Matchup], allows_missing: bool) -> Vec<Reason> {
    let mut losses = Vec::new();
    for matchup in matchups {
        let rows = matchup.rows.iter().filter_map(|row| of_row(matchup, row, allows_missing));
        let is_same_device = setup::hardware(matchup.base) == setup::hardware(matchup.other)
            && matchup.base.host.label == matchup.other.host.label;
        let earlier = matchup.base.uncorrectable_errors().filter(|_| is_same_device).map(|[_, after]| after);
        let errors = matchup.other.new_errors(earlier).map(|errors| format!("its memory {errors}"));
        let of_machine = errors.into_iter().chain(lost_runs(matchup));
        losses.extend(of_machine.map(|text| Reason::of_machine(&matchup.other.name, text)).chain(rows));
    }
    for machine in analysis.matchups.added.iter().map(|&index| &analysis.machines[index]) {
        let name = &machine.name;
        losses.extend(
            machine.new_errors(None).map(|errors| Reason::of_machine(name, format!("its memory {errors}"))),
        );
        let broken = machine.cells.iter().filter(|(_, cell)| is_broken(cell, None));
        losses.extend(broken.map(|(key, cell)| {
            Reason::of_row(name, key.title(), format!("is {}", cell.status_and_reason()))
        }));
    }
    let missing = analysis.matchups.missing.iter().filter(|_| !allows_missing);
    losses.extend(missing.map(|&index| {
        Reason::of_machine(&analysis.machines[index].name, "it is now missing").cured_by(ALLOW_MISSING)
    }));
    losses
}
