//! Tiles and launches for `tuned_gpu.cl`, which documents the parameters.

use crate::gemm::{Gemm, Shape};
use crate::plan::data::Argument::{A, B, C, Long, Word};
use crate::plan::data::{Plan, Summation, sides};
use crate::plan::facts::{Facts, Gpu};
use crate::plan::knobs;
use anyhow::Result;
use common::cl::Grid;
use common::kernel::config::Config;
use common::unsupported;

const WARP: usize = 32;
const MOST_SPLITS: usize = 16;
/// A split of k shorter than this does not pay for its pass over C.
const SHORTEST_SPLIT: usize = 256;

#[derive(Clone, Copy)]
pub struct Tiling {
    pub name: &'static str,
    /// m, n and k.
    tile: [usize; 3],
    /// m and n.
    item: [usize; 2],
    lanes_n: usize,
    stages: usize,
    slices: usize,
    pack_a: bool,
    a_quads: bool,
}

const MEDIUM: Tiling = Tiling {
    name: "medium",
    tile: [64, 128, 16],
    item: [8, 8],
    lanes_n: 8,
    // Copies pass through registers, and so run only one tile ahead.
    stages: 2,
    slices: 1,
    pack_a: false,
    a_quads: true,
};
const LARGE: Tiling = Tiling { name: "large", tile: [128, 128, 16], ..MEDIUM };
/// For one tile on each compute unit, which then needs more work-items.
const SLICED: Tiling = Tiling { name: "sliced", slices: 2, ..MEDIUM };
const SMALL: Tiling = Tiling { name: "small", tile: [32, 64, 32], slices: 8, ..MEDIUM };
/// For devices that allow little.
const LEAST: Tiling = Tiling { name: "least", tile: [32, 32, 8], item: [4, 4], ..MEDIUM };

impl Tiling {
    fn tiles(&self, shape: Shape) -> usize {
        shape.m.div_ceil(self.tile[0]) * shape.n.div_ceil(self.tile[1])
    }

    fn group(&self) -> usize {
        self.tile[0] / self.item[0] * (self.tile[1] / self.item[1]) * self.slices
    }

    /// The area of C that the busiest compute unit works through.
    fn longest_share(&self, shape: Shape, units: usize) -> usize {
        self.tiles(shape).div_ceil(units) * self.tile[0] * self.tile[1]
    }

    pub fn check(&self, facts: Facts) -> Result<()> {
        let ([tile_m, tile_n, tile_k], [item_m, item_n]) = (self.tile, self.item);
        if !tile_m.is_multiple_of(WARP / self.lanes_n * item_m)
            || !tile_n.is_multiple_of(self.lanes_n * item_n)
        {
            unsupported!("tile_m and tile_n must be multiples of a warp's share of the tile");
        }
        if !tile_k.is_multiple_of(2 * self.slices) {
            unsupported!("tile_k must be a multiple of twice slices");
        }
        if item_m * item_n > 128 {
            unsupported!("item_m x item_n must be at most 128, to fit in registers");
        }
        if self.stages < 2 {
            unsupported!("stages must be at least 2");
        }
        if self.local_bytes() > facts.reported_local_room() || self.group() > facts.largest_group {
            unsupported!("these tiles do not fit the device's groups or local memory");
        }
        Ok(())
    }

    fn local_bytes(&self) -> usize {
        let [tile_m, tile_n, tile_k] = self.tile;
        let stages = self.stages * tile_k * (tile_m + if self.pack_a { 0 } else { 4 } + tile_n);
        4 * stages.max(if self.slices > 1 { self.group() * 4 * self.item[1] } else { 0 })
    }

    /// Takes as many sums as the vendor's registers hold, and sheds what would spill out of them.
    fn fitted(mut self, facts: Facts, Gemm { shape, .. }: Gemm) -> Self {
        let (is_amd, is_intel) = (facts.is_amd_gpu(), facts.is_intel_gpu());
        // NVIDIA's GPUs and AMD's CDNA have the registers for twice the sums.
        if self.name == LARGE.name
            && matches!(facts.gpu, Some(Gpu::Nvidia { .. } | Gpu::Amd { gfx: 0x90a | 0x940..0x960 }))
        {
            (self.tile[2], self.item) = (8, [16, 8]);
        }
        // Rows that are not aligned take an address for each element.
        if is_intel || (is_amd && !shape.n.is_multiple_of(4)) {
            (self.tile[0], self.item) = (self.tile[0].min(64), [4, self.item[1].min(8)]);
            self.slices = self.slices.min(256 / (self.group() / self.slices));
        }
        if is_amd || is_intel {
            self.tile[2] = (2 * self.slices).max(8);
        }
        self
    }

    fn adjusted(self, config: &mut Config) -> Self {
        Self {
            name: self.name,
            tile: [(knobs::TILE_M, 0), (knobs::TILE_N, 1), (knobs::TILE_K, 2)]
                .map(|(knob, i)| config.choose(knob, self.tile[i])),
            item: [(knobs::ITEM_M, 0), (knobs::ITEM_N, 1)].map(|(knob, i)| config.choose(knob, self.item[i])),
            lanes_n: config.choose(knobs::LANES_N, self.lanes_n),
            stages: config.choose(knobs::STAGES, self.stages),
            slices: config.choose(knobs::SLICES, self.slices),
            pack_a: config.choose(knobs::PACK_A, self.pack_a),
            a_quads: config.choose(knobs::A_QUADS, self.a_quads),
        }
    }
}

/// The largest tiles that keep every compute unit busy.
pub fn preset(facts: Facts, gemm @ Gemm { shape, .. }: Gemm) -> Tiling {
    let units = facts.compute_units;
    let suits_large = 2 * LARGE.tiles(shape) >= 3 * units
        && shape.k >= 1024
        && shape.n.is_multiple_of(4)
        && 9 * LARGE.longest_share(shape, units) <= 10 * MEDIUM.longest_share(shape, units);
    let best = match MEDIUM.tiles(shape) {
        _ if suits_large => LARGE,
        tiles if tiles > units => MEDIUM,
        tiles if 2 * tiles > units => SLICED,
        _ if shape.k >= 8 * SHORTEST_SPLIT => MEDIUM,
        _ => SMALL,
    };
    let fitted = [best, MEDIUM].map(|tiling| tiling.fitted(facts, gemm));
    fitted.into_iter().find(|tiling| tiling.check(facts).is_ok()).unwrap_or(LEAST.fitted(facts, gemm))
}

pub fn plan(facts: Facts, gemm @ Gemm { shape, .. }: Gemm, mut config: Config) -> Result<Plan> {
    let tiling = preset(facts, gemm).adjusted(&mut config);
    tiling.check(facts)?;
    let (tiles, tile_k) = (tiling.tiles(shape), tiling.tile[2]);
    let units_idle = 2 * tiles <= facts.compute_units;
    let wanted_splits = (3 * facts.compute_units / tiles).min(shape.k / SHORTEST_SPLIT).clamp(1, MOST_SPLITS);
    let usual_splits = if units_idle && shape.k >= 4 * SHORTEST_SPLIT { wanted_splits } else { 1 };
    let splits = config.choose(knobs::SPLIT_K, usual_splits);
    let split_depth = shape.k.div_ceil(splits).next_multiple_of(tile_k);
    let splits = shape.k.div_ceil(split_depth);

    config.note("work_group", tiling.group());
    config.note("inline_ptx", false);
    config.define("A_QUADS", u8::from(tiling.pack_a || (tiling.a_quads && shape.k.is_multiple_of(4))));
    config.define("B_QUADS", u8::from(shape.n.is_multiple_of(4)));
    config.define("WHOLE_K", u8::from(shape.k.is_multiple_of(tile_k)));
    let mut plan = Plan::new(gemm, &["tuned_gpu.cl"], config);
    plan.local_bytes = tiling.local_bytes();

    let ([m, k, n], elements) = (sides(shape), shape.m * shape.n);
    let a = if tiling.pack_a { plan.add_scratch(4 * shape.m.next_multiple_of(4) * shape.k) } else { A };
    let sums = if splits > 1 { plan.add_scratch(4 * splits * elements) } else { C };
    if tiling.pack_a {
        let squares = Grid::groups(shape.m.div_ceil(32) * shape.k.div_ceil(32), 64);
        plan.add_step("transpose_a", squares, &[A, a, m, k]);
    }
    let grid = Grid { items: [tiles * tiling.group(), 1, splits], group: Some([tiling.group(), 1, 1]) };
    plan.add_step("gemm", grid, &[a, B, sums, m, k, n, Word(split_depth)]);
    if splits > 1 {
        let grid = Grid::covering(elements, facts.group_up_to(256));
        plan.add_step("reduce_splits", grid, &[sums, C, Long(elements), Word(splits)]);
    }
    plan.summation = Summation::of(split_depth / tiling.slices + tiling.slices + splits);
    Ok(plan)
}
