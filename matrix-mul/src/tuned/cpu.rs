//! Block sizes and tasks for `tuned_cpu.cl`.

use crate::knobs;
use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::cl::Grid;
use common::real::Real;
use common::target::{Config, Target};
use common::{args, unsupported};

/// Packing a column of B costs about as much as multiplying it by this many rows, and a row of A by
/// this many columns.
const PACKING_COST: (usize, usize) = (16, 8);

/// The rows and columns of a task such that the last core finishes soonest.
fn task_size(Shape { m, n, .. }: Shape, cores: usize, [rows, strip, block_n]: [usize; 3]) -> (usize, usize) {
    let fewest_across = n.div_ceil(block_n);
    let widths =
        (fewest_across..fewest_across + cores).map(|across| n.div_ceil(across).next_multiple_of(strip));
    let sizes = widths
        .flat_map(|width| (1..=2 * cores).map(move |down| (m.div_ceil(down).next_multiple_of(rows), width)));
    let time = |&(height, width): &(usize, usize)| {
        let turns = (m.div_ceil(height) * n.div_ceil(width)).div_ceil(cores);
        turns * (height + PACKING_COST.0) * (width + PACKING_COST.1)
    };
    sizes.min_by_key(time).unwrap_or((rows, strip))
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let (device, Operands { shape, a, b, c, .. }) = (target.device, operands);
    let width = config.choose(knobs::WIDTH, device.simd_width() * 4 / size_of::<T>());
    let is_512_bits = width * size_of::<T>() >= 64;
    // The sums take 12 of AVX's 16 registers, and 24 of the 32 that AVX-512 and NEON have.
    let rows = config.choose(knobs::ROWS, if is_512_bits { 12 } else { 6 });
    let vectors = config.choose(knobs::VECTORS, if cfg!(target_arch = "aarch64") { 4 } else { 2 });
    let strip = vectors * width;

    let block_bytes = |block_k: usize, block_n: usize| size_of::<T>() * (block_k + 1) * block_n;
    // PoCL gives the size of the L2 cache as its local memory; some is left for A and C.
    let room = (device.local_memory / 5 * 3).max(device.local_memory.min(256 << 10));
    let fits = |&(block_k, block_n): &(usize, usize)| block_bytes(block_k, block_n) <= room;
    let blocks =
        [(576, 512), (384, 512), (384, 256), (384, 192), (256, 192), (256, 128), (128, 128), (64, 64)];
    let (block_k, block_n) = blocks.into_iter().find(fits).unwrap_or((32, 64));
    let block_k = config.choose(knobs::BLOCK_K, block_k);
    let block_n = config.choose(knobs::BLOCK_N, block_n) / strip * strip;
    config.define("BLOCK_N", block_n);
    // At 512 bits the strip is read faster than the hardware fetches it from L2.
    config.define("STRIP_AHEAD", if is_512_bits { 8 } else { 0 });

    if block_bytes(block_k, block_n) > device.local_memory {
        unsupported!("a block of {block_k} x {block_n} does not fit in the device's local memory");
    }

    let (task_m, task_n) = task_size(*shape, device.compute_units(), [rows, strip, block_n]);
    // Equal blocks, since a short last one would pay in full for its pass over C.
    let task_k = shape.k.div_ceil(shape.k.div_ceil(block_k)).next_multiple_of(16);
    config.note("task", vec![task_m, task_k, task_n]);
    let grid = Grid::groups(shape.m.div_ceil(task_m) * shape.n.div_ceil(task_n), 1);
    let [m, k, n] = shape.words();
    let arguments = args![a, b, c, m, k, n, task_m as u32, task_n as u32, task_k as u32];
    target.build_tuned(&["tuned_cpu.cl"], config)?.launch("gemm", grid, arguments).map(Steps::from)
}
