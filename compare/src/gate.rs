//! What `--fail-slower` and `--strict` object to.

use crate::analysis::{Analysis, Matchup, Row};
use crate::key::Key;
use crate::machine::{Death, Machine, Run};
use crate::setup::count;
use anyhow::{Result, bail};
use common::exit::{self, BadInput};
use common::output::console;
use common::output::format::printable;
use common::record::Status;
use std::collections::BTreeSet;

const MOST_LISTED_DOUBTS: usize = 10;

fn regression(matchup: &Matchup, row: &Row, allowed: f64, strict: bool) -> Option<String> {
    let problem = match (row.judged, row.other) {
        (Some((ratio, _)), _) if ratio.is_slower_than(allowed) == Some(true) => {
            format!("takes {:.2} times as long ({:.2} to {:.2})", ratio.ratio, ratio.low, ratio.high)
        }
        (_, Some(cell)) if row.stopped_passing() => format!("passed, and is now {}", cell.status.name()),
        (_, Some(cell)) if row.key.is_rung() && row.base.is_none() && cell.status >= Status::Error => {
            format!("is {}", cell.status.name())
        }
        _ if row.is_missing() && matchup.other.lost_a_run_of(&row.key.benchmark) => {
            "passed, and is now missing after a run died or was cut short".into()
        }
        _ if row.is_missing() && strict => "passed, and is now missing".into(),
        _ => return None,
    };
    Some(format!("{} {problem}", row.key.title()))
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
    let deaths =
        matchup.other.deaths.iter().filter(is_new).map(|death| format!("{} {}", death.command, death.cause));
    let cut_short = matchup.other.runs.iter().filter(|run| rows_lost(run, matchup) > 0);
    deaths
        .chain(cut_short.map(|run| format!("a run of {} was cut short, and lacks rows", run.benchmark)))
        .collect()
}

/// Why a slowdown of this row is neither shown nor ruled out, and what would decide it.
fn doubt(row: &Row, allowed: f64) -> Option<String> {
    let other = row.other.filter(|_| row.passed_in_base() && !row.stopped_passing())?;
    let Some((ratio, _)) = row.judged else {
        return Some(format!(
            "{} is too noisy for a ratio; stop other work and run it again",
            row.key.title()
        ));
    };
    if ratio.is_slower_than(allowed).is_some() {
        return None;
    }
    // The interval narrows with the root of the count, and faster while the count is small.
    let narrowing = (ratio.high / ratio.ratio).ln() / (ratio.ratio / (1.0 + allowed)).ln().abs();
    let needed = (other.rounds.len() as f64 * narrowing * narrowing).ceil().max(3.0);
    let cure = match (row.pairs.is_empty(), needed <= 50.0) {
        (true, true) => format!("up to {needed} rounds a side, or clmark ab, would decide it"),
        (true, false) => "clmark ab, or a wider limit, would decide it".into(),
        (false, true) => format!("up to {needed} pairs would decide it, so raise --time-limit"),
        (false, false) => "it is too near the limit, and only a wider one would decide it".into(),
    };
    Some(format!("{} takes {:.2} to {:.2} times as long; {cure}", row.key.title(), ratio.low, ratio.high))
}

/// Prints the objections, and gives the exit status.
pub fn enforce(analysis: &Analysis, allowed: f64, strict: bool) -> Result<u8> {
    let (mut regressions, mut doubts, mut unjudged) = (Vec::new(), Vec::new(), None);
    for matchup in &analysis.matchups() {
        let named = |text: String| format!("{}: {text}", matchup.other.name);
        let rows = matchup.rows.iter().filter_map(|row| regression(matchup, row, allowed, strict));
        regressions.extend(rows.chain(lost_runs(matchup)).map(named));
        doubts.extend(matchup.rows.iter().filter_map(|row| doubt(row, allowed)).map(named));
        if matchup.rows.iter().all(|row| row.judged.is_none()) && !matchup.base.cells.is_empty() {
            unjudged = Some(matchup.other.name.clone());
        }
    }
    let missing = analysis.matchups.missing.iter().filter(|_| strict);
    regressions.extend(missing.map(|&index| format!("{} is now missing", analysis.machines[index].name)));

    let print = |kind: &str, text: &str| console::to_stderr(format_args!("{kind}: {}", printable(text)));
    regressions.iter().for_each(|text| print("regression", text));
    if !regressions.is_empty() {
        return Ok(exit::WRONG_RESULT);
    }
    let summary = format!(
        "a slowdown past {}% is neither shown nor ruled out in {}",
        (100.0 * allowed) as f32,
        count(doubts.len(), "row")
    );
    if strict && !doubts.is_empty() {
        doubts.iter().take(MOST_LISTED_DOUBTS).chain([&summary]).for_each(|text| print("undecided", text));
        return Ok(exit::UNDECIDED);
    }
    if unjudged.is_some()
        || analysis.matchups().iter().flat_map(|matchup| &matchup.rows).all(|row| row.judged.is_none())
    {
        bail!(BadInput(printable(&format!(
            "no row of {} could be judged, since none passed with a usable time on both sides; see the rows' notes and run again",
            unjudged.as_deref().unwrap_or("these results")
        ))));
    }
    if !doubts.is_empty() {
        print("note", &format!("{summary}; --strict makes that a failure"));
    }
    Ok(exit::PASSED)
}
