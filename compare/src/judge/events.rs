//! The changes of single rows, and the events that those of one night make together.

use crate::judge::trend::{self, Trend};
use crate::model::timeline::{Series, Timeline};
use crate::statistics::sums::Segment;
use common::results::stats;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

/// Costs are in variances. One value's is capped within these, by the step's own size, so that a spike cannot pull it.
const MOST_COST: [f64; 2] = [14.0, 30.0];
/// A change may take a cause that costs this much more than its best, and more where many rows share that cause.
const PLAUSIBLE: f64 = 10.0;
const SETUP_BONUS: f64 = 2.0;
/// In standard errors.
const BYSTANDER: f64 = 4.0;
/// How many points to either side a step is sought over.
const REACH: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Step,
    Drift,
}

pub struct Change {
    /// A position among the timeline's series.
    pub row: usize,
    /// The positions of its first point after a step, or of the points of a drift.
    pub points: Range<usize>,
    /// The time after it over the time before.
    pub ratio: f64,
}

pub struct Event {
    pub kind: Kind,
    pub nights: RangeInclusive<usize>,
    /// The worst first.
    pub changes: Vec<Change>,
}

/// What a change may have been.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Drift { is_slower: bool },
    Step { night: usize },
}

/// A change of one row, with how much worse each cause fits it than the best does.
struct Candidate {
    as_step: Option<Change>,
    as_drift: Option<Change>,
    costs: BTreeMap<Cause, f64>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        if self == Self::Step { "step" } else { "drift" }
    }
}

/// Where most rows change together, taking out what they share makes the others seem to change the opposite way.
/// So a change must also show in the times as they were measured.
fn is_real(trend: &Trend, [before, after]: [Range<usize>; 2], rise: f64, least_effect: f64) -> bool {
    let shift =
        |values: &[f64]| stats::median(&values[after.clone()]) - stats::median(&values[before.clone()]);
    rise.abs() >= least_effect.ln_1p() && shift(&trend.measured) / shift(&trend.values) > 0.5
}

/// How much worse than its best night each night fits a step.
fn night_costs(
    series: &Series,
    trend: &Trend,
    turbulence: &[f64],
    [before, after]: &[Segment; 2],
) -> BTreeMap<usize, f64> {
    let cut = after.points.start;
    let cuts = (before.points.start + 1).max(cut.saturating_sub(REACH))..after.points.end.min(cut + REACH);
    let most_cost = ((after.from - before.to) / trend.fit.noise).powi(2).clamp(MOST_COST[0], MOST_COST[1]);
    let cost = |point: usize, segment: &Segment| {
        let noise = trend.fit.noise * turbulence[series.points[point].night];
        ((trend.values[point] - segment.at(point)) / noise).powi(2).min(most_cost)
    };
    let (mut costs, mut total) = (BTreeMap::new(), 0.0);
    for cut in cuts {
        total += cost(cut - 1, before) - cost(cut - 1, after);
        costs.extend(
            (series.points[cut - 1].night + 1..=series.points[cut].night).map(|night| (night, total)),
        );
    }
    let least = costs.values().copied().fold(f64::INFINITY, f64::min);
    costs.values_mut().for_each(|cost| *cost -= least);
    costs
}

/// A row's steps and drifts, each of which could also be the other.
fn candidates(
    row: usize,
    series: &Series,
    trend: &Trend,
    turbulence: &[f64],
    least_effect: f64,
) -> Vec<Candidate> {
    let candidate = |step: Option<([Segment; 2], f64)>, ramp: Option<(Segment, f64)>| {
        let mut costs = BTreeMap::new();
        let as_step = step.map(|(pair, extra)| {
            costs.extend(
                night_costs(series, trend, turbulence, &pair)
                    .into_iter()
                    .map(|(night, cost)| (Cause::Step { night }, cost + extra.max(0.0))),
            );
            Change { row, points: 0..0, ratio: (pair[1].from - pair[0].to).exp() }
        });
        let as_drift = ramp.map(|(Segment { ramp, from, to, .. }, extra)| {
            costs.insert(Cause::Drift { is_slower: to > from }, extra.max(0.0));
            Change { row, points: ramp, ratio: (to - from).exp() }
        });
        Candidate { as_step, as_drift, costs }
    };
    let (fit, mut found) = (&trend.fit, Vec::new());
    for pair in fit.segments.windows(2) {
        let [before, after] = [pair[0].clone(), pair[1].clone()];
        if is_real(trend, [before.points.clone(), after.points.clone()], after.from - before.to, least_effect)
        {
            found.push(candidate(Some(([before, after], 0.0)), fit.as_ramp(pair)));
        }
    }
    for segment @ Segment { points, ramp, from, to } in
        fit.segments.iter().filter(|segment| !segment.ramp.is_empty())
    {
        let middle = ramp.start.midpoint(ramp.end);
        if is_real(trend, [points.start..middle, middle..points.end], to - from, least_effect) {
            found.push(candidate(fit.as_step(segment), Some((segment.clone(), 0.0))));
        }
    }
    found
}

/// The cause that explains the most, with the number of rows that it could explain.
fn likeliest(timeline: &Timeline, candidates: &[Candidate]) -> Option<(Cause, usize)> {
    let mut support = BTreeMap::<Cause, (f64, usize)>::new();
    for (&cause, cost) in
        candidates.iter().flat_map(|candidate| &candidate.costs).filter(|(_, cost)| **cost < PLAUSIBLE)
    {
        let has_suspect =
            matches!(cause, Cause::Step { night } if !timeline.nights[night].setup_changes.is_empty());
        let (weight, rows) = support.entry(cause).or_insert((if has_suspect { SETUP_BONUS } else { 0.0 }, 0));
        (*weight, *rows) = (*weight + PLAUSIBLE - cost, *rows + 1);
    }
    support.into_iter().max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0)).map(|(cause, (_, rows))| (cause, rows))
}

/// Drifts that overlap, and go the same way, are one.
fn by_overlap(timeline: &Timeline, mut drifts: Vec<Change>) -> Vec<Event> {
    // A step that was taken for a drift may lie within another of its row.
    drifts.sort_by_key(|drift| (drift.row, std::cmp::Reverse(drift.points.len())));
    drifts.dedup_by(|a, b| a.row == b.row && a.points.start < b.points.end && b.points.start < a.points.end);
    let ends = |drift: &Change| {
        [drift.points.start, drift.points.end - 1].map(|point| timeline.series[drift.row].points[point].night)
    };
    let mut groups = Vec::<Vec<Change>>::new();
    for drift in drifts {
        let [first, last] = ends(&drift);
        let is_like = |other: &Change| {
            (other.ratio > 1.0) == (drift.ratio > 1.0) && ends(other)[0] < last && first < ends(other)[1]
        };
        match groups.iter_mut().find(|group| group.iter().any(is_like)) {
            Some(group) => group.push(drift),
            None => groups.push(vec![drift]),
        }
    }
    let event = |changes: Vec<Change>| {
        let typical = |end: usize| {
            stats::median(&changes.iter().map(|drift| ends(drift)[end] as f64).collect::<Vec<_>>()) as usize
        };
        Event { kind: Kind::Drift, nights: typical(0)..=typical(1), changes }
    };
    groups.into_iter().map(event).collect()
}

/// Where many rows move, the noise that they share cannot be told from the move, and lends a little of it to
/// the others. So there a step must stand out of the row's whole noise.
fn drop_bystanders(event: &mut Event, trends: &[Option<Trend>]) {
    let stands_out = |change: &Change| {
        trends[change.row].as_ref().is_some_and(|trend| {
            let [before, after] =
                [change.points.start, trend.measured.len() - change.points.start].map(|count| count as f64);
            change.ratio.ln().abs()
                > BYSTANDER * trend.measured_noise * (before.recip() + after.recip()).sqrt()
        })
    };
    if 4 * event.changes.iter().filter(|change| stands_out(change)).count() > trends.len() {
        event.changes.retain(stands_out);
    }
}

/// The latest comes first.
pub fn all(timeline: &Timeline, trends: &[Option<Trend>], least_effect: f64) -> Vec<Event> {
    let turbulence = trend::turbulence(timeline, trends);
    let mut left: Vec<_> = trend::fitted(trends)
        .flat_map(|(row, trend)| candidates(row, &timeline.series[row], trend, &turbulence, least_effect))
        .collect();
    let (mut events, mut drifts) = (Vec::new(), Vec::new());
    while let Some((cause, rows)) = likeliest(timeline, &left) {
        let allowed = PLAUSIBLE + 3.0 * (rows as f64).ln();
        let explained =
            left.extract_if(.., |candidate| candidate.costs.get(&cause).is_some_and(|&cost| cost < allowed));
        let Cause::Step { night } = cause else {
            drifts.extend(explained.filter_map(|candidate| candidate.as_drift));
            continue;
        };
        let changes = explained.filter_map(|candidate| candidate.as_step).map(|change| {
            let first = timeline.series[change.row].first_from(night);
            Change { points: first..first + 1, ..change }
        });
        events.push(Event { kind: Kind::Step, nights: night..=night, changes: changes.collect() });
    }
    events.iter_mut().for_each(|event| drop_bystanders(event, trends));
    events.extend(by_overlap(timeline, drifts));
    events.iter_mut().for_each(|event| event.changes.sort_by(|a, b| b.ratio.total_cmp(&a.ratio)));
    events.sort_by_key(|event| std::cmp::Reverse(*event.nights.start()));
    events
}
