//! How much of a model is timed, and whether all of it would fit.
//!
//! With some of the layers goes the same share of the vocabulary. So all the work shrinks alike, and one factor scales the time.

use crate::args::Layers;
use crate::model::shape::{Model, Projection, Shape};
use crate::problem::Problem;
use anyhow::{Result, anyhow};
use common::base::error::DoesNotFit;
use common::base::text::bytes;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::format::Format;
use common::measure::ladder::Capacity;

/// A model runs whole if that is likely to take up to the first. Otherwise its layers should take the second, on a GPU
/// and on a CPU. A GPU needs the longer run to meet its power cap as the whole model would.
const WHOLE_S: f64 = 1.0;
const PORTION_S: [f64; 2] = [0.3, 0.075];
/// A pass also has launches outside its layers, whose time is scaled with theirs. In a pass this long they do not count.
const SHORTEST_PASS_S: f64 = 3e-3;
/// The rest is for the driver and the display.
const USABLE_PERCENT: u128 = 90;
/// The reference's patterns and rows.
const HOST_BYTES: u128 = 256 << 20;

fn with_layers(problem: Problem, layers: usize) -> Problem {
    let vocabulary = (problem.shape.vocabulary * layers).div_ceil(problem.shape.layers).next_multiple_of(8);
    Problem { shape: Shape { layers, vocabulary, ..problem.shape }, ..problem }
}

/// The activations, and no less than the products need for their own copies of their operands.
fn working_bytes(problem: Problem) -> u128 {
    let gemms = Projection::ALL.map(|projection| problem.gemm(projection, problem.longest_pass()));
    let of_product = |gemm: &matrix_mul::Gemm| {
        let [a, b, c] = gemm.dequantised().bytes();
        3 * a + 2 * c + if gemm.shape.m > 16 { b } else { 0 }
    };
    gemms.iter().map(of_product).sum()
}

fn demand(problem: Problem) -> Demand {
    let cache = problem.cache_bytes(problem.context());
    let largest = Projection::ALL.iter().flat_map(|&own| problem.gemm(own, problem.longest_pass()).bytes());
    Demand {
        largest_buffer: largest.fold(cache, u128::max),
        device: problem.weight_bytes() + cache * problem.shape.layers as u128 + working_bytes(problem),
        host: HOST_BYTES + 16 * (problem.context() * problem.shape.head_size) as u128,
    }
}

/// Refuses so many layers if they do not fit, and says how deep a cache would.
fn admit_layers(problem: Problem, layers: usize, device: &Device) -> Result<Problem> {
    let timed = with_layers(problem, layers);
    let at_depth = |depth: u64| demand(Problem { depth: depth.min(1 << 40) as usize, ..timed });
    let explained = |error: anyhow::Error| {
        let cure = match error.to_string() {
            text if text.ends_with(|last: char| last.is_ascii_digit()) => format!("{text}, as -d"),
            text => format!(
                "{text}, or use a smaller {}",
                if layers > 1 { "--layers" } else { "--model, --batch or --ubatch-size" }
            ),
        };
        let all = problem.shape.layers;
        anyhow!(DoesNotFit(if layers < all {
            format!("with {layers} of {all} layers, {cure}")
        } else {
            cure
        }))
    };
    admission::require(device, demand(timed), at_depth).map(|()| timed).map_err(explained)
}

/// How many of `all` layers are worth timing, if together they would take so long for so many passes.
fn quick_layers(all: usize, likely_s: f64, passes: usize, is_cpu: bool) -> usize {
    let portion_s = PORTION_S[usize::from(is_cpu)];
    let wanted_s =
        if likely_s <= WHOLE_S { likely_s } else { portion_s.max(passes as f64 * SHORTEST_PASS_S) };
    ((all as f64 * wanted_s / likely_s).ceil() as usize).min(all)
}

/// The part of the problem to time. The device is about `speed` times as fast as its f32 multiply-adds.
pub fn timed(problem: Problem, asked: Option<Layers>, device: &Device, speed: f64) -> Result<Problem> {
    let (all, work, capacity) = (problem.shape.layers, problem.work(), Capacity::of(device));
    let layers = match asked {
        Some(Layers::All) => all,
        Some(Layers::UpTo(most)) => most.min(all),
        None => {
            let computing_s = work.flops as f64 / (speed * capacity.operations_per_s);
            let likely_s = computing_s.max(work.bytes as f64 / (speed.min(1.0) * capacity.bytes_per_s));
            let quick = quick_layers(all, likely_s, problem.passes().len(), capacity.is_cpu);
            let passing =
                u128::from(capacity.caches.bytes_to_pass()).div_ceil(with_layers(problem, 1).weight_bytes());
            let room = admission::room(device) * USABLE_PERCENT / 100;
            let fits = |&layers: &usize| {
                demand(with_layers(problem, layers)).device + HOST_BYTES <= room
                    && admit_layers(problem, layers, device).is_ok()
            };
            (1..=quick.max(passing as usize).min(all)).rfind(fits).unwrap_or(1)
        }
    };
    admit_layers(problem, layers, device)
}

/// What the whole model leaves of a device's memory.
pub struct Fit {
    pub weight_bytes: u128,
    memory: u128,
    /// The longest context whose cache fits beside the weights.
    pub context: u128,
}

impl Fit {
    pub fn of(model: &Model, problem: Problem, device: &Device) -> Self {
        let embedding = if model.ties_embedding { 0 } else { problem.matrix_bytes(Projection::Logits) };
        let (weight_bytes, memory): (_, u128) =
            (problem.weight_bytes() + embedding, device.record.memory_bytes.unwrap_or(device.memory).into());
        let left = (memory * USABLE_PERCENT / 100).saturating_sub(weight_bytes);
        Self { weight_bytes, memory, context: left / (problem.cache_bytes(1) * problem.shape.layers as u128) }
    }

    pub fn sentence(&self, name: &str, weights: Format, sequences: usize) -> String {
        let each = if sequences > 1 { format!(" for each of {sequences} sequences") } else { String::new() };
        let verdict = match self.context {
            0 => format!("does not fit in the device's {}", bytes(self.memory)),
            context => format!(
                "fits in the device's {} with a context of up to {context} tokens{each}",
                bytes(self.memory)
            ),
        };
        format!("{name} in {} takes {}, and {verdict}.", weights.name(), bytes(self.weight_bytes))
    }
}

#[cfg(test)]
mod tests {
    use crate::portion::quick_layers;

    #[test]
    fn a_long_generation_keeps_enough_layers_in_each_pass() {
        assert_eq!(
            [(0.7, 128), (10.0, 1), (6.0, 1000), (2.0, 1000)]
                .map(|(all_s, passes)| quick_layers(32, all_s, passes, false)),
            [32, 1, 16, 32]
        );
    }
}
