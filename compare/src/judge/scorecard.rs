//! A machine's headline figures, chosen by the roles that its results carry.

use crate::model::cell::Cell;
use crate::model::figure::{Figure, Identity};
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::statistics::estimate::{Ratio, Timing};
use common::results::flag::Flag;
use common::results::role::{Group, LINK, Quantity, Role};
use common::results::stats;
use std::collections::BTreeMap;

/// An iteration of fewer launches' time than this is bound by them.
const LAUNCHES_THAT_BIND: f64 = 10.0;
/// For files that do not measure it.
const USUAL_LAUNCH_S: f64 = 5e-6;
/// A rate that is this far above that of every smaller size is still rising.
const RISE: f64 = 1.05;
const LEVEL: f64 = 1.02;
const NOISE: f64 = 1.15;

/// Why a figure may not be the best that the device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    LaunchBound,
    InCache,
    Rising,
    OneSize,
    OverCeiling,
    Contended,
    Drifting,
    Throttled,
    NarrowVectors,
    Scaled,
    TooLarge,
}

/// A rate over that of the ceiling that binds it.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    pub value: f64,
    pub ceiling: &'a Role,
}

#[derive(Clone, Copy)]
pub struct Energy {
    /// In the unit of the rate, times a second.
    pub work_per_joule: f64,
    pub power_w: f64,
}

/// The best result for one figure.
#[derive(Clone)]
pub struct Score<'a> {
    pub figure: Figure<'a>,
    pub key: &'a Key,
    pub cell: &'a Cell,
    pub rate: f64,
    pub unit: &'a str,
    timing: Timing,
    pub share: Option<Share<'a>>,
    /// The limit that the hardware reports for it, in the same unit.
    pub limit: Option<f64>,
    pub energy: Option<Energy>,
    pub doubts: Vec<Doubt>,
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
    // A short run may have been a little faster than the one that lasted long enough to measure power.
    let lasting = rivals.iter().filter(|rival| best.rate < NOISE * rival.rate && rival.energy.is_some());
    best.energy = lasting.max_by(|a, b| a.rate.total_cmp(&b.rate)).and_then(|rival| rival.energy);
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
    if best.cell.in_cache {
        best.doubts.push(Doubt::InCache);
    } else if size(&best).is_some() && is_rising && !rivals.iter().any(|rival| rival.cell.role.fills_device) {
        best.doubts.push(if others.is_empty() { Doubt::OneSize } else { Doubt::Rising });
    }
    Some(best)
}

/// The best of each figure among some of a machine's rows.
fn bests(machine: &Machine, counts: fn(&Key) -> bool) -> Vec<Score<'_>> {
    let mut rivals = BTreeMap::<(&str, Identity), Vec<Score>>::new();
    for (key, cell, rate, unit) in machine.rates().filter(|(key, ..)| counts(key)) {
        if let Some((figure, timing)) = Figure::of(&cell.role).zip(cell.timing) {
            let energy = cell
                .sensors
                .work_per_joule
                .zip(cell.sensors.power_w)
                .filter(|&(work, power)| work > 0.0 && power > 0.0);
            let energy = energy.map(|(work_per_joule, power_w)| Energy { work_per_joule, power_w });
            let score = Score {
                figure,
                key,
                cell,
                rate,
                unit,
                timing,
                share: None,
                limit: None,
                energy,
                doubts: Vec::new(),
            };
            rivals.entry((&key.benchmark, figure.identity)).or_default().push(score);
        }
    }
    rivals.into_values().filter_map(best).collect()
}

/// What each search of `--headline` found.
pub fn headlines(machine: &Machine) -> Vec<Score<'_>> {
    bests(machine, Key::is_headline)
}

/// The nearest ceiling is the one that binds, which is known only if all were measured.
fn share<'a>(score: &Score<'a>, bests: &[Score<'a>], machine: &Machine) -> Option<Share<'a>> {
    // A CPU works on the host's memory in place.
    let applies = |figure: &&String| machine.device.kind != "cpu" || *figure != LINK;
    let shares = score.cell.role.ceilings.iter().filter(applies).map(|name| {
        let limit = bests.iter().find(|best| best.figure.name() == name)?;
        let ceiling = &limit.cell.role;
        Some(Share { value: score.cell.rate_of(ceiling.quantity?)? / limit.rate, ceiling })
    });
    shares.collect::<Option<Vec<_>>>()?.into_iter().max_by(|a, b| a.value.total_cmp(&b.value))
}

/// In the order of the scorecard.
pub fn scores(machine: &Machine) -> Vec<Score<'_>> {
    let bests = bests(machine, |_| true);
    let launches = bests.iter().filter(|score| score.cell.role.is_in(Group::Launch));
    let launch_s = launches.map(|launch| launch.timing.seconds()).reduce(f64::min).unwrap_or(USUAL_LAUNCH_S);
    let mut scores = bests.clone();
    scores.sort_by_key(|score| score.figure.rank());
    for score in &mut scores {
        let role = &score.cell.role;
        let is_one_step = role.is_in(Group::Launch) || role.is_in(Group::Latency);
        if !is_one_step && score.timing.seconds() < LAUNCHES_THAT_BIND * launch_s {
            score.doubts.insert(0, Doubt::LaunchBound);
        } else {
            score.share = share(score, &bests, machine);
            let resource = role.resource.filter(|_| !score.cell.in_cache);
            score.limit = resource.and_then(|resource| machine.limits.of(resource, role.format.as_deref()));
        }
        let doubts = [
            (score.share.is_some_and(|share| share.value > 1.0), Doubt::OverCeiling),
            (score.cell.flags.contains(Flag::Contended.name()), Doubt::Contended),
            (score.cell.drift_note().is_some(), Doubt::Drifting),
            (score.cell.flags.contains(Flag::Throttled.name()), Doubt::Throttled),
            (score.cell.flags.contains(Flag::NarrowVectors.name()), Doubt::NarrowVectors),
            (score.cell.flags.contains(Flag::Scaled.name()), Doubt::Scaled),
            (score.cell.flags.contains(Flag::TooLarge.name()), Doubt::TooLarge),
        ];
        score.doubts.extend(doubts.into_iter().filter_map(|(holds, doubt)| holds.then_some(doubt)));
    }
    scores
}

pub fn find<'s, 'a>(scores: &'s [Score<'a>], figure: Figure) -> Option<&'s Score<'a>> {
    scores.iter().find(|score| score.figure.identity == figure.identity)
}

impl Score<'_> {
    /// Whether its rate rises with its size until the device is full.
    pub fn fills_device(&self) -> bool {
        size(self).is_some()
    }

    /// Whether its rate is of work, and not a time.
    pub fn counts_work(&self) -> bool {
        self.cell.role.quantity.is_some_and(Quantity::counts_work)
    }

    /// Its time for a unit of work over the base's. A cold cache and a warm one compare only at sizes that fill the
    /// device, where the cache makes no difference.
    pub fn over(&self, base: &Score) -> Option<Ratio> {
        let are_full = self.cell.role.fills_device && base.cell.role.fills_device;
        let is_same_row = self.key == base.key && self.cell.work == base.cell.work;
        let paired = is_same_row.then(|| self.cell.paired_with(base.cell)?.ratio()).flatten();
        let [own, theirs] = [self.timing.scaled(self.per_unit()), base.timing.scaled(base.per_unit())];
        (are_full || self.key.has_same_cache(base.key)).then(|| paired.unwrap_or_else(|| own.over(theirs)))
    }

    /// The doubts, as `--json` has them.
    pub fn notes(&self) -> Vec<String> {
        let note = |doubt: &Doubt| match doubt {
            Doubt::LaunchBound => "launch-bound".into(),
            Doubt::InCache => "in cache".into(),
            Doubt::Rising => "still rising".into(),
            Doubt::OneSize => "one size, so perhaps still rising".into(),
            Doubt::OverCeiling => "over its ceiling".into(),
            Doubt::Contended => Flag::Contended.name().into(),
            Doubt::Drifting => self.cell.drift_note().unwrap_or_default(),
            Doubt::Throttled => Flag::Throttled.name().into(),
            Doubt::NarrowVectors => Flag::NarrowVectors.name().into(),
            Doubt::Scaled => Flag::Scaled.name().into(),
            Doubt::TooLarge => Flag::TooLarge.name().into(),
        };
        self.doubts.iter().map(note).collect()
    }

    /// The standard error, as a share of the rate. One round is judged by its own samples alone.
    pub fn error(&self) -> Option<f64> {
        match &self.cell.rounds[..] {
            [only] if only.samples_s.len() < stats::LEAST_FOR_SPREAD => None,
            [only] => Some(Timing::from_rounds(&[&only.samples_s], 0.0).error()),
            _ => Some(self.timing.error()),
        }
    }

    pub fn share_of_limit(&self) -> Option<f64> {
        Some(self.rate / self.limit?)
    }

    /// What turns its time into that of one unit of work.
    pub fn per_unit(&self) -> f64 {
        (self.rate * self.timing.seconds()).recip()
    }
}
