//! What a reader must know before believing any figure.

use crate::judge::analysis::{Analysis, Matchup};
use crate::judge::health;
use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::setup::{self, Difference, KERNEL};
use common::base::text::{count, grouped, listed};
use common::results::flag::Flag;
use common::results::outcome::Status;

/// More kernel files than this are told of together.
const MOST_KERNELS: usize = 2;
const MOST_NAMED: usize = 3;

fn news(base: &Machine, other: &Machine) -> Vec<String> {
    let mut all = setup::differences(base, other);
    all.retain(|difference| difference.is_news);
    let kernels: Vec<_> = all.iter().filter_map(|difference| difference.what.strip_prefix(KERNEL)).collect();
    let together = (kernels.len() > MOST_KERNELS)
        .then(|| format!("kernel files differ: {}", listed(&kernels, kernels.len())));
    let apart = all.iter().filter(|difference| together.is_none() || !difference.what.starts_with(KERNEL));
    apart.map(Difference::sentence).chain(together.clone()).collect()
}

/// Each sentence once, after the names of all the machines that it is true of.
fn by_sentence<'a>(all: impl Iterator<Item = (&'a str, String)>) -> Vec<String> {
    let sentences = grouped(all.map(|(name, sentence)| (sentence, name))).into_iter();
    sentences.map(|(sentence, names)| format!("{}: {sentence}", listed(names, MOST_NAMED))).collect()
}

fn of_matchups(matchups: &[Matchup]) -> Vec<String> {
    let mut sentences = by_sentence(matchups.iter().flat_map(|Matchup { base, other, .. }| {
        news(base, other).into_iter().map(|sentence| (other.name.as_str(), sentence))
    }));
    let rows = matchups.iter().flat_map(|matchup| &matchup.rows);
    let whole =
        rows.filter(|row| row.pairs.is_some() && row.other.is_some_and(|cell| !cell.took_turns())).count();
    if whole > 0 {
        sentences.push(format!(
            "In {} the sides alternated as whole processes, which is less exact than turns.",
            count(whole, "row")
        ));
    }
    if matchups.iter().any(Matchup::has_lone_rounds) {
        sentences.push(
            "Some rows have only one round, and so are less sure; sweep with --rounds 3, or use clmark ab."
                .into(),
        );
    }
    sentences
}

/// The weightiest first.
pub fn cautions(analysis: &Analysis, matchups: &[Matchup]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (indices, side) in [(&analysis.matchups.missing, "new results"), (&analysis.matchups.added, "base")] {
        for machine in indices.iter().map(|&index| &analysis.machines[index]) {
            let rows = count(machine.cells.len(), "row");
            sentences
                .push(format!("{} has no partner: its {rows} are missing from the {side}", machine.name));
        }
    }
    // A bad device of a fleet is told of once, among the faults.
    let fleets: Vec<_> = analysis.notable_fleets().collect();
    let is_bad = |index| fleets.iter().any(|fleet| fleet.bad.iter().any(|bad| bad.device == index));
    let is_in_crowd =
        |index| analysis.is_crowd() && fleets.iter().any(|fleet| fleet.devices.contains(&index));
    let (mut faults, mut asides) = (Vec::new(), Vec::new());
    for (index, machine) in analysis.machines.iter().enumerate().filter(|&(index, _)| !is_bad(index)) {
        let named = |text| (machine.name.as_str(), text);
        faults.extend(health::faults(machine).into_iter().map(named));
        if !is_in_crowd(index) {
            let share = |what: &str, test: fn(&Cell) -> bool| {
                let number = machine.cells.values().filter(|cell| test(cell)).count();
                (number > 0)
                    .then(|| named(format!("{number} of {} {what}", count(machine.cells.len(), "row"))))
            };
            faults.extend(machine.deaths.iter().map(|death| named(death.to_string())));
            faults.extend(
                share("failed", |cell| cell.status() >= Status::Error).filter(|_| !matchups.is_empty()),
            );
            asides.extend(share("shared the CPUs with other work in some round", |cell| {
                cell.flags.contains(Flag::Contended.name())
            }));
            asides.extend(share("changed their rate while they ran", |cell| cell.drift_note().is_some()));
        }
    }
    sentences.extend(by_sentence(faults.into_iter()));
    sentences.extend(of_matchups(matchups).into_iter().chain(by_sentence(asides.into_iter())));
    sentences
}
