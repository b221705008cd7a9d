//! What a reader must know before believing any figure.

use crate::judge::analysis::{Analysis, Matchup};
use crate::judge::health;
use crate::model::machine::Machine;
use crate::model::setup::{self, Difference, KERNEL};
use common::base::text::{count, listed};
use common::results::flag::Flag;
use common::results::outcome::Status;

/// More kernel files than this are told of together.
const MOST_KERNELS: usize = 2;
const MOST_FINDINGS: usize = 12;
const MOST_NAMED: usize = 6;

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
    let mut sentences = Vec::<(String, Vec<&str>)>::new();
    for (name, sentence) in all {
        match sentences.iter_mut().find(|known| known.0 == sentence) {
            Some(known) => known.1.push(name),
            None => sentences.push((sentence, vec![name])),
        }
    }
    sentences
        .into_iter()
        .map(|(sentence, names)| format!("{}: {sentence}", listed(names, MOST_NAMED)))
        .collect()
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
            "Some rows have only one round, so they are less sure and their intervals are widened; sweep with \
             --rounds 3, or use clmark ab."
                .into(),
        );
    }
    sentences
}

pub fn cautions(analysis: &Analysis, matchups: &[Matchup]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (indices, side) in [(&analysis.matchups.missing, "new results"), (&analysis.matchups.added, "base")] {
        for machine in indices.iter().map(|&index| &analysis.machines[index]) {
            let rows = count(machine.cells.len(), "row");
            sentences
                .push(format!("{} has no partner: its {rows} are missing from the {side}", machine.name));
        }
    }
    // A node of a fleet is told of once, among the bad ones.
    let fleets: Vec<_> = analysis.notable_fleets().collect();
    let is_told = |index| {
        fleets.iter().any(|fleet| {
            fleet.nodes.contains(&index)
                && (analysis.is_crowd() || fleet.bad.iter().any(|bad| bad.node == index))
        })
    };
    let findings = analysis.machines.iter().flat_map(|machine| {
        health::findings(machine).into_iter().map(|finding| (machine.name.as_str(), finding))
    });
    let mut findings = by_sentence(findings);
    let untold = findings.split_off(findings.len().min(MOST_FINDINGS)).len();
    sentences.extend(findings);
    sentences.extend(
        (untold > 0).then(|| format!("The sensors show {untold} more such things, which --json has.")),
    );
    for (_, machine) in analysis.machines.iter().enumerate().filter(|&(index, _)| !is_told(index)) {
        let (name, cells) = (&machine.name, machine.cells.values());
        sentences.extend(machine.deaths.iter().map(|death| format!("{name}: {death}")));
        let wrong = cells.clone().filter(|cell| cell.status() >= Status::Error).count();
        let drifting = cells.clone().filter(|cell| cell.drift_note().is_some()).count();
        let contended = cells.filter(|cell| cell.flags.contains(Flag::Contended.name())).count();
        for (number, what) in [
            (wrong, "failed"),
            (contended, "shared the CPUs with other work in some round"),
            (drifting, "changed their rate while they ran"),
        ] {
            sentences.extend(
                (number > 0)
                    .then(|| format!("{name}: {number} of {} {what}", count(machine.cells.len(), "row"))),
            );
        }
    }
    sentences.extend(of_matchups(matchups));
    sentences
}
