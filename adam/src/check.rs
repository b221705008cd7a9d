//! Judging the device's p, m and v.

use crate::problem::{Input, Problem};
use crate::reference::{Journey, LANES, Reference};
use crate::variants::State;
use anyhow::Result;
use common::cl::Context;
use common::output::progress;
use common::verify::{Comparison, Verdict, Worst, sample_indices};
use rayon::prelude::*;

/// How many single steps the reference may take: about a second's worth for each core.
const STEP_BUDGET: f64 = 5e8;
const LARGEST_TOLERANCE: f64 = 1e-3;
const EPSILON: f64 = f32::EPSILON as f64;
/// Below this m and v are near the subnormals, where f32 has no relative accuracy.
const SMALLEST_SCALE: f64 = 1e-30;

/// The mean of p.
#[derive(Clone, Copy, Default)]
pub struct Checksums {
    /// Where p was sampled, this is the device's mean less the mean error of the sample.
    pub host: f64,
    pub device: f64,
}

/// Each step may round the same way by an ulp.
fn step_tolerance(problem: &Problem) -> f64 {
    (1e-6 + EPSILON * problem.total_steps() as f64).min(LARGEST_TOLERANCE)
}

fn compare_p(problem: &Problem, index: usize, found: f32, journey: Journey) -> Comparison {
    // p stays within 2 under the default constants; others can carry it to where ulps are larger.
    let scale = (journey.furthest / 2.0).max(1.0);
    // 1 - beta^t cancels in f32, and that error scales each change of p.
    let cancellation = EPSILON / f64::from(1.0 - problem.constants.beta1.max(problem.constants.beta2));
    let tolerance =
        (step_tolerance(problem) + cancellation * journey.distance / scale).min(LARGEST_TOLERANCE);
    Comparison { array: "p", index, found: found.into(), expected: journey.p, scale, tolerance }
}

/// The elements of a piece of p to replay: a sample, and some of those that look unwritten or broken.
fn chosen_elements(piece: &[f32], before: &[f32], share: f64) -> Vec<usize> {
    let count = ((piece.len() as f64 * share) as usize).max(2 * LANES);
    let mut chosen = sample_indices(piece.len(), count);
    if count < piece.len() {
        chosen.extend((0..piece.len()).filter(|&i| !piece[i].is_finite()).take(1));
        chosen.extend((0..piece.len()).filter(|&i| piece[i] == before[i]).take(LANES));
    }
    chosen
}

pub fn check(
    context: &Context,
    problem: &Problem,
    input: &Input,
    state: &State,
) -> Result<(Verdict, Checksums)> {
    let (reference, size) = (Reference::new(problem, input), problem.size);
    let share = (STEP_BUDGET / problem.total_steps() as f64 / size as f64).min(1.0);
    let bar = progress::bar("checking", (size as f64 * share) as u64);
    let (mut worst, mut replayed) = (Worst::default(), 0);
    let (mut found_sum, mut expected_sum, mut device_sum) = (0.0, 0.0, 0.0);

    state.p.inspect(context, size, |first, piece| {
        let mut chosen = chosen_elements(piece, &input.p[first..], share);
        chosen.iter_mut().for_each(|index| *index += first);
        let replay = |indices: &[usize]| {
            let comparisons = indices.iter().zip(reference.journeys(indices));
            comparisons.map(|(&i, journey)| compare_p(problem, i, piece[i - first], journey)).fold(
                (Worst::default(), 0.0, 0.0),
                |(worst, found, expected), one| {
                    (worst.merge(Worst::from_iter([one])), found + one.found, expected + one.expected)
                },
            )
        };
        let (piece_worst, found, expected) = chosen
            .par_chunks(LANES)
            .map(replay)
            .inspect(|_| bar.inc(LANES as u64))
            .reduce(Default::default, |a, b| (a.0.merge(b.0), a.1 + b.1, a.2 + b.2));
        worst = worst.merge(piece_worst);
        replayed += chosen.len();
        found_sum += found;
        expected_sum += expected;
        device_sum += piece.iter().map(|&p| f64::from(p)).sum::<f64>();
    })?;

    let tolerance = step_tolerance(problem);
    for (array, buffer) in [("m", &state.m), ("v", &state.v)] {
        buffer.inspect(context, size, |first, piece| {
            worst = worst.merge(Worst::over(piece.len(), |i| {
                let index = first + i;
                let expected = if array == "m" { reference.m(index) } else { reference.v(index) };
                let scale = expected.max(SMALLEST_SCALE);
                Comparison { array, index, found: piece[i].into(), expected, scale, tolerance }
            }));
        })?;
    }

    let device = device_sum / size as f64;
    let sampling_error = found_sum / replayed as f64 - device;
    let host = expected_sum / replayed as f64 - if sampling_error.is_finite() { sampling_error } else { 0.0 };
    let checksums = Checksums { host, device };
    Ok((worst.verdict((replayed as f64 / size as f64).min(1.0), device), checksums))
}
