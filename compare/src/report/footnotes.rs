//! The notes under a scorecard.

use crate::judge::overview::{Cost, Overview};
use crate::judge::scorecard::{Doubt, Score};
use crate::judge::summary::Speed;
use crate::model::figure::Section;
use crate::model::machine::Machine;
use crate::model::setup;
use common::base::text::{grouped, listed};
use std::collections::BTreeSet;

const MARKS: [char; 11] = ['*', '\u{2020}', '\u{2021}', '\u{a7}', '\u{b6}', '#', '^', '~', '+', '!', '&'];
/// Follows a difference that may be noise.
pub const UNSURE: &str = "?";

fn of_doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::LaunchBound => "So small a problem mostly times its launch.",
        Doubt::InCache => "The data fitted in a cache, so main memory may be slower.",
        Doubt::Rising => "The rate was still rising at the largest size tried.",
        Doubt::OneSize => "Only one size was tried, and a larger one may be faster.",
        Doubt::OverCeiling => "Above its measured limit, so one of the two may have been disturbed.",
        Doubt::Contended => "Other work shared the CPUs, so the rate may be low.",
        Doubt::Drifting => "The rate changed while it ran.",
        Doubt::Throttled => "The device lowered its clock, for power or for heat.",
        Doubt::NarrowVectors => {
            "The runtime builds for narrower vectors than the CPU has; install a newer one."
        }
        Doubt::Scaled => "Some of the layers were timed, and the time was scaled to all of them.",
        Doubt::TooLarge => {
            "The whole model does not fit in this device's memory, so it cannot run alone at this rate."
        }
    }
}

/// Those that any figure has, in the order of their marks.
pub fn doubts(overview: &Overview) -> Vec<Doubt> {
    let scores = overview.lines.iter().flat_map(|line| line.scores.iter().flatten());
    scores.flat_map(|score| score.doubts.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn marks(doubts: &[Doubt], score: &Score) -> String {
    doubts.iter().zip(MARKS).filter(|(doubt, _)| score.doubts.contains(doubt)).map(|(_, mark)| mark).collect()
}

fn limits(machine: &Machine) -> String {
    let limits = &machine.limits;
    let facts = [
        limits
            .clock_mhz
            .map(|clock| format!("its units at {clock:.0} MHz"))
            .filter(|_| !limits.vector_units.is_empty()),
        limits.memory_gb_per_s.map(|rate| format!("{rate:.0} GB/s of memory")),
        limits.link.map(|link| link.to_string()),
    ];
    format!("The limits are the hardware's own: {}.", listed(facts.into_iter().flatten(), 3))
}

fn energy(overview: &Overview) -> Option<String> {
    let lines = || overview.lines.iter().filter(|line| overview.tells_costs(line));
    let measured = overview
        .machines
        .iter()
        .enumerate()
        .filter(|&(own, _)| lines().any(|line| overview.yield_of(line, own, Cost::Energy).is_some()));
    let scopes = grouped(measured.map(|(_, machine)| (setup::power_scope(machine), &machine.name)));
    let told = scopes.iter().map(|(scope, names)| {
        if scopes.len() > 1 {
            format!("in {}, {scope}", listed(names, names.len()))
        } else {
            scope.to_string()
        }
    });
    (!scopes.is_empty()).then(|| {
        format!("A joule is a watt for a second. The sensor covers {}.", told.collect::<Vec<_>>().join("; "))
    })
}

pub fn all(overview: &Overview, doubts: &[Doubt]) -> Vec<String> {
    let mut notes: Vec<_> =
        doubts.iter().zip(MARKS).map(|(&doubt, mark)| format!("{mark} {}", of_doubt(doubt))).collect();
    let mut ratios = overview
        .lines
        .iter()
        .flat_map(|line| (0..line.scores.len()).filter_map(|machine| overview.versus(line, machine)));
    if ratios.any(|versus| matches!(versus.speed, Speed::TooClose)) {
        notes.push(format!("{UNSURE} This may be noise; more rounds would tell."));
    }
    if let [machine] = overview.machines[..] {
        let has_limit =
            overview.lines.iter().flat_map(|line| &line.scores[0]).any(|score| score.limit.is_some());
        notes.extend(has_limit.then(|| limits(machine)));
    }
    if overview.lines.iter().any(|line| line.figure.section() == Section::LanguageModel) {
        notes.push(
            "Tokens a second are those of clmark's own kernels on this hardware, not of a serving stack."
                .into(),
        );
    }
    notes.extend(energy(overview));
    notes
}
