//! Tiles for `tuned_direct.cl`, which documents the parameters.

use crate::gemm::Gemm;
use crate::plan::data::Argument::{A, B, C};
use crate::plan::data::{Plan, Summation};
use crate::plan::facts::{Facts, Gpu};
use crate::plan::knobs;
use crate::plan::pipeline::{copy_unit, tiles, width};
use common::cl::Grid;
use common::kernel::config::Config;
use common::kernel::format::Format;

const SHORT_K: usize = 16;
const LONG_K: usize = 1024;
/// The most rows, or columns, of a thin C.
const FEW: usize = 4;
/// With fewer elements than this, large items would leave compute units idle.
const SMALL_C: usize = 1 << 19;
const WARP: usize = 32;
/// The reads that a work-item has registers for.
const READS_IN_FLIGHT: usize = 96;

#[derive(Clone, Copy)]
struct Tiling {
    /// The most rows and columns of a work-item.
    item: [usize; 2],
    /// The most work-items that lie along a row.
    items_n: usize,
    slices: usize,
    group: usize,
}

const fn short(item: [usize; 2]) -> Tiling {
    Tiling { item, items_n: WARP, slices: 1, group: 128 }
}

const fn few_columns(item_m: usize, slices: usize, group: usize) -> Tiling {
    Tiling { item: [item_m, FEW], items_n: 1, slices, group }
}

/// `direct_tiling` is a position here, from 1, and tuning files keep it.
const TILINGS: [Tiling; knobs::DIRECT_COUNT] = [
    short([1, 1]),
    short([4, 1]),
    short([4, 2]),
    short([4, 4]),
    short([8, 4]),
    short([2, 8]),
    // Few rows.
    Tiling { item: [FEW, 1], items_n: WARP, slices: 32, group: 1024 },
    few_columns(1, 256, 256),
    few_columns(1, 32, 128),
    few_columns(4, 128, 128),
];

/// 0 where another kernel is quicker, or may be: this one has been timed only on NVIDIA's GPUs, and with a long k only in f32.
pub fn usual(facts: Facts, Gemm { shape, a: format, .. }: Gemm) -> usize {
    // No group shares its k with another, so a long one needs a group for most of the compute units.
    let fills = |groups: usize| 10 * groups >= 9 * facts.compute_units;
    match (shape.m, shape.k, shape.n) {
        _ if !matches!(facts.gpu, Some(Gpu::Nvidia { .. })) => 0,
        (m, ..=SHORT_K, n) if m * n < SMALL_C => 2,
        (_, ..=SHORT_K, _) => 4,
        _ if format != Format::F32 => 0,
        (..FEW, LONG_K.., n) if fills(n / WARP) => 7,
        (m, k @ 128.., 1) if k < LONG_K || (k < 2 * LONG_K && fills(m / 32)) => 9,
        (m, k @ LONG_K.., 1) if fills(m) || k <= 16 * LONG_K => 8,
        // The pipelined kernel's copies are slow where A's rows are not aligned.
        (m, k @ LONG_K.., ..=FEW) if k % 2 == 1 && fills(m / 16) => 10,
        _ => 0,
    }
}

pub fn plan(
    facts: Facts,
    gemm @ Gemm { shape, a: format, .. }: Gemm,
    tiling: usize,
    mut config: Config,
) -> Plan {
    let Tiling { item, items_n, slices, group } = TILINGS[tiling - 1];
    let (item_m, item_n) = (item[0].min(shape.m), item[1].min(shape.n.div_ceil(items_n)));
    let group = facts.group_up_to(group);
    let slices = slices.min((group / items_n).max(1));
    let owners = group / slices;
    // Few rows leave the group's other warps to take more columns.
    let items_m = (owners / shape.n.next_power_of_two().min(items_n).min(owners))
        .min(shape.m.div_ceil(item_m).next_power_of_two());
    let (tile, a_unit) =
        ([items_m * item_m, owners / items_m * item_n, 1], copy_unit(shape.k, width(format)));
    // A large group has fewer registers for each work-item.
    let in_flight = if group > 128 { READS_IN_FLIGHT / 2 } else { READS_IN_FLIGHT };
    let streams_b = slices > 1
        && items_n == WARP
        && shape.m <= tile[0]
        && format == Format::F32
        && facts.has_async_copy();
    for (name, value) in [
        ("M", shape.m),
        ("K", shape.k),
        ("N", shape.n),
        ("GROUP", group),
        ("TILE_M", tile[0]),
        ("TILE_N", tile[1]),
        ("ITEM_M", item_m),
        ("ITEM_N", item_n),
        ("A_UNIT", a_unit),
        ("READS_AHEAD", (in_flight / (a_unit * (item_m + item_n))).min(shape.k / a_unit / slices).max(1)),
        ("SLICES", slices),
        ("STREAMS_B", streams_b.into()),
    ] {
        config.define(name, value);
    }
    config.note("tile", tile[..2].to_vec());
    config.note("work_group", group);
    config.note("inline_ptx", streams_b);
    let mut plan = Plan::new(gemm, &["tuned_direct.cl"], config);
    if slices > 1 {
        plan.local_bytes = item_m * item_n * group * format.bytes();
        plan.summation = Summation::of(shape.k.div_ceil(slices) + a_unit + slices.ilog2() as usize);
    }
    plan.add_step("gemm", Grid::groups(tiles(shape, tile), group), &[A, B, C]);
    plan
}
