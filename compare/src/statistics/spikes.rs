//! Single bad nights in a series, found by a Hampel filter: a value is replaced if it is far from the running median.

use crate::statistics::robust;
use common::results::stats;

/// A value that is so many deviations from its neighbours is a spike.
pub const SPIKE: f64 = 3.5;
/// The running median over so many values follows any level that lasts five nights, and no shorter one.
const WINDOW: usize = 9;
/// At either end a level need last only so long, if all of it is so many deviations from the one beside it.
pub const SHORTEST_LEVEL: usize = 3;
const CLEAR: f64 = 2.5;
/// No series is taken to be steadier than this.
const LEAST_NOISE: f64 = 0.001;

/// The standard deviation of the values that are not spikes, around zero.
pub fn noise(residuals: &[f64]) -> f64 {
    let within = |deviation: f64| {
        let kept = residuals.iter().filter(|residual| residual.abs() <= SPIKE * deviation);
        stats::mean(&kept.map(|residual| residual * residual).collect::<Vec<_>>()).sqrt().max(LEAST_NOISE)
    };
    (0..3).fold(robust::deviation(residuals).max(LEAST_NOISE), |deviation, _| within(deviation))
}

/// The noise, from the differences of neighbours, which steps and drifts hardly touch.
pub fn rough_noise(values: &[f64]) -> f64 {
    noise(&values.windows(2).map(|pair| (pair[1] - pair[0]) / 2f64.sqrt()).collect::<Vec<_>>())
}

pub fn running_medians(values: &[f64]) -> Vec<f64> {
    let width = WINDOW.min(values.len());
    let window =
        |index: usize| &values[index.saturating_sub(WINDOW / 2).min(values.len() - width)..][..width];
    (0..values.len()).map(|index| stats::median(window(index))).collect()
}

/// Lets the first few values keep a level of their own, if they clearly have one.
fn keep_first_level(values: &[f64], levels: &mut [f64], noise: f64) {
    let stand_apart = |&length: &usize| {
        let (first, rest) = values.split_at(length);
        let beside = stats::median(&rest[..WINDOW.min(rest.len())]);
        [1.0, -1.0].iter().any(|sign| first.iter().all(|value| sign * (value - beside) > CLEAR * noise))
    };
    let lengths = SHORTEST_LEVEL..=(WINDOW / 2).min(values.len() - SHORTEST_LEVEL);
    if let Some(length) = lengths.rev().find(stand_apart) {
        levels[..length].fill(stats::median(&values[..length]));
    }
}

/// The series with each spike replaced by the level around it.
pub fn removed(values: &[f64], running_medians: &[f64], noise: f64) -> Vec<f64> {
    let (mut values, mut levels) = (values.to_vec(), running_medians.to_vec());
    for _end in 0..2 {
        keep_first_level(&values, &mut levels, noise);
        values.reverse();
        levels.reverse();
    }
    let kept = |(value, level): (f64, f64)| if (value - level).abs() > SPIKE * noise { level } else { value };
    values.into_iter().zip(levels).map(kept).collect()
}
