//! What changed on one machine, and when.

use crate::judge::events::{self, Event, Kind};
use crate::judge::trend::{self, Trend};
use crate::model::setup::{Difference, KERNEL};
use crate::model::timeline::Timeline;
use common::results::stats;
use std::collections::BTreeMap;

/// A bad night is worth a mention if a row is so many deviations slow on it, and so many times.
const NOTABLE_DEVIATIONS: f64 = 5.0;
const NOTABLE_RATIO: f64 = 1.1;

pub struct History {
    pub timeline: Timeline,
    /// One for each series.
    pub trends: Vec<Option<Trend>>,
    pub events: Vec<Event>,
    pub spikes: Spikes,
}

/// The slow values that did not last: for each night, each such row with its time over its level.
type Spikes = BTreeMap<usize, Vec<(usize, f64)>>;

fn spikes(timeline: &Timeline, trends: &[Option<Trend>]) -> Spikes {
    let mut nights = Spikes::new();
    for (row, trend) in trend::fitted(trends) {
        let residuals = trend.fit.residuals(&trend.measured);
        let least = (NOTABLE_DEVIATIONS * trend.measured_noise).max(NOTABLE_RATIO.ln());
        for (point, residual) in
            timeline.series[row].points.iter().zip(residuals).filter(|pair| pair.1 > least)
        {
            nights.entry(point.night).or_default().push((row, residual.exp()));
        }
    }
    nights
}

impl History {
    pub fn new(timeline: Timeline, machines: usize, least_effect: f64) -> Self {
        let trends = trend::of(&timeline, machines);
        let events = events::all(&timeline, &trends, least_effect);
        Self { spikes: spikes(&timeline, &trends), timeline, trends, events }
    }

    /// The least slowdown of the last three nights that the typical row would show, as a ratio.
    pub fn sensitivity(&self) -> Option<f64> {
        let each: Vec<_> = self.trends.iter().flatten().map(|trend| trend.fit.sensitivity).collect();
        (!each.is_empty()).then(|| stats::median(&each).exp())
    }

    /// The changes of setup on a step's night, less the kernels of benchmarks that did not move.
    pub fn suspects(&self, event: &Event) -> Vec<&Difference> {
        let has_moved = |file: &str| {
            event.changes.iter().any(|change| {
                file.starts_with(&format!("{}/", self.timeline.series[change.row].key.benchmark))
            })
        };
        let all = self.timeline.nights[*event.nights.start()].setup_changes.iter();
        all.filter(|change| {
            event.kind == Kind::Step && change.what.strip_prefix(KERNEL).is_none_or(has_moved)
        })
        .collect()
    }
}

#[cfg(test)]
mod simulation;
