//! Measures of scatter that a few wild values cannot move.

use common::results::stats;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The median absolute deviation, scaled to be the standard deviation of normal values.
pub fn deviation(values: &[f64]) -> f64 {
    let centre = stats::median(values);
    1.4826 * stats::median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

/// How many deviations chance exceeds, on one side, with this probability.
pub fn deviations_for(tail: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |student| -student.inverse_cdf(tail))
}
