//! The sentences that a report starts with.

use crate::judge::analysis::{Analysis, Matchup, Mean, Row};
use crate::judge::scorecard;
use crate::judge::units;
use crate::model::machine::Machine;
use crate::model::setup::hardware;
use crate::report::words::factor;
use crate::statistics::estimate::{Change, Ratio};
use common::base::text::count;
use common::results::matrix_units::Presence;
use common::results::record::Status;

/// Past this many, only the slowest and the fastest get a sentence.
pub const MOST_TOLD: usize = 4;

/// `scope` says which rows the ratio is over.
fn sentence(matchup: &Matchup, ratio: Ratio, least_effect: f64, scope: &str) -> String {
    let (name, base) = (&matchup.other.name, &matchup.base.name);
    let (word, shown) = if ratio.ratio < 1.0 { ("faster", ratio.inverse()) } else { ("slower", ratio) };
    let interval = |ratio: Ratio| format!("{} to {}", factor(ratio.low), factor(ratio.high));
    match ratio.verdict(least_effect) {
        Change::Same => format!("{name} is as fast as {base} {scope} ({} the time)", interval(ratio)),
        _ if shown.low > 1.0 => {
            format!("{name} is {} {word} than {base} {scope} ({})", factor(shown.ratio), interval(shown))
        }
        _ => format!("{name} cannot be told from {base} {scope} ({} the time)", interval(ratio)),
    }
}

fn listed(counts: impl IntoIterator<Item = (usize, String)>) -> String {
    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    present.map(|(number, what)| format!("{number} {what}")).collect::<Vec<_>>().join(", ")
}

fn counts(matchup: &Matchup) -> String {
    let rows = |test: &dyn Fn(&Row) -> bool| matchup.rows.iter().filter(|row| test(row)).count();
    let verdicts = Change::ALL.map(|verdict| {
        format!("{} {}", rows(&|row| row.judged.is_some_and(|judged| judged.1 == verdict)), verdict.name())
    });
    let (broken, missing, added) =
        (rows(&|row| row.stopped_passing()), rows(&|row| row.is_missing()), rows(&|row| row.base.is_none()));
    let rest = rows(&|row| row.judged.is_none()) - broken - missing - added;
    let unjudged =
        [(broken, "no longer passing"), (missing, "missing"), (added, "new"), (rest, "not judged")];
    let unjudged = listed(unjudged.map(|(number, what)| (number, what.to_owned())));
    let separator = if unjudged.is_empty() { "" } else { "; " };
    format!("Of {}: {}{separator}{unjudged}.", count(matchup.rows.len(), "row"), verdicts.join(", "))
}

/// Cases that every machine runs are small for the largest, so different devices are compared full.
fn at_best_rates(matchup: &Matchup, least_effect: f64) -> Option<(String, Ratio)> {
    let Matchup { base, other, .. } = matchup;
    let differ = hardware(base) != hardware(other) || base.device.compute_units != other.device.compute_units;
    let [theirs, ours] = differ.then(|| scorecard::best_rates([base, other]))?;
    let (ratio, figures) = scorecard::ratio(&theirs, &ours, |_| true)?;
    let has_unused = [base, other].iter().any(|machine| units::unused(machine) != Presence::Absent);
    let scope = if has_unused {
        "at the best rates of each without matrix units"
    } else {
        "at the best rates of each"
    };
    let told = sentence(matchup, ratio, least_effect, scope);
    Some((format!("{told}, over {}", count(figures.len(), "figure")), ratio))
}

fn overall(matchup: &Matchup, least_effect: f64) -> Option<(String, Ratio)> {
    let Mean { ratio, verdicts, .. } = matchup.overall()?;
    let told = sentence(matchup, ratio, least_effect, "overall");
    Some((format!("{told}, on the {} that both ran", count(verdicts.len(), "case")), ratio))
}

fn unfinished(machine: &Machine) -> usize {
    machine.deaths.len().max(machine.runs.iter().filter(|run| !run.complete).count())
}

/// What a reader who stops at the first sentence must not miss.
fn reservations(matchup: &Matchup, ratio: Option<Ratio>, least_effect: f64) -> String {
    let rows = |test: &dyn Fn(&Row) -> bool| matchup.rows.iter().filter(|row| test(row)).count();
    let is_hidden = ratio.is_some_and(|ratio| ratio.verdict(least_effect) != Change::Slower)
        && hardware(matchup.base) == hardware(matchup.other);
    let slower = rows(&|row| is_hidden && row.judged.is_some_and(|judged| judged.1 == Change::Slower));
    let failed = rows(&|row| row.other.is_some_and(|cell| cell.status >= Status::Error));
    let all = [
        (failed, "row", "failed"),
        (unfinished(matchup.other), "run", "did not finish"),
        (slower, "row", "got slower"),
    ];
    let told: Vec<_> = all
        .iter()
        .filter(|kind| kind.0 > 0)
        .map(|&(number, noun, what)| format!("{} {what}", count(number, noun)))
        .collect();
    if told.is_empty() { String::new() } else { format!(", but {}", told.join(" and ")) }
}

/// A verdict rests on the processes that ran, and a slowdown may strike only some.
fn limits_of_same(matchup: &Matchup) -> Option<String> {
    let same = matchup.rows.iter().filter(|row| row.judged.is_some_and(|judged| judged.1 == Change::Same));
    let share = same.filter_map(Row::could_miss).reduce(f64::max)?;
    Some(format!(
        "\"Same\" does not rule out a slowdown that strikes under {:.0}% of processes.",
        100.0 * share
    ))
}

fn summary(machine: &Machine) -> String {
    let with = |status| machine.cells.values().filter(|cell| cell.status == status).count();
    let others = [Status::Fail, Status::Error, Status::Unverified, Status::Unsupported];
    let others = listed(others.map(|status| (with(status), status.name().to_owned())));
    let others = if others.is_empty() { others } else { format!(" ({others})") };
    let (name, passed) = (&machine.name, with(Status::Pass));
    match unfinished(machine) {
        0 => format!("{name}: {passed} of {} passed{others}.", count(machine.cells.len(), "case")),
        runs => format!(
            "{name}: {} did not finish, and {} passed{others}.",
            count(runs, "run"),
            count(passed, "case")
        ),
    }
}

/// The sentence to go by, the lines under it, and its ratio.
fn answer(matchup: &Matchup, least_effect: f64) -> (String, Vec<String>, Option<Ratio>) {
    let mut sentences =
        at_best_rates(matchup, least_effect).into_iter().chain(overall(matchup, least_effect));
    let (lead, ratio) = sentences.next().unzip();
    let lead = lead.unwrap_or_else(|| {
        format!("No row on the device of {} could be set against {}", matchup.other.name, matchup.base.name)
    });
    let lines = sentences.map(|(text, _)| text + ".").chain([counts(matchup)]).chain(limits_of_same(matchup));
    (format!("{lead}{}.", reservations(matchup, ratio, least_effect)), lines.collect(), ratio)
}

/// What must be said before any verdict between different devices, or on one alone.
pub fn unused_units(analysis: &Analysis) -> Vec<String> {
    let machines = analysis.representatives();
    let are_different = machines.iter().any(|machine| hardware(machine) != hardware(machines[0]));
    let was_refused = |machine: &Machine| machine.cells.values().any(units::is_on_matrix_units);
    let told =
        machines.iter().filter(|machine| are_different || (machines.len() == 1 && was_refused(machine)));
    let sentence = |machine: &&Machine| {
        let has = match units::unused(machine) {
            Presence::Present => "has",
            Presence::Unknown => "may have",
            Presence::Absent => return None,
        };
        let consequence = if are_different { " Products are compared on vector units alone." } else { "" };
        Some(format!(
            "{} ({}) {has} matrix units that clmark did not use, so its matrix products can be several times faster than shown.{consequence}",
            machine.name,
            hardware(machine)
        ))
    };
    told.filter_map(sentence).collect()
}

pub struct Answer {
    /// The sentence to go by.
    pub lead: String,
    /// The lines that go under it.
    pub lines: Vec<String>,
}

pub fn answers(analysis: &Analysis, matchups: &[Matchup]) -> Vec<Answer> {
    if matchups.is_empty() {
        return vec![Answer { lead: summary(&analysis.machines[analysis.base]), lines: Vec::new() }];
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
