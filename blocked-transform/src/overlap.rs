//! How many queues a problem gains from, and how much a GPU copies at a time.

use crate::problem::Problem;
use common::device::Device;

/// With fewer iterations in all, a CPU spends more on lending memory to each queue than overlap gains.
const WORTH_OVERLAPPING: usize = 1 << 22;

/// Copies of fewer elements than this do not fill a GPU's link.
const FULL_TRANSFER: usize = 1 << 19;

/// Another pair of copies costs about what an H100 takes to move so many elements, or to iterate so often.
const ELEMENTS_PER_LANE: usize = 1 << 17;
const ITERATIONS_PER_LANE: usize = 1 << 10;

/// The host launches a kernel in about the time of either of these.
const ELEMENTS_PER_LAUNCH: f64 = 40_000.0;
const ITERATIONS_PER_LAUNCH: f64 = 2_048.0;

/// A CPU runs as many small kernels at once as it has cores; a GPU has two copy engines to feed.
pub fn most_queues(device: &Device) -> usize {
    if device.is_cpu() { device.compute_units().clamp(4, 32) } else { 8 }
}

pub fn queues_in_place(problem: Problem, device: &Device) -> usize {
    if problem.size.saturating_mul(problem.iterations) < WORTH_OVERLAPPING { 1 } else { most_queues(device) }
}

/// While the device waits for the host's launches, more queues hide nothing and make each launch dearer.
pub fn queues_staged(problem: Problem, device: &Device) -> usize {
    let launches_per_block =
        problem.block as f64 / ELEMENTS_PER_LAUNCH + problem.iterations as f64 / ITERATIONS_PER_LAUNCH;
    if launches_per_block > 1.0 { lanes(problem, device) } else { 1 }
}

pub fn blocks_per_transfer(problem: Problem, device: &Device, queues: usize) -> usize {
    let share = problem.size.div_ceil(lanes(problem, device).max(queues));
    share.min(FULL_TRANSFER).div_ceil(problem.block)
}

/// How many parts of the data are each worth copies of their own.
fn lanes(problem: Problem, device: &Device) -> usize {
    (problem.size / ELEMENTS_PER_LANE)
        .max(problem.iterations / ITERATIONS_PER_LANE)
        .clamp(1, most_queues(device))
}
