//! Summaries of samples, and the rule for when to stop taking them. Empty input gives NaN.

/// The median's standard error, relative to it, above which a result is flagged.
pub const NOISY: f64 = 0.05;
/// The same, above which a result has no rate.
pub const TOO_NOISY: f64 = 0.5;

/// Fewer samples than this say nothing of their spread.
pub const LEAST_FOR_SPREAD: usize = 3;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample standard deviation; zero for a single value.
pub fn standard_deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (values.len().max(2) - 1) as f64).sqrt()
}

pub fn quantile(values: &[f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The interquartile range over the median.
pub fn spread(values: &[f64]) -> f64 {
    (quantile(values, 0.75) - quantile(values, 0.25)) / median(values)
}

/// The median's standard error relative to it. For normal data that is 1.253 σ / √n, and the
/// interquartile range is 1.349 σ.
pub fn median_uncertainty(values: &[f64]) -> f64 {
    1.253 / 1.349 * spread(values) / (values.len() as f64).sqrt()
}

/// The medians of the first and the last third of some samples, if most of one third lies over a quarter
/// beyond most of the other.
pub fn drift(samples: &[f64]) -> Option<[f64; 2]> {
    let third = samples.len().div_ceil(3);
    let ends @ [early, late] = [&samples[..third], &samples[samples.len() - third..]];
    // Quartiles of two or three samples say little, so there the nearest ones must be apart.
    let inset = if third < 4 { 0.0 } else { 0.25 };
    let is_beyond = |slow, quick| quantile(slow, inset) > 1.25 * quantile(quick, 1.0 - inset);
    (third > 1 && (is_beyond(late, early) || is_beyond(early, late))).then(|| ends.map(median))
}

/// Whether sampling may end: once the median is known to 1%, or when time is up.
pub fn enough(samples: &[f64], elapsed_s: f64) -> bool {
    match samples.len() {
        0..3 => false,
        3..5 => elapsed_s >= 10.0,
        5..10 => elapsed_s >= 2.0,
        _ => elapsed_s >= 2.0 || (elapsed_s >= 0.25 && median_uncertainty(samples) <= 0.01),
    }
}

/// How many iterations of this length make a sample of about 5 ms, in which the final wait does not count.
pub fn batch_size(iteration_s: f64) -> u64 {
    ((0.005 / iteration_s) as u64).clamp(1, 1024)
}
