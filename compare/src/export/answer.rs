//! The sentences that a report starts with.

use crate::analysis::{Analysis, Matchup, Row};
use crate::estimate::{Change, Ratio};
use crate::machine::Machine;
use crate::scorecard;
use crate::setup::{count, hardware};
use common::record::Status;

/// Past this many, only the slowest and the fastest get a sentence.
pub const MOST_TOLD: usize = 4;

fn factor(value: f64) -> String {
    match value {
        1e6.. => format!("{value:.0e}\u{d7}"),
        9.95.. => format!("{value:.0}\u{d7}"),
        1.995.. => format!("{value:.1}\u{d7}"),
        _ => format!("{value:.2}\u{d7}"),
    }
}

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

/// Cases that every machine runs are small for the largest, so different devices are also compared full.
fn at_best_rates(matchup: &Matchup, least_effect: f64) -> Option<String> {
    let Matchup { base, other, .. } = matchup;
    let differ = hardware(base) != hardware(other) || base.device.compute_units != other.device.compute_units;
    let (ratio, figures) = scorecard::ratio(base, other).filter(|_| differ)?;
    Some(format!(
        "{}, over {}.",
        sentence(matchup, ratio, least_effect, "at the best rates of each"),
        count(figures, "figure")
    ))
}

fn summary(machine: &Machine) -> String {
    let with = |status| machine.cells.values().filter(|cell| cell.status == status).count();
    let others = [Status::Fail, Status::Error, Status::Unverified, Status::Unsupported];
    let others = listed(others.map(|status| (with(status), status.name().to_owned())));
    let others = if others.is_empty() { others } else { format!(" ({others})") };
    format!(
        "{}: {} of {} passed{others}.",
        machine.name,
        with(Status::Pass),
        count(machine.cells.len(), "case")
    )
}

/// Each answer, with the lines that go under it.
pub fn answers(analysis: &Analysis, matchups: &[Matchup]) -> Vec<(String, Vec<String>)> {
    if matchups.is_empty() {
        return vec![(summary(&analysis.machines[0]), Vec::new())];
    }
    let mut told: Vec<_> = matchups.iter().map(|matchup| (matchup, matchup.overall())).collect();
    if told.len() > MOST_TOLD {
        told.sort_by(|a, b| {
            let [a, b] = [a, b].map(|told| told.1.as_ref().map_or(f64::INFINITY, |mean| mean.ratio.ratio));
            b.total_cmp(&a)
        });
        told.drain(1..told.len() - 1);
    }
    let ranks =
        ["slowest", "fastest"].map(|rank| format!("It is the {rank} of the {} compared.", matchups.len()));
    let answer = |(index, (matchup, overall)): (usize, (&Matchup, Option<crate::analysis::Mean>))| {
        let lead = match overall {
            Some(mean) => format!(
                "{}, on the {} that both ran.",
                sentence(matchup, mean.ratio, analysis.least_effect, "overall"),
                count(mean.verdicts.len(), "case")
            ),
            None => format!(
                "No row on the device of {} could be set against {}.",
                matchup.other.name, matchup.base.name
            ),
        };
        let rank = ranks.get(index).filter(|_| matchups.len() > MOST_TOLD).cloned();
        (
            lead,
            rank.into_iter()
                .chain([counts(matchup)])
                .chain(at_best_rates(matchup, analysis.least_effect))
                .collect(),
        )
    };
    told.into_iter().enumerate().map(answer).collect()
}
