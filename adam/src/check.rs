//! Judging the device's p, m and v.

use crate::estimate::Estimate;
use crate::problem::{Input, Problem};
use crate::reference::{Bounded, LANES, Reference};
use crate::variants::State;
use anyhow::Result;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::cl::Context;
use common::output::progress;
use rayon::prelude::*;

/// How many single steps the sample may take: about a second's worth for each core.
const STEP_BUDGET: f64 = 5e8;
/// The original's tolerance. Nothing further off passes, even where rounding could explain it.
const LARGEST_TOLERANCE: f64 = 1e-3;

/// The mean of p.
#[derive(Clone, Copy, Default)]
pub struct Checksums {
    pub host: f64,
    pub device: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Errors {
    /// Against what rounding can explain.
    pub rounding: Worst,
    /// Against that and the original's tolerance.
    capped: Worst,
}

impl Errors {
    #[inline]
    pub fn with(
        mut self,
        array: &'static str,
        index: usize,
        found: f32,
        Bounded { value, error, scale }: Bounded,
    ) -> Self {
        let comparison = Comparison {
            array,
            index,
            found: found.into(),
            expected: value,
            scale,
            tolerance: error / scale,
        };
        self.rounding.observe(comparison);
        self.capped
            .observe(Comparison { tolerance: comparison.tolerance.min(LARGEST_TOLERANCE), ..comparison });
        self
    }

    /// Judges a piece of an array on all cores.
    pub fn over(
        array: &'static str,
        first: usize,
        piece: &[f32],
        expected: impl Fn(usize) -> Bounded + Sync,
    ) -> Self {
        let elements = piece.par_iter().enumerate().with_min_len(1 << 14);
        let add = |errors: Self, (i, &found)| errors.with(array, first + i, found, expected(first + i));
        elements.fold(Self::default, add).reduce(Self::default, Self::merge)
    }

    pub fn merge(self, other: Self) -> Self {
        Self { rounding: self.rounding.merge(other.rounding), capped: self.capped.merge(other.capped) }
    }

    fn verdict(&self, coverage: f64, checksum: f64) -> Verdict {
        match self.capped.verdict_on_sample(coverage, checksum) {
            Verdict::Fail(_, reason) if self.rounding.passed() => Verdict::Unverified(format!(
                "f32 cannot follow the reference with these constants and so many steps: {reason}, which rounding \
                 can explain; use fewer steps or a larger --step-size"
            )),
            Verdict::Fail(..) => self.rounding.verdict(coverage, checksum),
            verdict => verdict,
        }
    }
}

/// The reference for p of some elements, each with its index.
fn replay(reference: &Reference, input: &Input, indices: &[usize]) -> Vec<(usize, Bounded)> {
    let bar = progress::bar("checking", indices.len() as u64);
    let mut replayed = vec![(0, Bounded::default()); indices.len()];
    // Long runs keep the cores from meeting at the bar.
    let run = (indices.len() / 256).next_multiple_of(LANES).max(LANES);
    replayed.par_chunks_mut(run).zip(indices.par_chunks(run)).for_each(|(slots, indices)| {
        for (slots, some) in slots.chunks_mut(LANES).zip(indices.chunks(LANES)) {
            let elements: [_; LANES] =
                std::array::from_fn(|lane| input.element(some[lane.min(some.len() - 1)]));
            slots
                .iter_mut()
                .zip(some.iter().copied().zip(reference.p(&elements)))
                .for_each(|(slot, found)| *slot = found);
        }
        bar.inc(indices.len() as u64);
    });
    replayed
}

/// What a check of a sample needs in order to see every element.
struct Screen<'a> {
    input: &'a Input,
    estimate: Estimate,
    /// Of each run of this many elements, the one furthest from its estimate is replayed.
    run: usize,
}

impl Screen<'_> {
    fn estimate(&self, index: usize) -> f64 {
        self.estimate.p(self.input.element(index))
    }

    fn suspects(&self, first: usize, piece: &[f32]) -> Vec<usize> {
        let furthest = |(run, values): (usize, &[f32])| {
            let deviations = (first + run * self.run..)
                .zip(values)
                .map(|(i, &p)| (i, (f64::from(p) - self.estimate(i)).abs()));
            deviations.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
        };
        piece.par_chunks(self.run).enumerate().filter_map(furthest).collect()
    }
}

pub fn check(
    context: &Context,
    problem: &Problem,
    input: &Input,
    state: &State,
) -> Result<(Verdict, Checksums)> {
    let (reference, size) = (Reference::new(problem), problem.size);
    let affordable = ((STEP_BUDGET / problem.total_steps() as f64) as usize).max(2 * LANES);
    let screen = (size > affordable.max(2 * Estimate::LEAST_COST)).then(|| Screen {
        input,
        estimate: Estimate::new(&reference, affordable),
        run: size.div_ceil(affordable.div_ceil(8)),
    });
    let sample = screen.as_ref().map(|_| sample_indices(size, affordable));
    let (mut errors, mut host_sum, mut device_sum) = (Errors::default(), 0.0, 0.0);

    state.p.inspect(context, size, |first, piece| {
        let range = first..first + piece.len();
        let chosen: Vec<_> = match &sample {
            Some(sample) => sample.iter().copied().filter(|index| range.contains(index)).collect(),
            None => range.clone().collect(),
        };
        let replayed = replay(&reference, input, &chosen);
        let suspects = screen
            .iter()
            .flat_map(|screen| replay(&reference, input, &screen.suspects(first, piece)))
            .collect::<Vec<_>>();
        let judged = replayed.par_iter().with_min_len(1 << 14).chain(&suspects);
        let judged = judged.fold(Errors::default, |errors, &(i, p)| errors.with("p", i, piece[i - first], p));
        errors = errors.merge(judged.reduce(Errors::default, Errors::merge));
        host_sum += match screen.as_ref().zip(sample.as_ref()) {
            // The estimates of all, corrected by the sample's mean error.
            Some((screen, sample)) => {
                let errors: f64 = replayed.iter().map(|&(i, p)| p.value - screen.estimate(i)).sum();
                range.into_par_iter().map(|index| screen.estimate(index)).sum::<f64>()
                    + errors * size as f64 / sample.len() as f64
            }
            None => replayed.iter().map(|(_, p)| p.value).sum(),
        };
        device_sum += piece.iter().map(|&p| f64::from(p)).sum::<f64>();
    })?;
    state.m.inspect(context, size, |first, piece| {
        errors = errors.merge(Errors::over("m", first, piece, |index| reference.m(input.element(index))));
    })?;
    state.v.inspect(context, size, |first, piece| {
        errors = errors.merge(Errors::over("v", first, piece, |index| reference.v(input.element(index))));
    })?;

    let checksums = Checksums { host: host_sum / size as f64, device: device_sum / size as f64 };
    let coverage = sample.map_or(size, |sample| sample.len()) as f64 / size as f64;
    Ok((errors.verdict(coverage, checksums.device), checksums))
}
