//! Least-squares fits to any stretch of a series, each in constant time.

use std::ops::Range;

/// A ramp's ends are sought among about so many places.
const KNOTS: usize = 24;

/// The running sums of the values, and of each times its position.
pub struct Sums(Vec<[f64; 2]>);

/// A stretch that is level, but for an even change over some part of it.
#[derive(Clone, Debug)]
pub struct Segment {
    pub points: Range<usize>,
    /// Empty where it is level throughout.
    pub ramp: Range<usize>,
    pub from: f64,
    pub to: f64,
}

impl Segment {
    pub fn at(&self, point: usize) -> f64 {
        let climbed = (point + 1).saturating_sub(self.ramp.start) as f64 / (self.ramp.len() + 1) as f64;
        self.from + (self.to - self.from) * climbed.min(1.0)
    }
}

impl Sums {
    pub fn new(values: &[f64]) -> Self {
        let running = values.iter().zip(0u32..).scan([0.0; 2], |sums, (value, position)| {
            *sums = [sums[0] + value, sums[1] + value * f64::from(position)];
            Some(*sums)
        });
        Self(std::iter::once([0.0; 2]).chain(running).collect())
    }

    fn over(&self, points: &Range<usize>) -> [f64; 2] {
        [0, 1].map(|which| self.0[points.end][which] - self.0[points.start][which])
    }

    pub fn mean(&self, points: &Range<usize>) -> f64 {
        self.over(points)[0] / points.len() as f64
    }

    pub fn level(&self, points: Range<usize>) -> Segment {
        let mean = self.mean(&points);
        Segment { points, ramp: 0..0, from: mean, to: mean }
    }

    /// The sum of squares that a step at the cut explains.
    pub fn step(&self, points: &Range<usize>, cut: usize) -> f64 {
        let (before, after) = (points.start..cut, cut..points.end);
        (self.mean(&after) - self.mean(&before)).powi(2) * (before.len() * after.len()) as f64
            / points.len() as f64
    }

    /// The cut that explains the most, with that much. Both sides keep `shortest` points.
    pub fn best_step(&self, points: &Range<usize>, shortest: usize) -> Option<(usize, f64)> {
        let cuts = points.start + shortest..=points.end.checked_sub(shortest)?;
        cuts.map(|cut| (cut, self.step(points, cut))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The regression on a weight that climbs from 0 to 1 over the ramp, with the sum of squares that it explains.
    pub fn ramp(&self, points: &Range<usize>, ramp: Range<usize>) -> (Segment, f64) {
        let [all, climbing, after] =
            [points.len(), ramp.len(), points.end - ramp.end].map(|count| count as f64);
        let [on_ramp, moment] = self.over(&ramp);
        let weights = climbing / 2.0 + after;
        let squares = climbing * (2.0 * climbing + 1.0) / (6.0 * (climbing + 1.0)) + after;
        let products = (moment - (ramp.start as f64 - 1.0) * on_ramp) / (climbing + 1.0)
            + self.over(&(ramp.end..points.end))[0];
        let covariance = products - weights * self.mean(points);
        let rise = covariance / (squares - weights * weights / all);
        let from = self.mean(points) - rise * weights / all;
        (Segment { points: points.clone(), ramp, from, to: from + rise }, rise * covariance)
    }

    pub fn best_ramp(&self, points: &Range<usize>, shortest: usize) -> Option<(Segment, f64)> {
        let stride = points.len().div_ceil(KNOTS);
        let ends =
            |start: usize| (start + shortest..=points.end).rev().step_by(stride).map(move |end| start..end);
        let ramps = points.clone().step_by(stride).flat_map(ends);
        ramps.map(|ramp| self.ramp(points, ramp)).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}
