//! Fitting a cost model's constants to timings.
//!
//! It is the pattern search of Hooke and Jeeves (1961, "Direct search solution of numerical and statistical problems"),
//! on the constants' logarithms. The models have kinks, at which a method that follows slopes stalls.

use crate::plan::facts::Facts;
use crate::plan::family::{Constants, Family};
use crate::tune::timings::Timing;
use anyhow::{Context, Result};
use common::results::stats;
use rayon::prelude::*;

/// Each constant is tried this much larger and smaller, until no such step helps.
const STEPS: [f64; 5] = [2.0, 1.4, 1.15, 1.05, 1.02];
/// Huber's loss counts errors past this in proportion, so that a few odd timings do not bend the fit.
const HUBER_DELTA: f64 = 0.05;
/// Holds a constant that the timings say little about near where it started.
const RIDGE: f64 = 2e-6;

pub struct Fit {
    pub constants: Constants,
    pub timings: usize,
    /// The median error of the estimates, as a share, with the constants in use and with the new ones.
    pub errors: [f64; 2],
    /// The same for the mean share of the best rate that the model's choice for each shape reaches.
    pub shares_of_best: [f64; 2],
}

fn huber(error: f64) -> f64 {
    if error < HUBER_DELTA { error * error / 2.0 } else { HUBER_DELTA * (error - HUBER_DELTA / 2.0) }
}

/// `None` unless the family has a model, and some of the timings are its own.
pub fn run(family: &Family, facts: Facts, timings: &[Timing]) -> Result<Option<Fit>> {
    let timings: Vec<_> = timings.iter().filter(|timing| timing.family == family.name).collect();
    let Some(model) = family.model.filter(|_| !timings.is_empty()) else { return Ok(None) };
    let estimates = |constants: &Constants| -> Result<Vec<f64>> {
        let estimate = (model.estimate)(constants)?;
        let all: Option<_> =
            timings.par_iter().map(|timing| estimate(facts, timing.gemm, &timing.knobs)).collect();
        all.with_context(|| format!("a timing of {} lacks a knob that its model needs", family.name))
    };
    let errors = |estimates: &[f64]| -> Vec<f64> {
        estimates
            .iter()
            .zip(&timings)
            .map(|(estimate, timing)| (estimate / timing.microseconds).ln().abs())
            .collect()
    };
    let start = (model.constants)()?;
    let loss = |constants: &Constants| -> Result<f64> {
        let moved = constants.values().zip(start.values()).filter(|(_, start)| **start > 0.0);
        let penalty: f64 = moved.map(|(own, start)| (own / start).ln().powi(2)).sum();
        Ok(stats::mean(&errors(&estimates(constants)?).into_iter().map(huber).collect::<Vec<_>>())
            + RIDGE * penalty)
    };
    let (mut constants, mut least) = (start.clone(), loss(&start)?);
    for step in STEPS {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (name, factor) in start.keys().flat_map(|name| [(name, step), (name, step.recip())]) {
                let mut trial = constants.clone();
                trial.entry(name.clone()).and_modify(|value| *value *= factor);
                let own = loss(&trial)?;
                if own < least {
                    (constants, least, has_moved) = (trial, own, true);
                }
            }
        }
    }
    let share_of_best = |estimates: &[f64]| {
        let both: Vec<_> = timings.iter().zip(estimates).collect();
        let shares = both.chunk_by(|a, b| a.0.gemm == b.0.gemm).filter_map(|shape| {
            let choice = shape.iter().min_by(|a, b| a.1.total_cmp(b.1))?.0.microseconds;
            Some(shape.iter().map(|(timing, _)| timing.microseconds).reduce(f64::min)? / choice)
        });
        stats::mean(&shares.collect::<Vec<_>>())
    };
    let both = [estimates(&start)?, estimates(&constants)?];
    Ok(Some(Fit {
        constants,
        timings: timings.len(),
        errors: both.each_ref().map(|estimates| stats::median(&errors(estimates)).exp_m1()),
        shares_of_best: both.each_ref().map(|estimates| share_of_best(estimates)),
    }))
}

#[test]
fn the_constants_in_use_follow_an_h200s_timings_and_a_fit_comes_closer() {
    let timings = crate::tune::timings::parse(include_str!("../../timings/h200.txt")).unwrap();
    for family in crate::FAMILIES.iter().filter(|family| family.model.is_some()) {
        // An H200 has an H100's processor.
        let Fit { errors: [in_use, fitted], shares_of_best: [share, _], .. } =
            run(family, crate::plan::samples::H100, &timings).unwrap().unwrap();
        assert!(
            in_use < 0.2 && fitted < in_use && share > 0.9,
            "{}: {in_use}, {fitted}, {share}",
            family.name
        );
    }
}
