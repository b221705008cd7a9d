//! Tilings for `tuned_ring.cl`, which multiplies the operands as they lie in memory.

use super::cost::Footprint;
use crate::knobs;
use crate::problem::{Shape, is_f64};
use crate::ring::{Ring, Split, copy_unit, has_async_copy, tiles, width};
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::config::Config;
use common::real::Real;
use common::target::Target;
use common::unsupported;

/// What NVIDIA's driver lets a kernel declare on Hopper, though it reports 48 KiB.
const HOPPER_LOCAL_BYTES: usize = 200 << 10;

#[derive(Clone, Copy)]
struct Tiling {
    /// m, n, and k for f32; f64 takes half the k.
    tile: [usize; 3],
    /// m and n.
    item: [usize; 2],
    slices: usize,
    stages: usize,
}

const fn tiling(tile: [usize; 3], item: [usize; 2], slices: usize, stages: usize) -> Tiling {
    Tiling { tile, item, slices, stages }
}

/// `ring_tiling` is a position here, and tuning files keep it, so new ones go last.
const TILINGS: [Tiling; knobs::RING_TILINGS] = [
    // For devices that allow little.
    tiling([16, 16, 8], [4, 4], 1, 2),
    // Few columns.
    tiling([2, 1, 1024], [1, 1], 64, 2),
    tiling([8, 1, 256], [1, 1], 32, 4),
    tiling([16, 4, 128], [2, 4], 32, 4),
    tiling([32, 4, 128], [4, 4], 32, 3),
    tiling([32, 8, 128], [4, 8], 32, 3),
    tiling([32, 16, 64], [4, 8], 16, 4),
    tiling([64, 16, 64], [8, 8], 16, 3),
    tiling([64, 32, 32], [8, 8], 8, 3),
    tiling([64, 48, 32], [8, 12], 4, 3),
    // Few rows.
    tiling([1, 64, 64], [1, 4], 16, 3),
    tiling([1, 128, 32], [1, 4], 8, 4),
    tiling([8, 64, 64], [8, 4], 16, 3),
    tiling([16, 64, 64], [8, 8], 16, 3),
    tiling([40, 64, 32], [10, 8], 8, 3),
    tiling([40, 128, 16], [10, 8], 2, 3),
    // Few of both.
    tiling([8, 16, 128], [2, 4], 16, 4),
    tiling([16, 32, 128], [4, 8], 16, 3),
    tiling([32, 32, 64], [4, 4], 4, 4),
    tiling([64, 64, 32], [8, 8], 4, 3),
    // Many of both.
    tiling([64, 64, 16], [4, 4], 1, 3),
    tiling([64, 128, 16], [8, 8], 1, 3),
    tiling([128, 128, 32], [8, 8], 1, 3),
    tiling([64, 64, 32], [8, 8], 1, 2),
    tiling([64, 64, 16], [8, 8], 1, 3),
    tiling([128, 128, 8], [8, 16], 1, 3),
    tiling([128, 128, 16], [8, 16], 2, 3),
    tiling([64, 128, 32], [8, 16], 4, 3),
];

impl Tiling {
    /// Sheds the rows that only pad the last tile, and the stages that the device cannot use.
    fn fitted<T>(mut self, target: &Target, shape: Shape) -> Self {
        let items_m = self.tile[0] / self.item[0];
        if is_f64::<T>() && target.device.is_intel_gpu() {
            // Intel's compiler spills more sums than eight.
            self.tile[0] = items_m * self.item[0].min(2);
        }
        self.item[0] = shape.m.div_ceil(shape.m.div_ceil(self.tile[0])).div_ceil(items_m);
        self.tile[0] = self.item[0] * items_m;
        self.tile[2] = self.tile[2] / 4 * width::<T>();
        // Copies through registers run only one tile ahead.
        while self.stages > 2 && (!has_async_copy(target) || !self.fits::<T>(target)) {
            self.stages -= 1;
        }
        self
    }

    fn ring<T>(&self) -> Ring {
        let group = self.tile[0] / self.item[0] * (self.tile[1] / self.item[1]) * self.slices;
        Ring {
            tile: self.tile,
            stages: self.stages,
            group,
            padding: [width::<T>(), 0],
            c_unit: width::<T>().min(self.tile[1]),
        }
    }

    /// The elements that the teams exchange for each of a work-item's rows.
    fn merged_per_row(&self) -> usize {
        self.slices * self.tile[0] / self.item[0] * self.tile[1]
    }

    fn fits<T>(&self, target: &Target) -> bool {
        let (ring, device) = (self.ring::<T>(), target.device);
        let room = if target.ptx == Some(90) { HOPPER_LOCAL_BYTES } else { device.local_memory };
        // More would spill out of a work-item's registers.
        let sum_bytes = match device.nvidia_capability {
            Some(_) => 512,
            None if device.is_intel_gpu() && is_f64::<T>() => 64,
            None if device.is_intel_gpu() => 128,
            None => 256,
        };
        ring.group <= target.largest_group()
            && ring.elements().max(self.merged_per_row()) * size_of::<T>() + 16 <= room
            && self.item[0] * self.item[1] * size_of::<T>() <= sum_bytes
    }

    /// Each copy of B on its way takes an address and a value, and Intel's GPUs have registers for eight.
    fn spills_copies<T>(&self, target: &Target, shape: Shape) -> bool {
        let Footprint { tile: [_, tile_n, tile_k], group, copy_units, .. } = self.footprint::<T>(shape);
        target.device.is_intel_gpu() && tile_k * tile_n / copy_units[1] > 8 * group
    }

    fn footprint<T>(&self, shape: Shape) -> Footprint {
        Footprint {
            tile: self.tile,
            item: self.item,
            group: self.ring::<T>().group,
            slices: self.slices,
            stages: self.stages,
            element_bytes: size_of::<T>(),
            copy_units: [
                copy_unit(shape.k, width::<T>()),
                copy_unit(shape.n, width::<T>().min(self.tile[1])),
            ],
        }
    }

    fn best_split<T>(&self, target: &Target, shape: Shape) -> (Split, f64) {
        // OpenCL 1.2 promises no order between groups, so only NVIDIA's own atomics let the last one add.
        self.footprint::<T>(shape).best_split(shape, target.device.compute_units(), has_async_copy(target))
    }
}

/// The position of the quickest tiling that fits the device.
pub fn best<T>(target: &Target, shape: Shape) -> usize {
    let fitted = TILINGS.iter().map(|tiling| tiling.fitted::<T>(target, shape)).enumerate().skip(1);
    let timed = fitted
        .filter(|(_, tiling)| tiling.fits::<T>(target) && !tiling.spills_copies::<T>(target, shape))
        .map(|(index, tiling)| (index, tiling.best_split::<T>(target, shape).1));
    timed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let shape = operands.shape;
    let tiling =
        TILINGS[config.choose(knobs::RING_TILING, best::<T>(target, shape))].fitted::<T>(target, shape);
    if !tiling.fits::<T>(target) {
        unsupported!("this tiling does not fit the device's groups, registers or local memory");
    }
    let (ring, usual) = (tiling.ring::<T>(), tiling.best_split::<T>(target, shape).0);
    let (parts, last_adds) =
        (config.choose(knobs::PARTS, usual.parts), config.choose(knobs::LAST_ADDS, usual.last_adds));
    let [item_m, item_n] = tiling.item;
    let merge_rows = (1..=item_m)
        .rfind(|&rows| item_m.is_multiple_of(rows) && rows * tiling.merged_per_row() <= ring.elements());
    let lanes_n = (tiling.tile[1] / item_n).min(if item_n > 8 { 4 } else { 8 });
    if has_async_copy(target) {
        // At higher levels the assembler reorders even volatile multiply-adds.
        config.option("-cl-nv-opt-level=1");
    }
    for (name, value) in [
        ("FROM_BASE", 1),
        ("ITEM_M", item_m),
        ("ITEM_N", item_n),
        ("SLICES", tiling.slices),
        ("LANES_N", lanes_n),
        ("MERGE_ROWS", merge_rows.unwrap_or(1)),
    ] {
        config.define(name, value);
    }
    let mut split = Split::new(shape.k, tiling.tile[2], parts, last_adds);
    if split.parts > 1 {
        let usual_whole = if parts == usual.parts { usual.whole_tiles } else { 0 };
        split.whole_tiles = config.choose(knobs::WHOLE_TILES, usual_whole).min(tiles(shape, tiling.tile) - 1);
    }
    ring.steps("tuned_ring.cl", split, target, operands, config)
}
