//! The magnitude that each number's error is measured against.
//!
//! A number may be small because its terms cancelled, and it is then as far off as its larger peers. Or it may be of a
//! smaller kind, such as one field of a struct or one part of an array. So it is judged by the numbers of its own lane,
//! and by less if all those in its column, in its stretch, or in its own place under both seeds are smaller.

use crate::check::numbers::{median_magnitude, sample_of_lane};
use crate::manifest::element::Element;
use common::results::stats;
use rayon::prelude::*;

/// A stretch and a column have this many numbers, or more.
const GROUP: usize = 32;
/// So many that are not zero cannot all be small by chance.
const FEWEST_WITNESSES: usize = GROUP / 2;
/// One place may be this much smaller than its kind by chance, under both seeds.
const CHANCE: f64 = 1000.0;
/// Most structs and short rows divide this, whatever the buffer's length.
const USUAL_PERIOD: usize = 240;
const MOST_PERIODS: usize = 8;
/// A right kernel may be off by so many times what the last bits of the inputs do to the reference.
pub const NOISE_ALLOWANCE: f64 = 16.0;

/// What the reference made of one number. Each is NaN where it is unwritten.
#[derive(Clone, Copy)]
pub struct Observation {
    /// Under each seed.
    pub values: [f64; 2],
    /// How far the first moved when the inputs lost their last bits.
    pub noise: f64,
}

pub struct Scales {
    lanes: Vec<Lane>,
    /// Each number's scale over its lane's.
    shares: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Lane {
    scale: f64,
    noise: f64,
}

/// The longest periods that leave a whole group in each column. Any shorter one that divides the count divides one of these.
fn periods(count: usize) -> Vec<usize> {
    let low = (1..=count.isqrt()).filter(|&divisor| count.is_multiple_of(divisor));
    let mut heights = Vec::<usize>::new();
    for height in
        low.clone().chain(low.rev().map(|divisor| count / divisor)).filter(|&height| height >= GROUP)
    {
        heights.extend((!heights.iter().any(|&known| height.is_multiple_of(known))).then_some(height));
    }
    heights.into_iter().take(MOST_PERIODS).map(|height| count / height).chain([USUAL_PERIOD]).collect()
}

/// The largest of a group's magnitudes, if enough of them tell of its kind.
#[derive(Clone, Copy, Default)]
struct Group {
    largest: f32,
    witnesses: u32,
}

impl Group {
    fn with(self, &magnitude: &f32) -> Self {
        Self {
            largest: self.largest.max(magnitude),
            witnesses: self.witnesses.saturating_add((magnitude > 0.0).into()),
        }
    }

    fn lower(self, share: &mut f32) {
        if self.witnesses as usize >= FEWEST_WITNESSES {
            *share = share.min(self.largest);
        }
    }
}

impl Scales {
    /// A number with little to go by, such as a zero, is judged by no less than `of_inputs`, their typical magnitude.
    pub fn new(
        element: Element,
        count: usize,
        of_inputs: f64,
        observe: impl Fn(usize) -> Observation + Sync,
    ) -> Self {
        let as_scale = |noise: f64| NOISE_ALLOWANCE * noise / element.scalar.default_tolerance();
        let samples: Vec<Vec<_>> = (0..element.lanes())
            .map(|lane| sample_of_lane(element, count, lane).map(&observe).collect())
            .collect();
        let of_buffer =
            median_magnitude(samples[..element.width].iter().flatten().map(|seen| seen.values[0]));
        let lane = |sample: &Vec<Observation>| {
            let own = median_magnitude(sample.iter().map(|seen| seen.values[0]));
            let noises: Vec<_> =
                sample.iter().map(|seen| seen.noise).filter(|noise| noise.is_finite()).collect();
            let noise = stats::quantile(&noises, 0.9).max(0.0);
            let scale = match sample.iter().filter(|seen| seen.values[0].is_normal()).count() {
                0 => of_buffer.min(of_inputs),
                1..FEWEST_WITNESSES => own.max(of_buffer),
                _ => own,
            };
            Lane { scale: scale.max(as_scale(noise).min(of_buffer)), noise }
        };
        let lanes: Vec<_> = samples.iter().map(lane).collect();
        let of_lane =
            |index: usize, magnitude: f64| (magnitude / lanes[index % lanes.len()].scale).min(1.0) as f32;
        let magnitude = |index: usize| {
            let Observation { values: [first, second], noise } = observe(index);
            of_lane(index, 0f64.max(first.abs()).max(second.abs()).max(as_scale(noise)))
        };
        let magnitudes: Vec<_> = (0..count).into_par_iter().with_min_len(1 << 14).map(magnitude).collect();
        let alone = |(index, &magnitude): (usize, &f32)| {
            (CHANCE as f32 * magnitude).max(of_lane(index, of_inputs)).min(1.0)
        };
        let mut shares: Vec<_> = magnitudes.par_iter().enumerate().with_min_len(1 << 14).map(alone).collect();
        for (shares, magnitudes) in shares.chunks_mut(GROUP).zip(magnitudes.chunks(GROUP)) {
            let stretch = magnitudes.iter().fold(Group::default(), Group::with);
            shares.iter_mut().for_each(|share| stretch.lower(share));
        }
        for period in periods(count) {
            let mut columns = vec![Group::default(); period];
            for row in magnitudes.chunks(period) {
                columns.iter_mut().zip(row).for_each(|(column, magnitude)| *column = column.with(magnitude));
            }
            for row in shares.chunks_mut(period) {
                columns.iter().zip(row).for_each(|(column, share)| column.lower(share));
            }
        }
        Self { lanes, shares }
    }

    #[inline]
    pub fn at(&self, index: usize) -> f64 {
        self.lanes[index % self.lanes.len()].scale * f64::from(self.shares[index])
    }

    /// What the last bits of the inputs do to most numbers of this one's kind.
    #[inline]
    pub fn noise_at(&self, index: usize) -> f64 {
        self.lanes[index % self.lanes.len()].noise * f64::from(self.shares[index])
    }
}
