//! `--fail-slower`: it passes only where it looked, and could have seen a slowdown.

use crate::judge::analysis::{Analysis, Matchup, Mean, Row};
use crate::judge::decision::{Decision, Reason, Verdict};
use crate::judge::losses;
use crate::model::ratio_text::{change, margin};
use crate::statistics::estimate::Ratio;
use crate::statistics::limit::{Assessment, Limit};
use anyhow::{Result, bail};
use common::base::error::BadInput;
use common::base::text::{count, printable};
use common::results::outcome::Status;
use common::results::stats;
use std::collections::BTreeSet;

/// So many rows of one round show how far processes scatter, and a slowdown must be so many deviations past it.
const ROWS_FOR_SCATTER: usize = 10;
const DEVIATIONS_PAST_SCATTER: f64 = 6.0;
const STOP_OTHER_WORK: &str = "stop other work and run it again";

#[derive(Default)]
struct Tally {
    regressions: Vec<Reason>,
    /// These leave any gate undecided, and the next only a strict one.
    suspects: Vec<Reason>,
    unsure: Vec<Reason>,
    /// The upper end of each judged row's interval.
    highs: Vec<f64>,
}

fn told(ratio: Ratio) -> String {
    format!("{} ({})", change(ratio.ratio), margin(ratio))
}

/// How far a ratio of one round must go before the other rows' scatter cannot explain it. Slowdowns lie above
/// the median, so the scatter is taken from below it.
fn reach_of_scatter(rows: &[&Row]) -> f64 {
    let lone = rows.iter().filter(|row| row.has_lone_round());
    let logs: Vec<f64> = lone.filter_map(|row| Some(row.judged?.0.ratio.ln())).collect();
    let deviation = stats::median(&logs) - stats::quantile(&logs, 0.16);
    if logs.len() < ROWS_FOR_SCATTER { 1.0 } else { (DEVIATIONS_PAST_SCATTER * deviation).exp() }
}

/// Why the row's ratio, if it has one, says nothing about the change, and the cure.
fn blindness(row: &Row) -> Option<[&'static str; 2]> {
    let (base, other) = row.base.zip(row.other)?;
    match row.judged {
        None if row.work_differs() => {
            Some(["does other work than the base's", "run the same case on both sides"])
        }
        None => Some(["is too noisy for a ratio", STOP_OTHER_WORK]),
        Some(_) if row.pairs.is_some() => None,
        Some(_) if base.lacks_samples() || other.lacks_samples() => {
            Some(["has too few samples to show its noise", "take three samples or more, or use clmark ab"])
        }
        Some(_) if base.is_contended() && !other.is_contended() => {
            Some(["was contended in the base, which could hide a slowdown", "measure the base again"])
        }
        Some(_) => None,
    }
}

fn cure(row: &Row, ratio: Ratio, limit: Limit) -> String {
    // The interval narrows with the root of the count, and faster while the count is small.
    let narrowing = (ratio.high / ratio.ratio).ln() / (ratio.ratio / limit.allowed).ln().abs();
    let rounds = row.other.map_or(1, |cell| cell.rounds.len()) as f64;
    let needed = (rounds * narrowing * narrowing).max(rounds + 2.0);
    // Round numbers let many rows share a cure.
    let needed = [3.0, 5.0, 10.0, 20.0, 50.0].into_iter().find(|&round| round >= needed).unwrap_or(needed);
    match (row.pairs.is_some(), needed <= 50.0) {
        (false, true) => format!("to be sure, run up to {needed} rounds a side, or use clmark ab"),
        (false, false) => "more rounds will not decide, so use clmark ab or raise --fail-slower".into(),
        (true, true) => format!("to be sure, raise --time-limit to allow up to {needed} pairs"),
        (true, false) => "more runs will not decide a slowdown that is about the same as the limit. Raise --fail-slower, or treat it as slower".into(),
    }
}

impl Tally {
    /// Returns the rows whose ratios can be taken at their word.
    fn of_rows<'a>(&mut self, matchup: &'a Matchup, limit: Limit) -> Vec<&'a Row<'a>> {
        let rows: Vec<_> = matchup.rows.iter().filter(|row| row.passed_on_both_sides()).collect();
        let is_unchecked_edit = |row: &&Row| {
            row.base.zip(row.other).is_some_and(|(base, other)| {
                other.status() == Status::Unverified && base.sources != other.sources
            })
        };
        let of_row = |row: &Row, text: &str| Reason::of_row(&matchup.other.name, row.key.title(), text);
        let unchecked = |row: &Row| of_row(row, "has another kernel, and is unverified");
        self.suspects.extend(matchup.rows.iter().filter(is_unchecked_edit).map(unchecked));
        let contended = rows.iter().filter(|row| row.other.is_some_and(|cell| cell.is_contended())).count();
        let (scatter, mut trusted) = (reach_of_scatter(&rows), Vec::new());
        for &row in &rows {
            let Some((ratio, _)) = row.judged.filter(|_| blindness(row).is_none()) else {
                self.suspects.extend(blindness(row).map(|[text, cure]| of_row(row, text).cured_by(cure)));
                continue;
            };
            // Short rows escape the flag, so it counts for all where most have it. Turns share the contention.
            let is_contended = row.pairs.is_none()
                && (2 * contended > rows.len() || row.other.is_some_and(|cell| cell.is_contended()));
            let paired = row.pairs.as_ref().and_then(|pairs| pairs.assess(limit, rows.len()));
            let too_slow = |verb: &str, ending: &str| {
                of_row(row, &format!("{verb} more than {}% slower{ending}", limit.percent()))
                    .detailed(told(ratio))
            };
            match paired.unwrap_or_else(|| limit.assess(ratio)) {
                Assessment::Suspect if row.has_same_rounds() => self.unsure.push(too_slow("may be", "")),
                Assessment::Slower if is_contended => {
                    self.suspects.push(too_slow("seems", ", but was contended").cured_by(STOP_OTHER_WORK))
                }
                Assessment::Slower if row.has_lone_round() && ratio.ratio < limit.allowed * scatter => {
                    let cure = "to be sure, run 3 rounds a side, or use clmark ab";
                    self.suspects.push(too_slow("seems", ", but other rows scatter too").cured_by(cure));
                }
                Assessment::Slower => self.regressions.push(too_slow("is", "")),
                Assessment::Suspect => {
                    self.suspects.push(too_slow("may be", "").cured_by(cure(row, ratio, limit)))
                }
                Assessment::Unsure => {
                    self.unsure.push(too_slow("may be", "").cured_by(cure(row, ratio, limit)))
                }
                Assessment::Cleared => {}
            }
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
            let text = format!(
                "the {} rows of {} are {} on average",
                rows.len(),
                benchmark.unwrap_or("all benchmarks"),
                told(ratio)
            );
            let reason = Reason::of_machine(&matchup.other.name, text);
            if ratio.low > limit.allowed {
                self.regressions.push(reason);
            } else if ratio.ratio > limit.allowed {
                self.suspects.push(reason.cured_by("to be sure, run more rounds, or use clmark ab"));
            }
        }
    }

    /// What a gate that passes has ruled out, and what it has not.
    fn assurance(&self, analysis: &Analysis, matchups: &[Matchup], limit: Limit) -> Vec<String> {
        let (rows, percent) = (|| matchups.iter().flat_map(|matchup| &matchup.rows), limit.percent());
        let mut lines = vec![match (self.highs.len(), self.unsure.len()) {
            (all, 0) => format!("no row is more than {percent}% slower ({} judged)", count(all, "row")),
            (all, unsure) => {
                let worst = (100.0 * (stats::quantile(&self.highs, 1.0) - 1.0)).ceil();
                format!(
                    "no slowdown past {percent}% was found, but {unsure} of {} may be up to {worst}% slower. To be sure, \
                     measure for longer; --strict does not pass such rows",
                    count(all, "row")
                )
            }
        }];
        let high = matchups.iter().filter_map(|matchup| Some(matchup.overall()?.ratio.high)).reduce(f64::max);
        let high = high.filter(|_| !self.unsure.is_empty() && self.highs.len() > 1);
        lines.extend(high.map(|high| format!("on average the rows are at worst {}", change(high))));
        let without_partner =
            analysis.matchups.missing.iter().map(|&index| analysis.machines[index].cells.len());
        let unseen = rows().filter(|row| row.is_missing()).count() + without_partner.sum::<usize>();
        lines.extend(
            (unseen > 0).then(|| format!("the new side lacks {} of the base's", count(unseen, "row"))),
        );
        let share = 100.0 * rows().filter_map(Row::could_miss).fold(0.0, f64::max);
        lines.push(format!("a slowdown that strikes fewer than {share:.0}% of runs could have gone unseen"));
        lines
    }
}

pub fn decide(analysis: &Analysis, limit: Limit, strict: bool, allows_missing: bool) -> Result<Decision> {
    let matchups = analysis.matchups();
    let mut tally =
        Tally { regressions: losses::all(analysis, &matchups, allows_missing), ..Tally::default() };
    for matchup in &matchups {
        let trusted = tally.of_rows(matchup, limit);
        tally.of_means(matchup, &trusted, limit);
    }
    if !tally.regressions.is_empty() {
        return Ok(Decision::because(Verdict::Regressed, tally.regressions));
    }
    let doubts: Vec<_> =
        tally.suspects.iter().chain(tally.unsure.iter().filter(|_| strict)).cloned().collect();
    if !doubts.is_empty() {
        let lead = format!(
            "not sure whether anything is more than {}% slower, for {}",
            limit.percent(),
            count(doubts.len(), "reason")
        );
        return Ok(Decision { reasons: doubts, ..Decision::undecided(lead) });
    }
    let unjudged = |matchup: &&Matchup| !matchup.rows.iter().any(Row::passed_on_both_sides);
    let blank = matchups.iter().filter(|matchup| !matchup.base.cells.is_empty()).find(unjudged);
    if blank.is_some() || tally.highs.is_empty() {
        bail!(BadInput(printable(&format!(
            "no row of {} could be judged, since none passed on both sides; see the rows' notes and run again",
            blank.map_or("these results", |matchup| &matchup.other.name)
        ))));
    }
    Ok(Decision::passed(tally.assurance(analysis, &matchups, limit)))
}
