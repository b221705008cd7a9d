//! `--fail-slower`: it passes only where it looked, and could have seen a slowdown.

use crate::judge::analysis::{Analysis, Matchup, Mean, Row};
use crate::judge::losses;
use crate::model::machine::Machine;
use crate::statistics::estimate::Ratio;
use crate::statistics::limit::{Finding, Limit};
use anyhow::{Result, bail};
use common::base::error::BadInput;
use common::base::text::{count, printable};
use common::output::console;
use common::program::exit;
use common::results::record::Status;
use common::results::stats;
use std::collections::BTreeSet;

const ALLOW_MISSING: &str = "if what is missing was left out on purpose, add --allow-missing";
const MOST_LISTED_DOUBTS: usize = 10;
/// So many rows of one round show how far processes scatter, and a slowdown must be so many deviations past it.
const ROWS_FOR_SCATTER: usize = 10;
const DEVIATIONS_PAST_SCATTER: f64 = 6.0;

#[derive(Default)]
struct Findings {
    regressions: Vec<String>,
    /// These leave any gate undecided, and the next only a strict one.
    suspects: Vec<String>,
    unsure: Vec<String>,
    /// The upper end of each judged row's interval.
    highs: Vec<f64>,
}

fn interval(Ratio { low, high, .. }: Ratio) -> String {
    format!("{low:.2} to {high:.2}")
}

/// How far a ratio of one round must go before the other rows' scatter cannot explain it. Slowdowns lie above
/// the median, so the scatter is taken from below it.
fn reach_of_scatter(rows: &[&Row]) -> f64 {
    let lone = rows.iter().filter(|row| row.has_lone_round());
    let logs: Vec<f64> = lone.filter_map(|row| Some(row.judged?.0.ratio.ln())).collect();
    let deviation = stats::median(&logs) - stats::quantile(&logs, 0.16);
    if logs.len() < ROWS_FOR_SCATTER { 1.0 } else { (DEVIATIONS_PAST_SCATTER * deviation).exp() }
}

/// Why the row's ratio, if it has one, says nothing about the change.
fn blindness(row: &Row) -> Option<&'static str> {
    let (base, other) = row.base.zip(row.other)?;
    match row.judged {
        None if row.work_differs() => {
            Some("does other work than the base's; run the same case on both sides")
        }
        None => Some("is too noisy for a ratio; stop other work and run it again"),
        Some(_) if row.pairs.is_some() => None,
        Some(_) if base.lacks_samples() || other.lacks_samples() => {
            Some("has too few samples to show its noise; take three or more, or use clmark ab")
        }
        Some(_) if base.is_contended() && !other.is_contended() => {
            Some("was contended in the base, which could hide a slowdown; measure the base again")
        }
        Some(_) => None,
    }
}

fn cure(row: &Row, ratio: Ratio, limit: Limit) -> String {
    // The interval narrows with the root of the count, and faster while the count is small.
    let narrowing = (ratio.high / ratio.ratio).ln() / (ratio.ratio / limit.allowed).ln().abs();
    let rounds = row.other.map_or(1, |cell| cell.rounds.len()) as f64;
    let needed = (rounds * narrowing * narrowing).ceil().max(rounds + 2.0);
    match (row.pairs.is_some(), needed <= 50.0) {
        (false, true) => format!("up to {needed} rounds a side, or clmark ab, would decide it"),
        (false, false) => "clmark ab, or a wider limit, would decide it".into(),
        (true, true) => format!("up to {needed} pairs would decide it, so raise --time-limit"),
        (true, false) => "it is too near the limit, and only a wider one would decide it".into(),
    }
}

impl Findings {
    /// Returns the rows whose ratios can be taken at their word.
    fn of_rows<'a>(&mut self, matchup: &'a Matchup, limit: Limit) -> Vec<&'a Row<'a>> {
        let rows: Vec<_> = matchup.rows.iter().filter(|row| row.passed_on_both_sides()).collect();
        let is_unchecked_edit = |row: &&Row| {
            row.base.zip(row.other).is_some_and(|(base, other)| {
                other.status == Status::Unverified && base.sources != other.sources
            })
        };
        let unchecked = |row: &Row| {
            format!("{}: the kernel of {} differs, and is unverified", matchup.other.name, row.key.title())
        };
        self.suspects.extend(matchup.rows.iter().filter(is_unchecked_edit).map(unchecked));
        let contended = rows.iter().filter(|row| row.other.is_some_and(|cell| cell.is_contended())).count();
        let (scatter, mut trusted) = (reach_of_scatter(&rows), Vec::new());
        for &row in &rows {
            let named = |text: &str| format!("{}: {} {text}", matchup.other.name, row.key.title());
            let Some((ratio, _)) = row.judged.filter(|_| blindness(row).is_none()) else {
                self.suspects.extend(blindness(row).map(named));
                continue;
            };
            // Short cases escape the flag, so it counts for all where most have it. Turns share the contention.
            let is_contended = row.pairs.is_none()
                && (2 * contended > rows.len() || row.other.is_some_and(|cell| cell.is_contended()));
            let paired = row.pairs.as_ref().and_then(|pairs| pairs.finding(limit, rows.len()));
            let takes = format!("takes {:.2} times as long ({})", ratio.ratio, interval(ratio));
            let (list, text) = match paired.unwrap_or_else(|| limit.finding(ratio)) {
                Finding::Suspect if row.has_same_rounds() => (&mut self.unsure, takes),
                Finding::Slower if is_contended => (
                    &mut self.suspects,
                    format!("{takes}, but was contended; stop other work and run it again"),
                ),
                Finding::Slower if row.has_lone_round() && ratio.ratio < limit.allowed * scatter => (
                    &mut self.suspects,
                    format!(
                        "{takes}, but other rows scatter too; 3 rounds a side, or clmark ab, would decide it"
                    ),
                ),
                Finding::Slower => (&mut self.regressions, takes),
                Finding::Suspect => (&mut self.suspects, format!("{takes}; {}", cure(row, ratio, limit))),
                Finding::Unsure => (&mut self.unsure, format!("{takes}; {}", cure(row, ratio, limit))),
                Finding::Cleared => (&mut Vec::new(), takes),
            };
            list.push(named(&text));
            self.highs.push(ratio.high);
            trusted.extend((!is_contended && row.runs_on_device()).then_some(row));
        }
        trusted
    }

    /// A slowdown of many rows can show in their mean when it shows in none of them.
    fn of_means(&mut self, matchup: &Matchup, trusted: &[&Row], limit: Limit) {
        let benchmarks: BTreeSet<_> = trusted.iter().map(|row| Some(row.key.benchmark.as_str())).collect();
        for benchmark in benchmarks.iter().copied().chain((benchmarks.len() > 1).then_some(None)) {
            let is_own = |row: &&Row| benchmark.is_none_or(|name| row.key.benchmark == name);
            let rows: Vec<_> = trusted.iter().copied().filter(is_own).collect();
            let Some(Mean { ratio, .. }) = Mean::of(benchmark, &rows).filter(|_| rows.len() > 2) else {
                continue;
            };
            let takes = format!(
                "{}: the {} rows of {} take {:.2} times as long on average ({})",
                matchup.other.name,
                rows.len(),
                benchmark.unwrap_or("all benchmarks"),
                ratio.ratio,
                interval(ratio)
            );
            if ratio.low > limit.allowed {
                self.regressions.push(takes);
            } else if ratio.ratio > limit.allowed {
                self.suspects.push(format!("{takes}; more rounds, or clmark ab, would decide it"));
            }
        }
    }

    /// What a gate that passes has ruled out, and what it has not.
    fn assurance(&self, analysis: &Analysis, matchups: &[Matchup], limit: Limit) -> String {
        let rows = || matchups.iter().flat_map(|matchup| &matchup.rows);
        let mut text = format!(
            "a slowdown past {}% is ruled out in {} of {}",
            limit.percent(),
            self.highs.len() - self.unsure.len(),
            count(self.highs.len(), "row")
        );
        if !self.unsure.is_empty() {
            let worst = (100.0 * (stats::quantile(&self.highs, 1.0) - 1.0)).ceil();
            text += &format!(", and one past {worst}% in the rest (--strict allows no such rest)");
            if let Some(high) =
                matchups.iter().filter_map(|matchup| Some(matchup.overall()?.ratio.high)).reduce(f64::max)
            {
                text += &format!(". On average they take at most {high:.2} times as long");
            }
        }
        let without_partner =
            analysis.matchups.missing.iter().map(|&index| analysis.machines[index].cells.len());
        let unseen = rows().filter(|row| row.is_missing()).count() + without_partner.sum::<usize>();
        if unseen > 0 {
            text += &format!(". The new side lacks {} of the base's", count(unseen, "row"));
        }
        let share = 100.0 * rows().filter_map(Row::could_miss).fold(0.0, f64::max);
        text + &format!(". One that strikes under {share:.0}% of processes could have gone unseen")
    }
}

/// Prints a line of a gate's verdict.
pub fn print(kind: &str, text: &str) {
    console::to_stderr(format_args!("{kind}: {}", printable(text)));
}

/// `--fail-outliers`.
pub fn enforce_on_fleets(analysis: &Analysis, allows_missing: bool) -> u8 {
    let nodes: usize = analysis.fleets.iter().map(|fleet| fleet.nodes.len()).sum();
    let bad = analysis.fleets.iter().flat_map(|fleet| &fleet.bad);
    let bad: Vec<_> =
        bad.filter(|bad| !(allows_missing && bad.only_lacks_cases(&analysis.machines[bad.node]))).collect();
    let short: Vec<_> = analysis
        .fleets
        .iter()
        .filter(|_| !allows_missing)
        .flat_map(|fleet| fleet.shortages(&analysis.machines))
        .collect();
    let fault = |machine: &Machine| {
        let is_wrong = machine.cells.values().any(|cell| cell.status == Status::Fail);
        Some(format!(
            "{} {}",
            machine.name,
            is_wrong.then(|| "has wrong results".into()).or(machine.new_errors(None))?
        ))
    };
    if !bad.is_empty() || !short.is_empty() {
        short.iter().for_each(|shortage| print("failed", shortage));
        if !bad.is_empty() {
            print(
                "failed",
                &format!("{} of {nodes} nodes {} bad", bad.len(), if bad.len() == 1 { "is" } else { "are" }),
            );
        }
        if bad.iter().all(|bad| bad.only_lacks_cases(&analysis.machines[bad.node])) {
            print("note", ALLOW_MISSING);
        }
    } else if let Some(fault) = analysis.machines.iter().find_map(fault) {
        print("failed", &fault);
    } else if nodes < analysis.machines.len() {
        let unjudged = count(analysis.machines.len() - nodes, "machine");
        print("undecided", &format!("{unjudged} could not be judged, for want of others of the same model"));
        return exit::UNDECIDED;
    } else {
        print("passed", &format!("all {nodes} nodes are sound"));
        return exit::PASSED;
    }
    exit::WRONG_RESULT
}

/// Prints the findings, and gives the exit status.
pub fn enforce(analysis: &Analysis, limit: Limit, strict: bool, allows_missing: bool) -> Result<u8> {
    let matchups = analysis.matchups();
    let mut findings =
        Findings { regressions: losses::all(analysis, &matchups, allows_missing), ..Findings::default() };
    for matchup in &matchups {
        let trusted = findings.of_rows(matchup, limit);
        findings.of_means(matchup, &trusted, limit);
    }
    if !findings.regressions.is_empty() {
        findings.regressions.iter().for_each(|text| print("regression", text));
        if findings.regressions.iter().any(|text| text.ends_with(losses::MISSING)) {
            print("note", ALLOW_MISSING);
        }
        return Ok(exit::WRONG_RESULT);
    }
    let doubts: Vec<_> = findings.suspects.iter().chain(findings.unsure.iter().filter(|_| strict)).collect();
    if !doubts.is_empty() {
        doubts.iter().take(MOST_LISTED_DOUBTS).for_each(|text| print("undecided", text));
        let (percent, places) = (limit.percent(), count(doubts.len(), "place"));
        print("undecided", &format!("a slowdown past {percent}% is neither shown nor ruled out in {places}"));
        return Ok(exit::UNDECIDED);
    }
    let unjudged = |matchup: &&Matchup| !matchup.rows.iter().any(Row::passed_on_both_sides);
    let blank = matchups.iter().filter(|matchup| !matchup.base.cells.is_empty()).find(unjudged);
    if blank.is_some() || findings.highs.is_empty() {
        bail!(BadInput(printable(&format!(
            "no row of {} could be judged, since none passed on both sides; see the rows' notes and run again",
            blank.map_or("these results", |matchup| &matchup.other.name)
        ))));
    }
    print("passed", &findings.assurance(analysis, &matchups, limit));
    Ok(exit::PASSED)
}
