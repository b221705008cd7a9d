//! Change-point detection: a series as levels and ramps, with steps between them. `docs/method/statistics.md` has the method.

use crate::statistics::robust;
use crate::statistics::spikes::{self, SHORTEST_LEVEL, SPIKE};
use crate::statistics::sums::{Segment, Sums};
use common::results::stats;
use statrs::function::beta::beta_reg;
use std::ops::Range;

pub const SHORTEST_SERIES: usize = 2 * SHORTEST_LEVEL;
/// A quicker change cannot be told from a step.
const SHORTEST_RAMP: usize = 15;
/// In variances: how much better than a step a ramp must fit, and what each further step must add to beat one.
const RAMP_COST: f64 = 4.0;
const STEP_COST: f64 = 14.0;
/// In deviations. The first fit only serves to measure the noise, which a missed step would inflate.
const FIRST_THRESHOLD: f64 = 4.0;
const REFITS: usize = 3;
/// Two steps that cancel can hide in a longer stretch, so it is always cut on trial.
const LONGEST_UNCUT: usize = 32;
/// A level is believed only if spikes would line up to make it this rarely.
const CHANCE_RUN: f64 = 1e-3;
/// Leaving spikes out costs the noise's estimate some of its degrees of freedom.
const EFFICIENCY: f64 = 0.85;
const MOST_PERSISTENCE: f64 = 0.9;

pub struct Fit {
    pub segments: Vec<Segment>,
    /// The deviation of one value.
    pub noise: f64,
    /// How much of one value's noise is left in the next.
    pub persistence: f64,
    /// The least step over the last few values that would be found.
    pub sensitivity: f64,
    /// Of the values without their spikes.
    sums: Sums,
    /// Of one value, as it counts towards a mean.
    variance: f64,
}

/// The least sums of squares that count.
struct Thresholds {
    step: f64,
    line: f64,
    variance: f64,
}

/// Binary segmentation that cuts far too readily.
fn propose(sums: &Sums, points: Range<usize>, least: f64, cuts: &mut Vec<usize>) {
    if let Some((cut, explained)) = sums.best_step(&points, SHORTEST_LEVEL)
        && (explained > least || (points.len() > LONGEST_UNCUT && explained > 1e-12))
    {
        propose(sums, points.start..cut, least, cuts);
        cuts.push(cut);
        propose(sums, cut..points.end, least, cuts);
    }
}

/// Whether the shorter side of a cut could be a chance run of such values as the longer side has now and then.
fn is_chance_run(values: &[f64], sums: &Sums, [start, cut, end]: [usize; 3]) -> bool {
    let mut sides = [start..cut, cut..end];
    sides.sort_by_key(Range::len);
    let [short_level, long_level] = sides.each_ref().map(|side| sums.mean(side));
    let is_like_short = |value: &f64| (value - short_level).abs() < (value - long_level).abs();
    let [mut short_spells, long_spells] = sides.clone().map(|side| {
        let spells = values[side].split(|value| !is_like_short(value)).filter(|spell| !spell.is_empty());
        spells.map(|spell| spell.len() as f64).collect::<Vec<_>>()
    });
    let [in_short, in_long]: [f64; 2] = [&short_spells, &long_spells].map(|spells| spells.iter().sum());
    // Slow nights come in spells, each of which is only one chance. The longest is the one on trial.
    short_spells.sort_by(f64::total_cmp);
    short_spells.pop();
    let usual_spell = stats::mean(&[&short_spells[..], &long_spells, &[1.0; 2]].concat());
    let [short, long] = sides;
    let (hits, misses) = (in_short / usual_spell, (short.len() as f64 - in_short) / usual_spell);
    // A side that keeps going back to the other's level needs more proof.
    let rate = (in_long + misses.min(1.0)) / (long.len() + 1) as f64;
    let places = if short.start == 0 || short.end == values.len() { 1 } else { values.len() };
    // This is the binomial's tail, for counts that need not be whole.
    in_short < SHORTEST_LEVEL as f64 || beta_reg(hits, misses + 1.0, rate) * places as f64 > CHANCE_RUN
}

/// Takes out the weakest cut until all that are left are significant. The first and last bounds are the series' ends.
fn prune(values: &[f64], sums: &Sums, least: f64, bounds: &mut Vec<usize>) {
    loop {
        let around = |index: usize| [bounds[index - 1], bounds[index], bounds[index + 1]];
        let strength = |index: &usize| {
            let [start, cut, end] = around(*index);
            sums.step(&(start..end), cut)
        };
        let weaker = |a: &usize, b: &usize| strength(a).total_cmp(&strength(b));
        let cuts = 1..bounds.len() - 1;
        let weakest = cuts.clone().min_by(weaker).filter(|index| strength(index) < least);
        let by_chance = || cuts.filter(|&index| is_chance_run(values, sums, around(index))).min_by(weaker);
        let Some(index) = weakest.or_else(by_chance) else { return };
        bounds.remove(index);
        for neighbour in (index - 1).max(1)..(index + 1).min(bounds.len() - 1) {
            let best = sums.best_step(&(bounds[neighbour - 1]..bounds[neighbour + 1]), SHORTEST_LEVEL);
            bounds[neighbour] = best.map_or(bounds[neighbour], |best| best.0);
        }
    }
}

/// The ramp that could stand for a staircase, with how much better it fits.
fn ramp_for(stairs: &[Segment], sums: &Sums, variance: f64) -> Option<(Segment, f64)> {
    let levels: Vec<_> = stairs.iter().flat_map(|stair| [stair.from, stair.to]).collect();
    if !levels.is_sorted() && !levels.iter().rev().is_sorted() {
        return None;
    }
    let points = stairs[0].points.start..stairs[stairs.len() - 1].points.end;
    let explained = |stair: &Segment| {
        let within = if stair.ramp.is_empty() {
            0.0
        } else {
            sums.ramp(&stair.points, stair.ramp.clone()).1 - RAMP_COST * variance
        };
        within + stair.points.len() as f64 * (sums.mean(&stair.points) - sums.mean(&points)).powi(2)
    };
    let by_steps: f64 = stairs.iter().map(explained).sum();
    let (ramp, by_ramp) = sums.best_ramp(&points, SHORTEST_RAMP)?;
    let changes = stairs.len() - 1 + stairs.iter().filter(|stair| !stair.ramp.is_empty()).count();
    let gain = (by_ramp - by_steps) / variance + STEP_COST * (changes - 1) as f64 - RAMP_COST;
    Some((ramp, gain))
}

fn segments(values: &[f64], sums: &Sums, thresholds: &Thresholds) -> Vec<Segment> {
    let (all, mut bounds) = (0..values.len(), vec![0]);
    propose(sums, all.clone(), thresholds.step / 4.0, &mut bounds);
    bounds.push(all.end);
    prune(values, sums, thresholds.step, &mut bounds);
    // A drift that is too slight to show as a step may still show as a line.
    let (line, by_line) = sums.ramp(&all, all.clone());
    let by_step = sums.best_step(&all, SHORTEST_LEVEL).map_or(0.0, |best| best.1);
    if bounds.len() == 2 && all.len() >= SHORTEST_RAMP && by_line > thresholds.line.max(by_step) {
        return vec![line];
    }
    let mut segments: Vec<_> = bounds.windows(2).map(|pair| sums.level(pair[0]..pair[1])).collect();
    loop {
        let runs =
            (0..segments.len()).flat_map(|first| (first + 2..=segments.len()).map(move |end| first..end));
        let ramps =
            runs.filter_map(|run| Some((ramp_for(&segments[run.clone()], sums, thresholds.variance)?, run)));
        let Some(((ramp, _), run)) =
            ramps.filter(|((_, gain), _)| *gain > 0.0).max_by(|(a, _), (b, _)| a.1.total_cmp(&b.1))
        else {
            return segments;
        };
        segments.splice(run, [ramp]);
    }
}

impl Fit {
    /// `tail` is the chance of a false change that this series may have. `persistence` is the least to assume.
    pub fn new(values: &[f64], tail: f64, persistence: f64) -> Option<Self> {
        let length = Some(values.len() as f64).filter(|_| values.len() >= SHORTEST_SERIES)?;
        let levels = spikes::running_medians(values);
        let (noise, sums) = (spikes::rough_noise(values), Sums::new(&[]));
        let mut fit =
            Self { segments: Vec::new(), noise, persistence, sensitivity: 0.0, sums, variance: 0.0 };
        for pass in 0..=REFITS {
            // Noise that lingers from night to night averages out more slowly.
            let lingering =
                (fit.persistence - 1.5 / length.sqrt()).max(persistence).clamp(0.0, MOST_PERSISTENCE);
            let variance = fit.noise.powi(2) * (1.0 + lingering) / (1.0 - lingering);
            let freedom = EFFICIENCY * (length - fit.segments.len() as f64) * (1.0 - lingering.powi(2))
                / (1.0 + lingering.powi(2));
            let least = |places: f64| {
                let deviations =
                    if pass == 0 { FIRST_THRESHOLD } else { robust::deviations_for(tail / places, freedom) };
                deviations.powi(2) * variance
            };
            let thresholds = Thresholds { step: least(length), line: least(8.0), variance };
            (fit.sums, fit.variance) = (Sums::new(&spikes::removed(values, &levels, fit.noise)), variance);
            fit.segments = segments(values, &fit.sums, &thresholds);
            fit.sensitivity =
                (thresholds.step / SHORTEST_LEVEL as f64 / (1.0 - SHORTEST_LEVEL as f64 / length)).sqrt();
            fit.measure_noise(values);
        }
        Some(fit)
    }

    fn measure_noise(&mut self, values: &[f64]) {
        let (mut residuals, length) = (self.residuals(values), values.len() as f64);
        self.noise = spikes::noise(&residuals) * (length / (length - self.segments.len() as f64)).sqrt();
        residuals
            .iter_mut()
            .filter(|residual| residual.abs() > SPIKE * self.noise)
            .for_each(|spike| *spike = 0.0);
        let products: Vec<_> = residuals.windows(2).map(|pair| pair[0] * pair[1]).collect();
        let seen = stats::mean(&products) / self.noise.powi(2);
        // A fit takes up some of what lingers.
        self.persistence = seen + (1.0 + 4.0 * seen) / length;
    }

    /// The ramp that could stand for the step between two levels, and how much worse it fits, in variances.
    pub fn as_ramp(&self, pair: &[Segment]) -> Option<(Segment, f64)> {
        ramp_for(pair, &self.sums, self.variance).map(|(ramp, gain)| (ramp, -gain))
    }

    /// The two levels that could stand for a ramp, and how much worse they fit.
    pub fn as_step(&self, ramp: &Segment) -> Option<([Segment; 2], f64)> {
        let (cut, _) = self.sums.best_step(&ramp.points, SHORTEST_LEVEL)?;
        let pair = [ramp.points.start..cut, cut..ramp.points.end].map(|points| self.sums.level(points));
        let (_, gain) = ramp_for(&pair, &self.sums, self.variance)?;
        Some((pair, gain))
    }

    /// From its lowest level to its highest.
    pub fn span(&self) -> f64 {
        let levels = self.levels();
        stats::quantile(&levels, 1.0) - stats::quantile(&levels, 0.0)
    }

    pub fn levels(&self) -> Vec<f64> {
        self.segments
            .iter()
            .flat_map(|segment| segment.points.clone().map(|point| segment.at(point)))
            .collect()
    }

    pub fn residuals(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(self.levels()).map(|(value, level)| value - level).collect()
    }
}
