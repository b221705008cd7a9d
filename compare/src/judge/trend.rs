//! Each row's series, fitted once the noise that a night's rows share is taken out.

use crate::model::timeline::{Series, Timeline};
use crate::statistics::robust;
use crate::statistics::segments::Fit;
use common::results::stats;
use rayon::prelude::*;

/// The chances of a false event in a whole history: from any row, and from what the rows share.
const FALSE_IN_ROWS: f64 = 0.004;
const FALSE_IN_SHARED: f64 = 0.002;
/// The median of fewer rows is mostly their own noise.
const FEWEST_SHARING: usize = 8;
/// A night whose rows scatter so many times as widely as usual has no noise that they share.
const WILD: f64 = 3.0;
/// By chance alone, one estimate of a row's noise can be so many times another.
const NOISIER: f64 = 1.15;

pub struct Trend {
    /// The logarithms of the times, as measured.
    pub measured: Vec<f64>,
    pub measured_noise: f64,
    /// What was fitted: those, or those less each night's shared noise.
    pub values: Vec<f64>,
    pub fit: Fit,
}

fn logs(series: &Series) -> Vec<f64> {
    series.points.iter().map(|point| point.log_s).collect()
}

fn width(offsets: &[f64]) -> f64 {
    stats::quantile(offsets, 0.85) - stats::quantile(offsets, 0.15)
}

/// How far each night's typical row lies from its level. What lasts is a change, and is left in the rows.
fn shared_noise(timeline: &Timeline, levels: &[Vec<f64>], tail: f64, persistence: f64) -> Vec<f64> {
    let mut offsets = vec![Vec::new(); timeline.nights.len()];
    for (point, level) in
        timeline.series.iter().zip(levels).flat_map(|(series, levels)| series.points.iter().zip(levels))
    {
        offsets[point.night].push(point.log_s - level);
    }
    let full = offsets.iter().enumerate().filter(|(_, rows)| rows.len() >= FEWEST_SHARING);
    let usual = stats::median(&full.clone().map(|(_, rows)| width(rows)).collect::<Vec<_>>());
    let full = full.filter(|(_, rows)| width(rows) <= WILD * usual);
    let (nights, medians): (Vec<_>, Vec<_>) = full.map(|(night, rows)| (night, stats::median(rows))).unzip();
    let residuals =
        Fit::new(&medians, tail, persistence).map(|fit| fit.residuals(&medians)).unwrap_or_default();
    let mut noise = vec![0.0; offsets.len()];
    nights.into_iter().zip(residuals).for_each(|(night, residual)| noise[night] = residual);
    noise
}

impl Trend {
    fn new(series: &Series, shared: &[f64], tail: f64, persistence: f64) -> Option<Self> {
        let measured = logs(series);
        let adjusted = series.points.iter().map(|point| point.log_s - shared[point.night]).collect();
        let fitted = |values: Vec<f64>| Some((Fit::new(&values, tail, persistence)?, values));
        let (plain, adjusted) = (fitted(measured.clone())?, fitted(adjusted)?);
        let measured_noise = plain.0.noise;
        // A row that does not feel what the others do would only gain their noise.
        let is_steadier = adjusted.0.noise < NOISIER * measured_noise;
        // A change of most rows can pass for shared noise, where that is most of the noise.
        let hides_change =
            measured_noise > 1.6 * adjusted.0.noise && plain.0.span() > 2.0 * adjusted.0.span();
        let (fit, values) = if is_steadier && !hides_change { adjusted } else { plain };
        Some(Self { measured, measured_noise, values, fit })
    }
}

/// One for each series, or `None` where it is too short. `machines` share the chance of a false event.
pub fn of(timeline: &Timeline, machines: usize) -> Vec<Option<Trend>> {
    let tail = FALSE_IN_ROWS / (machines * timeline.series.len()) as f64;
    let all = |levels: Vec<Vec<f64>>, persistence| -> Vec<_> {
        let shared = shared_noise(timeline, &levels, FALSE_IN_SHARED / machines as f64, persistence);
        timeline.series.par_iter().map(|series| Trend::new(series, &shared, tail, persistence)).collect()
    };
    let flat = |series: &Series| vec![stats::median(&logs(series)); series.points.len()];
    let first = all(timeline.series.iter().map(flat).collect(), 0.0);
    // One series says little of how long noise lingers, and all of them together say much.
    let each: Vec<_> = first.iter().flatten().map(|trend| trend.fit.persistence).collect();
    let persistence = stats::median(&each) - 1.0 / ((each.len() * timeline.nights.len()) as f64).sqrt();
    // Against flat levels, a part of some rows' step passed for noise that all shared.
    let levels = first.iter().map(|trend| trend.as_ref().map(|trend| trend.fit.levels()).unwrap_or_default());
    all(levels.collect(), persistence.max(0.0))
}

/// The rows that were long enough to fit, with their positions.
pub fn fitted(trends: &[Option<Trend>]) -> impl Iterator<Item = (usize, &Trend)> {
    trends.iter().enumerate().filter_map(|(row, trend)| Some((row, trend.as_ref()?)))
}

/// How many times further than usual each night's rows lie from their levels. A wild night cannot date a step.
pub fn turbulence(timeline: &Timeline, trends: &[Option<Trend>]) -> Vec<f64> {
    let mut nights = vec![Vec::new(); timeline.nights.len()];
    for (row, trend) in fitted(trends) {
        let residuals = timeline.series[row].points.iter().zip(trend.fit.residuals(&trend.values));
        residuals.for_each(|(point, residual)| nights[point.night].push(residual / trend.fit.noise));
    }
    nights
        .iter()
        .map(|rows| if rows.len() < FEWEST_SHARING { 1.0 } else { robust::deviation(rows).max(1.0) })
        .collect()
}
