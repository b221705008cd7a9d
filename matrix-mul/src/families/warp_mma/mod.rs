//! A layer on NVIDIA's tensor cores by `mma.sync`. `layer_tiles.cl` describes the tiles, which `hopper` shares.

use crate::gemm::{Gemm, NARROW, Shape};
use crate::plan::data::Argument::{self, A, B, C, Counters, Long, Word};
use crate::plan::data::{Plan, Summation};
use crate::plan::facts::Facts;
use crate::plan::family::{Family, Peak, Units, no_candidates};
use crate::plan::knobs;
use crate::plan::peak::PeakPlan;
use anyhow::Result;
use common::cl::Grid;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::{kernels, unsupported};

pub const FAMILY: Family = Family {
    name: "warp_mma",
    units: Units::Matrix,
    precisions: NARROW,
    kernels: kernels![
        "warp_mma/layer_tiles.cl",
        "warp_mma/mma.cl",
        "warp_mma/layer_mma.cl",
        "warp_mma/tensor_peak.cl"
    ],
    knobs: &[knobs::TILE_M.knob, knobs::TILE_N.knob, knobs::STAGES.knob, knobs::SPLIT_K.knob],
    switch: None,
    lacks,
    plan,
    candidates: no_candidates,
    model: None,
    peak: Peak::Resident(peak),
    tuning_key: None,
};

/// The first of NVIDIA's drivers to assemble fp8's `mma.sync`.
const FP8_DRIVER: u32 = 550;
const K_TILE_BYTES: usize = 64;
const CACHE_LINE: usize = 128;
const BAND: usize = 8;

fn lacks(facts: Facts, gemm: Gemm) -> Option<String> {
    let (capability, driver) = if gemm.a == Format::Fp8 { (89, FP8_DRIVER) } else { (80, 0) };
    if facts.ptx() < Some(capability) {
        return Some(format!("NVIDIA tensor cores of compute capability 8.{} or later", capability - 80));
    }
    (!facts.has_driver(driver)).then(|| format!("NVIDIA's driver {driver} or later"))
}

/// A plan with no step yet, for the instructions in the first file and a kernel in the second.
pub fn new_plan(
    gemm: Gemm,
    [instructions, file]: [&'static str; 2],
    macros: &[(&str, usize)],
    mut config: Config,
) -> Plan {
    config.note("unit", instructions.trim_end_matches(".cl"));
    let shared = [("BAND", BAND), ("EVEN_N", gemm.shape.n.is_multiple_of(2).into())];
    macros.iter().chain(&shared).for_each(|(name, value)| config.define(name, value));
    Plan {
        // Tensor cores truncate, which counts twice, once for each instruction and for each of its terms.
        summation: Summation {
            has_short_sums: gemm.a == Format::Fp8,
            ..Summation::of(gemm.shape.k / 4 + 96)
        },
        ..Plan::new(gemm, &["layer_tiles.cl", instructions, file], config)
    }
}

/// A and B with rows that start at multiples of 16 bytes, and the bytes from one row to the next.
pub fn aligned(Gemm { shape, a: format, .. }: Gemm, plan: &mut Plan) -> ([Argument; 2], usize) {
    let bytes = shape.k * format.bytes();
    if bytes.is_multiple_of(16) {
        return ([A, B], bytes);
    }
    let pitch = bytes.next_multiple_of(if bytes > 4 * CACHE_LINE { CACHE_LINE } else { 16 });
    let pad = |(matrix, rows)| {
        let padded = plan.add_scratch(rows * pitch);
        plan.add_step(
            "pad_rows",
            Grid::covering(rows * pitch / 16, 256),
            &[matrix, padded, Word(rows), Word(shape.k), Long(pitch)],
        );
        padded
    };
    ([(A, shape.m), (B, shape.n)].map(pad), pitch)
}

/// As many splits as are wanted, or fewer so that none is empty.
pub fn even_splits(steps: usize, wanted: usize) -> usize {
    steps.div_ceil(steps.div_ceil(wanted))
}

/// The largest tile that the shape fills, and that leaves no compute unit idle where a smaller one would not.
fn usual_tile(Facts { compute_units, .. }: Facts, shape: Shape) -> [usize; 2] {
    let within = |most: usize| [shape.m, shape.n].map(|side| side.next_power_of_two().clamp(16, most));
    let [m, n] = within(128);
    if shape.m.div_ceil(m) * shape.n.div_ceil(n) >= compute_units { [m, n] } else { within(64) }
}

fn plan(facts: Facts, gemm @ Gemm { shape, a: format, .. }: Gemm, mut config: Config) -> Result<Plan> {
    let usual = usual_tile(facts, shape);
    let (m, n) = (config.choose(knobs::TILE_M, usual[0]), config.choose(knobs::TILE_N, usual[1]));
    if [m, n].iter().any(|side| !side.is_power_of_two() || !(16..=128).contains(side)) {
        unsupported!("tile_m and tile_n must be powers of two from 16 to 128");
    }
    // Four warps, where the tile has as many strips.
    let warps_n = (if m >= 32 { 2 } else { 4 }).min(n / 16);
    let (strip_n, warps_m) = (n / warps_n, (4 / warps_n).min(m / 16));
    let stage_bytes = (m + n) * K_TILE_BYTES;
    let stages = config.choose(knobs::STAGES, (facts.reported_local_room() / stage_bytes).min(8));
    if stages < 2 {
        unsupported!("stages must be at least 2");
    }
    let (tiles, steps) =
        (shape.m.div_ceil(m) * shape.n.div_ceil(n), (shape.k * format.bytes()).div_ceil(K_TILE_BYTES));
    let splits = even_splits(
        steps,
        config.choose(knobs::SPLIT_K, (2 * facts.compute_units / tiles).min(steps / 16).clamp(1, 32)),
    );
    let macros = [("STRIP_N", strip_n), ("BLOCKS", m / 16 / warps_m), ("SPLIT_K", (splits > 1).into())];
    let mut plan = Plan {
        local_bytes: stages * stage_bytes,
        ..new_plan(gemm, ["mma.cl", "layer_mma.cl"], &macros, config)
    };
    let (([a, b], pitch), split_tiles) = (aligned(gemm, &mut plan), if splits > 1 { tiles } else { 0 });
    let sums = plan.add_scratch((4 * split_tiles * splits * m * n).max(4));
    plan.counters = (split_tiles * m / 16 * warps_n).max(1);
    let sizes = [Word(shape.m), Word(shape.n), Word(steps), Word(splits), Long(pitch)];
    plan.add_step(
        "gemm",
        Grid::groups(tiles * splits, 32 * warps_m * warps_n),
        &[[a, b, C, sums, Counters], sizes].concat(),
    );
    Ok(plan)
}

fn peak(facts: Facts, gemm: Gemm, operations: u64, config: Config) -> Result<PeakPlan> {
    let macros = [("TILE_M", 128), ("TILE_N", 128), ("STRIP_N", 64), ("BLOCKS", 4), ("SPLIT_K", 0)];
    let plan = new_plan(gemm, ["mma.cl", "tensor_peak.cl"], &macros, config);
    let block = Shape { m: 128, k: K_TILE_BYTES / gemm.a.bytes(), n: 128 };
    Ok(PeakPlan::new(plan, block, [2 * facts.compute_units, 128], operations))
}
