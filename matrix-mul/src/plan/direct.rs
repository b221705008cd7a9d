//! Tiles for `tuned_direct.cl`, which documents the parameters.

use crate::plan::data::Argument::{A, B, C};
use crate::plan::data::Plan;
use crate::plan::facts::{Gpu, Product};
use crate::plan::knobs;
use crate::plan::pipeline::{copy_unit, tiles, width};
use common::build::config::Config;
use common::cl::Grid;

const SHORT_K: usize = 16;
/// With fewer elements than this, large items would leave compute units idle.
const SMALL_C: usize = 1 << 19;
const GROUP: usize = 128;
const WARP: usize = 32;
/// The reads that a work-item has registers for.
const READS_IN_FLIGHT: usize = 96;

/// A work-item's rows and columns. `direct_tiling` is a position here, from 1, and tuning files keep it.
const ITEMS: [[usize; 2]; knobs::DIRECT_COUNT] = [[1, 1], [4, 1], [4, 2], [4, 4], [8, 4], [2, 8]];

/// 0 where another kernel is quicker, or may be: this one has been timed only on NVIDIA's GPUs.
pub fn usual(Product { facts, shape, .. }: Product) -> usize {
    match shape.m * shape.n {
        _ if shape.k > SHORT_K || !matches!(facts.gpu, Some(Gpu::Nvidia { .. })) => 0,
        ..SMALL_C => 2,
        _ => 4,
    }
}

pub fn plan(product @ Product { facts, shape, format }: Product, tiling: usize, mut config: Config) -> Plan {
    let ([item_m, item_n], group) = (ITEMS[tiling - 1], facts.group_up_to(GROUP));
    let (item_m, item_n) = (item_m.min(shape.m), item_n.min(shape.n.div_ceil(WARP)));
    // Few rows leave the group's other warps to take more columns.
    let items_m = (group / shape.n.next_power_of_two().min(WARP).min(group))
        .min(shape.m.div_ceil(item_m).next_power_of_two());
    let (tile, a_unit) = ([items_m * item_m, group / items_m * item_n, 1], copy_unit(shape.k, width(format)));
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
        ("READS_AHEAD", (READS_IN_FLIGHT / (a_unit * (item_m + item_n))).clamp(1, shape.k / a_unit)),
    ] {
        config.define(name, value);
    }
    config.note("tile", tile[..2].to_vec());
    config.note("work_group", group);
    config.note("inline_ptx", false);
    let mut plan = Plan::new(product, &["tuned_direct.cl"], config);
    plan.add_step("gemm", Grid::groups(tiles(shape, tile), group), &[A, B, C]);
    plan
}
