//! A machine's headline figures, chosen by the roles that its results carry.

use crate::cell::Cell;
use crate::estimate::{Ratio, Timing};
use crate::key::Key;
use crate::machine::Machine;
use common::flag::Flag;
use common::output::format::{seconds, significant};
use common::role::{LAUNCHES, QUEUED_LAUNCH};
use std::collections::BTreeMap;

/// An iteration of fewer launches' time than this is bound by them.
const LAUNCHES_THAT_BIND: f64 = 10.0;
/// For files that do not measure it.
const USUAL_LAUNCH_S: f64 = 5e-6;
/// A rate that is this far above that of every smaller size is still rising.
const RISE: f64 = 1.05;
const LEVEL: f64 = 1.02;
const NOISE: f64 = 1.15;

/// The best result for one figure.
#[derive(Clone)]
pub struct Score<'a> {
    pub figure: &'a str,
    pub key: &'a Key,
    pub cell: &'a Cell,
    pub rate: f64,
    pub unit: &'a str,
    timing: Timing,
    /// The figure's best single sample, as a rate.
    pub ceiling: f64,
    /// Of the ceiling that binds, with its name.
    pub share: Option<(f64, &'a str)>,
    pub notes: Vec<&'static str>,
}

fn size(score: &Score) -> Option<u64> {
    score.key.number(score.cell.role.swept.as_ref()?)
}

/// Results from past the cache come first. If there are none, the largest is the nearest to one.
fn best(mut rivals: Vec<Score>) -> Option<Score> {
    if rivals.iter().any(|rival| !rival.cell.in_cache) {
        rivals.retain(|rival| !rival.cell.in_cache);
    }
    let rank = |score: &Score| if score.cell.in_cache { score.cell.work.bytes } else { 0 };
    let mut best =
        rivals.iter().max_by(|a, b| rank(a).cmp(&rank(b)).then(a.rate.total_cmp(&b.rate)))?.clone();
    best.ceiling = rivals
        .iter()
        .filter(|rival| rank(rival) == rank(&best))
        .map(|rival| rival.ceiling)
        .fold(0.0, f64::max);
    let others: Vec<_> = rivals
        .iter()
        .filter(|rival| rival.key.variant == best.key.variant && size(rival) != size(&best))
        .map(|rival| (size(rival), rival.rate))
        .collect();
    // Two sizes that agree are a plateau, and a rate a little above it is noise.
    let near_best: Vec<_> = others.iter().filter(|(_, rate)| best.rate < NOISE * rate).collect();
    let is_plateau = |low_size, low_rate: f64| {
        near_best.iter().any(|&&(high_size, high_rate)| high_size > low_size && high_rate < LEVEL * low_rate)
    };
    let is_rising = others
        .iter()
        .all(|&(other, rate)| other < size(&best) && RISE * rate < best.rate && !is_plateau(other, rate));
    best.notes.extend(best.cell.in_cache.then_some("in cache"));
    if size(&best).is_some() && is_rising && !best.cell.in_cache {
        best.notes.push(if !others.is_empty() {
            "still rising"
        } else {
            "one size, so perhaps still rising"
        });
    }
    Some(best)
}

/// The figures that fill the device come first, each group by benchmark and title.
pub fn scores(machine: &Machine) -> Vec<Score<'_>> {
    let mut rivals = BTreeMap::<(&str, &str), Vec<Score>>::new();
    for (key, cell, rate, unit) in machine.rates() {
        if let Some((figure, timing)) = cell.role.figure.as_deref().zip(cell.timing) {
            let ceiling = rate * timing.seconds() / cell.best_s();
            let score =
                Score { figure, key, cell, rate, unit, timing, ceiling, share: None, notes: Vec::new() };
            rivals.entry((&key.benchmark, figure)).or_default().push(score);
        }
    }
    let bests: Vec<_> = rivals.into_values().filter_map(best).collect();
    let launch_s = find(&bests, QUEUED_LAUNCH).map_or(USUAL_LAUNCH_S, |launch| launch.timing.seconds());
    let mut scores = bests.clone();
    scores.sort_by_key(|score| size(score).is_none());
    for score in &mut scores {
        let ceilings = score.cell.role.ceilings.iter().filter_map(|figure| find(&bests, figure));
        let shares = ceilings
            .filter_map(|limit| Some((score.cell.rate_in(limit.unit)? / limit.ceiling, limit.figure)));
        score.share = shares.max_by(|a, b| a.0.total_cmp(&b.0));
        score.notes.extend(score.share.is_some_and(|share| share.0 > 1.0).then_some("over its ceiling"));
        if score.unit != LAUNCHES && score.timing.seconds() < LAUNCHES_THAT_BIND * launch_s {
            score.notes.insert(0, "launch-bound");
        }
        score
            .notes
            .extend(score.cell.flags.contains(Flag::Contended.name()).then_some(Flag::Contended.name()));
    }
    scores
}

pub fn find<'s, 'a>(scores: &'s [Score<'a>], figure: &str) -> Option<&'s Score<'a>> {
    scores.iter().find(|score| score.figure == figure)
}

pub fn rate_text((rate, unit): (f64, &str)) -> String {
    if unit == LAUNCHES { seconds(rate.recip()) } else { format!("{} {unit}", significant(rate)) }
}

impl Score<'_> {
    /// The standard error, as a share of the rate. One round is judged by its own samples alone.
    pub fn error(&self) -> f64 {
        match &self.cell.rounds[..] {
            [only] => Timing::from_rounds(&[&only.samples_s], 0.0).error(),
            _ => self.timing.error(),
        }
    }

    /// The rate, its standard error, the size, the share of the ceiling, and the notes.
    pub fn texts(&self) -> [String; 5] {
        [
            rate_text((self.rate, self.unit)),
            format!("{:.1}%", 100.0 * self.error()),
            self.key.size_text(),
            self.share
                .map(|(share, ceiling)| format!("{:.0}% of {ceiling}", 100.0 * share))
                .unwrap_or_default(),
            self.notes.join("; "),
        ]
    }
}

/// The time for a unit of work over the base's, as a geometric mean of the figures that fill a device,
/// and how many those are.
pub fn ratio(base: &Machine, other: &Machine) -> Option<(Ratio, usize)> {
    let (theirs, ours) = (scores(base), scores(other));
    let per_unit = |score: &Score| {
        (score.timing.scaled((score.rate * score.timing.seconds()).recip()), score.cell.medians_s())
    };
    let both = ours
        .iter()
        .filter(|score| size(score).is_some())
        .filter_map(|score| Some((per_unit(find(&theirs, score.figure)?), per_unit(score))));
    let (theirs, ours): (Vec<_>, Vec<_>) = both.unzip();
    (!ours.is_empty())
        .then(|| (Timing::geometric_mean(&ours).over(Timing::geometric_mean(&theirs)), ours.len()))
}
