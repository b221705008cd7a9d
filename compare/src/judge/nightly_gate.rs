//! `history --fail-slower`: does a slowdown, a failure or a loss still stand at the last night?

use crate::judge::absences;
use crate::judge::decision::{Decision, Reason, Verdict};
use crate::judge::events::Change;
use crate::judge::history::History;
use crate::model::machine::new_errors;
use crate::model::ratio_text::change;
use crate::model::timeline::{Failure, Night, Timeline};
use crate::statistics::limit::GROSS;
use crate::statistics::segments::SHORTEST_SERIES;
use jiff::Timestamp;
use std::collections::BTreeMap;

/// The slowdown of a row that has not run for more nights than this no longer stands.
const LONGEST_ABSENCE: usize = 3;
/// Noise only slows a run, so one night that is so many deviations quick shows that a slowdown is over.
const RECOVERY: f64 = 3.5;

/// The logarithm of the ratio that a row's changes have left, from whichever of them makes it worst, and that one's night.
fn standing(history: &History, row: usize, changes: &[&Change], first_night: usize) -> Option<(f64, usize)> {
    let (series, trend) = (&history.timeline.series[row], history.trends[row].as_ref()?);
    series.points.last().filter(|last| last.night + LONGEST_ABSENCE >= history.timeline.nights.len())?;
    let residuals = trend.fit.residuals(&trend.measured);
    let recovered =
        residuals.last().copied().filter(|&last| last < -RECOVERY * trend.measured_noise).unwrap_or_default();
    let first_point = series.first_from(first_night);
    let totals =
        changes.iter().filter(|change| change.points.end > first_point).scan(recovered, |total, change| {
            // Only the part of a drift that is recent enough counts.
            let recent = change.points.start.max(first_point)..change.points.end;
            *total += change.ratio.ln() * recent.len() as f64 / change.points.len() as f64;
            Some((*total, series.points[recent.start].night))
        });
    totals.max_by(|a, b| a.0.total_cmp(&b.0))
}

fn slowdowns(history: &History, allowed: f64, first_night: usize) -> Vec<Reason> {
    let mut rows = BTreeMap::<usize, Vec<_>>::new();
    for event in &history.events {
        event.changes.iter().for_each(|change| rows.entry(change.row).or_default().push(change));
    }
    let timeline = &history.timeline;
    let slowdown = |(row, mut changes): (usize, Vec<&Change>)| {
        changes.sort_by_key(|change| std::cmp::Reverse(change.points.start));
        let (total, night) =
            standing(history, row, &changes, first_night).filter(|found| found.0 > allowed.ln())?;
        let title = timeline.series[row].key.title();
        Some(
            Reason::of_row(&timeline.name, title, format!("is slower than before {}", timeline.date(night)))
                .detailed(change(total.exp())),
        )
    };
    rows.into_iter().filter_map(slowdown).collect()
}

/// A wrong result always counts. Any other failure does unless the last accepted night had it too.
fn failures(Timeline { name, nights, .. }: &Timeline, first_night: usize) -> impl Iterator<Item = Reason> {
    let accepted = &nights[first_night.saturating_sub(1)].failures;
    let counts =
        |failure: &&Failure| failure.is_wrong_result || accepted.iter().all(|old| old.what != failure.what);
    let last = nights[nights.len() - 1].failures.iter();
    last.filter(counts).map(|failure| {
        Reason::of_row(name, failure.what.clone(), format!("{}, on the last night", failure.cause))
    })
}

/// They count against the latest night that had a count.
fn memory_errors(nights: &[Night]) -> Option<String> {
    let (last, earlier) = nights.split_last()?;
    let before = earlier.iter().rev().find_map(|night| night.uncorrectable_errors).map(|[_, after]| after);
    Some(format!("its memory {}, on the last night", new_errors(last.uncorrectable_errors?, before)?))
}

fn blindness(history: &History) -> Option<String> {
    let timeline = &history.timeline;
    let has_last_night = timeline
        .series
        .iter()
        .any(|series| series.first_from(timeline.nights.len() - 1) < series.points.len());
    match history.sensitivity() {
        None => {
            Some(format!("no row has {SHORTEST_SERIES} nights yet; until then, gate with clmark compare"))
        }
        Some(ratio) if ratio >= GROSS => Some(
            "the nights are too few or too noisy to show even a slowdown of 2\u{d7}; more nights would"
                .into(),
        ),
        Some(_) => (!has_last_night).then(|| "the last night timed no row; sweep again".into()),
    }
}

/// `allowed` is the largest ratio that passes.
pub fn decide(histories: &[History], allowed: f64, since: Option<Timestamp>) -> Decision {
    let (mut regressions, mut doubts) = (Vec::new(), Vec::new());
    let cure = "if what is missing was left out on purpose, accept that with --since and a later date than the one named";
    for history @ History { timeline, .. } in histories {
        let named = |text| Reason::of_machine(&timeline.name, text);
        let first_night = timeline.nights.partition_point(|night| Some(night.started) < since);
        let lost =
            absences::machine(timeline, histories.iter().map(|other| &other.timeline), since).map(named);
        regressions.extend(
            memory_errors(&timeline.nights).map(named).into_iter().chain(failures(timeline, first_night)),
        );
        regressions.extend(
            lost.into_iter().chain(absences::rows(timeline, first_night)).map(|loss| loss.cured_by(cure)),
        );
        regressions.extend(slowdowns(history, allowed, first_night));
        doubts.extend(blindness(history).map(named));
    }
    if !regressions.is_empty() {
        return Decision::because(Verdict::Regressed, regressions);
    }
    if !doubts.is_empty() {
        return Decision::because(Verdict::Undecided, doubts);
    }
    let sensitivity = histories.iter().filter_map(History::sensitivity).fold(1.0, f64::max);
    let percent = |ratio: f64| (100.0 * (ratio - 1.0)) as f32;
    Decision::passed(vec![
        format!("no row has become more than {}% slower", percent(allowed)),
        format!(
            "a new slowdown shows after three nights, if it is {:.0}% or more in the typical row",
            percent(sensitivity).ceil()
        ),
    ])
}
