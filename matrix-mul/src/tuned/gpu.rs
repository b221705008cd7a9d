//! Tiles and launches for `tuned_gpu.cl`, which documents the parameters.

use crate::knobs;
use crate::problem::Shape;
use crate::ring::has_async_copy;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::cl::Grid;
use common::real::Real;
use common::target::{Config, Target};
use common::{args, unsupported};

const WARP: usize = 32;
const MOST_PARTS: usize = 16;
/// A part of k shorter than this does not pay for its pass over C.
const SHORTEST_PART: usize = 256;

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
    stages: 3,
    slices: 1,
    pack_a: false,
    a_quads: true,
};
const LARGE: Tiling =
    Tiling { name: "large", tile: [128, 128, 8], item: [8, 16], lanes_n: 4, pack_a: true, ..MEDIUM };
/// Without asynchronous copies, and for GPUs with fewer registers.
const LARGE_PORTABLE: Tiling = Tiling { name: "large", tile: [128, 128, 16], ..MEDIUM };
/// For one tile on each compute unit, which then needs more work-items.
const SLICED: Tiling = Tiling { name: "sliced", slices: 2, ..MEDIUM };
const SMALL: Tiling = Tiling { name: "small", tile: [32, 64, 32], slices: 8, ..MEDIUM };
/// So short a kernel gains from a short loop, and from copying A ahead one value at a time.
const SMALL_ASYNC: Tiling = Tiling { tile: [32, 64, 16], stages: 6, a_quads: false, ..SMALL };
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

    pub fn check(&self, target: &Target) -> Result<()> {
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
        let ring = self.stages * tile_k * (tile_m + if self.pack_a { 0 } else { 4 } + tile_n);
        let merge = if self.slices > 1 { self.group() * 4 * item_n } else { 0 };
        if 4 * ring.max(merge) > target.device.local_memory {
            unsupported!("these tiles do not fit in the device's local memory");
        }
        if self.group() > target.largest_group() {
            unsupported!(
                "it needs work-groups of {}, and the device allows {}",
                self.group(),
                target.largest_group()
            );
        }
        Ok(())
    }

    /// Sheds what would spill out of the registers of AMD's and Intel's GPUs.
    fn fitted(mut self, target: &Target, shape: Shape) -> Self {
        let (is_amd, is_intel) = (target.device.is_amd_gpu(), target.device.is_intel_gpu());
        if !has_async_copy(target) {
            // Copies through registers run only one tile ahead.
            self.stages = 2;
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
pub fn preset(target: &Target, shape: Shape) -> Tiling {
    let (units, async_copy) = (target.device.compute_units(), has_async_copy(target));
    let suits_large = 2 * LARGE.tiles(shape) >= 3 * units
        && shape.k >= 1024
        && shape.n.is_multiple_of(4)
        && 9 * LARGE.longest_share(shape, units) <= 10 * MEDIUM.longest_share(shape, units);
    let best = match MEDIUM.tiles(shape) {
        _ if suits_large && async_copy => LARGE,
        _ if suits_large => LARGE_PORTABLE,
        tiles if tiles > units => MEDIUM,
        tiles if 2 * tiles > units => SLICED,
        _ if shape.k >= 8 * SHORTEST_PART => MEDIUM,
        _ if async_copy => SMALL_ASYNC,
        _ => SMALL,
    };
    let fitted = [best, MEDIUM].map(|tiling| tiling.fitted(target, shape));
    fitted.into_iter().find(|tiling| tiling.check(target).is_ok()).unwrap_or(LEAST.fitted(target, shape))
}

/// The most that a transposed A takes. Parts of k are made only where C is small.
pub fn scratch_bytes(shape: Shape) -> u128 {
    4 * (shape.m as u128 + 3) * shape.k as u128
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let (device, &Operands { context, shape, ref a, ref b, ref c }) = (target.device, operands);
    let tiling = preset(target, shape).adjusted(config);
    tiling.check(target)?;
    let (tiles, tile_k) = (tiling.tiles(shape), tiling.tile[2]);
    let units_idle = 2 * tiles <= device.compute_units();
    let wanted_parts = (3 * device.compute_units() / tiles).min(shape.k / SHORTEST_PART).clamp(1, MOST_PARTS);
    let usual_parts = if units_idle && shape.k >= 4 * SHORTEST_PART { wanted_parts } else { 1 };
    let parts = config.choose(knobs::PARTS, usual_parts);
    let part_k = shape.k.div_ceil(parts).next_multiple_of(tile_k);
    let parts = shape.k.div_ceil(part_k);

    config.note("work_group", tiling.group());
    config.note("inline_ptx", has_async_copy(target));
    config.define("ASYNC_COPY", u8::from(has_async_copy(target)));
    config.define("A_QUADS", u8::from(tiling.pack_a || (tiling.a_quads && shape.k.is_multiple_of(4))));
    config.define("B_QUADS", u8::from(shape.n.is_multiple_of(4)));
    config.define("WHOLE_K", u8::from(shape.k.is_multiple_of(tile_k)));
    let program = target.build_tuned(&["tuned_gpu.cl"], config)?;

    let ([m, k, n], elements) = (shape.words(), shape.m * shape.n);
    let packed = tiling.pack_a.then(|| context.buffer(shape.m.next_multiple_of(4) * shape.k)).transpose()?;
    let partial = (parts > 1).then(|| context.buffer(parts * elements)).transpose()?;
    let mut launches = Vec::new();
    if let Some(packed) = &packed {
        let squares = Grid::groups(shape.m.div_ceil(32) * shape.k.div_ceil(32), 64);
        launches.push(program.launch("transpose_a", squares, args![a, packed, m, k])?);
    }
    let grid = Grid { items: [tiles * tiling.group(), 1, parts], group: Some([tiling.group(), 1, 1]) };
    let (from, to) = (packed.as_ref().unwrap_or(a), partial.as_ref().unwrap_or(c));
    launches.push(program.launch("gemm", grid, args![from, b, to, m, k, n, part_k as u32])?);
    if let Some(partial) = &partial {
        let grid = Grid::covering(elements, target.group_up_to(256));
        launches.push(program.launch("add_parts", grid, args![partial, c, elements, parts as u32])?);
    }
    Ok(Steps { launches, scratch: packed.into_iter().chain(partial).collect(), use_tf32: None })
}
