//! The sentences that a report starts with.

use crate::judge::analysis::{Analysis, Matchup, Row};
use crate::judge::summary::{Scope, Speed, Summary};
use crate::judge::units;
use crate::model::machine::Machine;
use crate::model::setup::hardware;
use crate::report::words::factor;
use crate::statistics::estimate::{Change, Ratio};
use common::base::text::count;
use common::results::matrix_units::{self, Presence};
use common::results::outcome::Status;

/// Past this many, only the slowest and the fastest get a sentence.
pub const MOST_TOLD: usize = 4;

fn sentence(matchup: &Matchup, (scope, ratio): (Scope, Ratio), least_effect: f64) -> String {
    let (name, base) = (&matchup.other.name, &matchup.base.name);
    let (scope, extent) = match scope {
        Scope::BestRates { figures, without_matrix_units } => {
            let units = if without_matrix_units { " without matrix units" } else { "" };
            (format!("at the best rates of each{units}"), format!("over {}", count(figures, "figure")))
        }
        Scope::SharedRows(rows) => ("overall".into(), format!("on the {} that both ran", count(rows, "row"))),
    };
    let interval = |ratio: Ratio| format!("{} to {}", factor(ratio.low), factor(ratio.high));
    let differs =
        |way, by: Ratio| format!("is {} {way} than {base} {scope} ({})", factor(by.ratio), interval(by));
    let verdict = match Speed::of(ratio, least_effect) {
        Speed::Same => format!("is as fast as {base} {scope} ({} the time)", interval(ratio)),
        Speed::Faster => differs("faster", ratio.inverse()),
        Speed::Slower => differs("slower", ratio),
        Speed::TooClose => format!("cannot be told from {base} {scope} ({} the time)", interval(ratio)),
    };
    format!("{name} {verdict}, {extent}")
}

fn listed(counts: impl IntoIterator<Item = (usize, String)>) -> String {
    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    present.map(|(number, what)| format!("{number} {what}")).collect::<Vec<_>>().join(", ")
}

fn counts(matchup: &Matchup) -> String {
    let rows = |test: &dyn Fn(&Row) -> bool| matchup.rows.iter().filter(|row| test(row)).count();
    let verdicts =
        Change::ALL.map(|verdict| format!("{} {}", matchup.rows_that_are(verdict).count(), verdict.name()));
    let (broken, missing, added) =
        (rows(&|row| row.stopped_passing()), rows(&|row| row.is_missing()), rows(&|row| row.base.is_none()));
    let rest = rows(&|row| row.judged.is_none()) - broken - missing - added;
    let unjudged =
        [(broken, "no longer passing"), (missing, "missing"), (added, "new"), (rest, "not judged")];
    let unjudged = listed(unjudged.map(|(number, what)| (number, what.to_owned())));
    let separator = if unjudged.is_empty() { "" } else { "; " };
    format!("Of {}: {}{separator}{unjudged}.", count(matchup.rows.len(), "row"), verdicts.join(", "))
}

fn reservations(summary: &Summary) -> String {
    let all = [
        (summary.failed_rows, "row", "failed"),
        (summary.unfinished_runs, "run", "did not finish"),
        (summary.hidden_slowdowns, "row", "got slower"),
    ];
    let told: Vec<_> = all
        .iter()
        .filter(|kind| kind.0 > 0)
        .map(|&(number, noun, what)| format!("{} {what}", count(number, noun)))
        .collect();
    if told.is_empty() { String::new() } else { format!(", but {}", told.join(" and ")) }
}

fn statuses(machine: &Machine) -> String {
    let with = |status| machine.cells.values().filter(|cell| cell.status() == status).count();
    let others = [Status::Fail, Status::Error, Status::Unverified, Status::Unsupported];
    let others = listed(others.map(|status| (with(status), status.name().to_owned())));
    let others = if others.is_empty() { others } else { format!(" ({others})") };
    let (name, passed) = (&machine.name, with(Status::Pass));
    match machine.unfinished_runs() {
        0 => format!("{name}: {passed} of {} passed{others}.", count(machine.cells.len(), "row")),
        runs => format!(
            "{name}: {} did not finish, and {} passed{others}.",
            count(runs, "run"),
            count(passed, "row")
        ),
    }
}

/// The sentence to go by, the lines under it, and its ratio.
fn answer(matchup: &Matchup, least_effect: f64) -> (String, Vec<String>, Option<Ratio>) {
    let summary = Summary::of(matchup, least_effect);
    let mut sentences = summary.means.iter().map(|&mean| sentence(matchup, mean, least_effect));
    let lead = sentences.next().unwrap_or_else(|| {
        format!("{} and {} have no timed row in common", matchup.base.name, matchup.other.name)
    });
    let limit_of_same = summary.could_miss.map(|share| {
        format!(
            "\"Same\" does not rule out a slowdown that strikes fewer than {:.0}% of runs.",
            100.0 * share
        )
    });
    let lines = sentences.map(|text| text + ".").chain([counts(matchup)]).chain(limit_of_same);
    (format!("{lead}{}.", reservations(&summary)), lines.collect(), summary.means.first().map(|mean| mean.1))
}

pub fn unused_units(analysis: &Analysis) -> Vec<String> {
    let consequence = if analysis.representatives().len() > 1 {
        " Products are compared on vector units alone."
    } else {
        ""
    };
    let sentence = |(machine, presence): (&Machine, Presence)| {
        format!(
            "{} ({}) {} matrix units that clmark did not use{}, so its matrix products can be several times faster than shown.{consequence}",
            machine.name,
            hardware(machine),
            if presence == Presence::Present { "has" } else { "may have" },
            if matrix_units::are_partly_reached(&machine.device) { " in full" } else { "" }
        )
    };
    units::to_be_named(analysis.representatives()).into_iter().map(sentence).collect()
}

pub struct Answer {
    /// The sentence to go by.
    pub lead: String,
    /// The lines that go under it.
    pub lines: Vec<String>,
}

pub fn answers(analysis: &Analysis, matchups: &[Matchup]) -> Vec<Answer> {
    if matchups.is_empty() {
        return vec![Answer { lead: statuses(&analysis.machines[analysis.base]), lines: Vec::new() }];
    }
    let mut told: Vec<_> = matchups
        .iter()
        .map(|matchup| (answer(matchup, analysis.least_effect), &matchup.other.name))
        .collect();
    if told.len() > MOST_TOLD {
        let time = |ratio: Option<Ratio>| ratio.map_or(f64::INFINITY, |ratio| ratio.ratio);
        told.sort_by(|(a, _), (b, _)| time(b.2).total_cmp(&time(a.2)));
        told.drain(1..told.len() - 1);
        for (((_, lines, _), _), rank) in told.iter_mut().zip(["slowest", "fastest"]) {
            lines.insert(0, format!("It is the {rank} of the {} compared.", matchups.len()));
        }
    }
    let named = |((lead, lines, _), name): ((String, Vec<String>, _), &String)| Answer {
        lead,
        lines: if matchups.len() > 1 { vec![format!("{name}: {}", lines.join(" "))] } else { lines },
    };
    told.into_iter().map(named).collect()
}
