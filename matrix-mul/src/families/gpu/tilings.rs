//! Tilings for `tuned_pipelined.cl`, which multiplies the operands as they lie in memory.

use crate::gemm::Gemm;
use crate::plan::cost::Footprint;
use crate::plan::cost_constants::Costs;
use crate::plan::data::Plan;
use crate::plan::facts::{Facts, Gpu};
use crate::plan::family::{CostModel, convert};
use crate::plan::knobs;
use crate::plan::pipeline::{Pipeline, copy_unit, even_depth, tiles, width};
use crate::plan::split_k::SplitK;
use anyhow::Result;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::tune::space::Knobs;
use common::unsupported;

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

/// From this position on, AMD's and Intel's compilers spill the registers of many, so their GPUs get them only if asked.
const FIRST_FOR_NVIDIA: usize = 28;
/// From this one on, they have been timed only in f32.
const FIRST_FOR_F32: usize = 36;
/// The cost model flatters a tile of fewer rows by about this much.
const SHRINKING: f64 = 1.04;

/// `ring_tiling` is a position here, and tuning files keep it, so new ones go last.
const TILINGS: [Tiling; knobs::TILING_COUNT] = [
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
    // Little work, or a short k.
    tiling([32, 128, 16], [4, 8], 1, 3),
    tiling([32, 64, 32], [4, 4], 1, 3),
    tiling([128, 32, 16], [4, 8], 1, 3),
    tiling([64, 16, 32], [2, 4], 1, 4),
    tiling([16, 64, 32], [2, 4], 1, 4),
    tiling([16, 16, 64], [2, 4], 4, 4),
    tiling([32, 64, 32], [4, 8], 2, 4),
    tiling([4, 32, 128], [4, 4], 32, 4),
    // Widths between the others.
    tiling([128, 64, 16], [8, 8], 1, 3),
    tiling([128, 32, 16], [8, 8], 2, 3),
    tiling([128, 48, 16], [4, 12], 1, 3),
];

impl Tiling {
    fn with_rows(mut self, rows: usize) -> Self {
        (self.tile[0], self.item[0]) = (self.tile[0] / self.item[0] * rows, rows);
        self
    }

    /// Itself, fitted, and then with fewer rows, whose tiles may share out more evenly among the compute units.
    fn heights(self, facts: Facts, gemm: Gemm) -> Vec<Self> {
        let may_shrink = self.item[0] >= 4 && gemm.a == Format::F32 && has_the_registers(facts);
        let least = if may_shrink { self.item[0] / 2 + 1 } else { self.item[0] };
        let mut heights: Vec<_> =
            (least..=self.item[0]).rev().map(|rows| self.with_rows(rows).fitted(facts, gemm)).collect();
        heights.dedup_by_key(|tiling| tiling.item[0]);
        heights
    }

    /// Sheds the rows that only pad the last tile, and the stages that the device cannot use.
    fn fitted(mut self, facts: Facts, gemm @ Gemm { shape, a: format, .. }: Gemm) -> Self {
        let items_m = self.tile[0] / self.item[0];
        if format == Format::F64 && facts.is_intel_gpu() {
            // Intel's compiler spills more sums than eight.
            self.tile[0] = items_m * self.item[0].min(2);
        }
        self.item[0] = shape.m.div_ceil(shape.m.div_ceil(self.tile[0])).div_ceil(items_m);
        self.tile[0] = self.item[0] * items_m;
        self.tile[2] = self.tile[2] / 4 * width(format);
        self.tile[2] = even_depth(shape.k, self.tile[2], self.slices * width(format));
        self.stages = self.stages.min(shape.k.div_ceil(self.tile[2]) + 1);
        // Copies through registers run only one tile ahead.
        while self.stages > 2 && (!facts.has_async_copy() || !self.fits(facts, gemm)) {
            self.stages -= 1;
        }
        self
    }

    fn pipeline(&self, format: Format) -> Pipeline {
        let group = self.tile[0] / self.item[0] * (self.tile[1] / self.item[1]) * self.slices;
        Pipeline {
            tile: self.tile,
            stages: self.stages,
            group,
            // An odd number of vectors in a row spreads the rows over the banks.
            padding: [(self.tile[2] + width(format)) % (2 * width(format)), 0],
            slices: self.slices,
            c_unit: width(format).min(self.tile[1]),
            extra_roundings: self.slices,
        }
    }

    /// The elements that the slices exchange for each of a work-item's rows.
    fn merged_per_row(&self) -> usize {
        self.slices * self.tile[0] / self.item[0] * self.tile[1]
    }

    fn local_bytes(&self, format: Format) -> usize {
        self.pipeline(format).elements().max(self.merged_per_row()) * format.bytes() + 16
    }

    fn fits(&self, facts: Facts, Gemm { a: format, .. }: Gemm) -> bool {
        self.pipeline(format).group <= facts.largest_group && self.local_bytes(format) <= facts.local_room()
    }

    /// Whether a work-item would run out of registers, which is slow but still right.
    fn spills(&self, facts: Facts, gemm @ Gemm { a: format, .. }: Gemm) -> bool {
        let sum_bytes = match (facts.gpu, format) {
            (Some(Gpu::Nvidia { .. }), _) => 512,
            (Some(Gpu::Intel { .. }), Format::F64) => 64,
            (Some(Gpu::Intel { .. }), _) => 128,
            _ => 256,
        };
        // Each copy of B on its way takes an address and a value, and Intel's GPUs have registers for eight.
        let Footprint { tile: [_, tile_n, tile_k], group, copy_units, .. } = self.footprint(facts, gemm);
        // Twelve columns leave no registers for the addresses of narrow copies.
        let is_crowded = self.item[0] > 5 && self.item[1] == 12 && copy_units[1] < width(format);
        is_crowded
            || self.item[0] * self.item[1] * format.bytes() > sum_bytes
            || (facts.is_intel_gpu() && tile_k * tile_n / copy_units[1] > 8 * group)
    }

    fn footprint(&self, facts: Facts, Gemm { shape, a: format, .. }: Gemm) -> Footprint {
        Footprint {
            tile: self.tile,
            item: self.item,
            group: self.pipeline(format).group,
            slices: self.slices,
            stages: self.stages,
            element_bytes: format.bytes(),
            copy_units: [
                copy_unit(shape.k, width(format)),
                copy_unit(shape.n, width(format).min(self.tile[1])),
            ],
            costs: facts.costs,
        }
    }

    /// The quickest first, with their times.
    fn splits(&self, facts: Facts, gemm @ Gemm { shape, .. }: Gemm) -> Vec<(SplitK, f64)> {
        self.footprint(facts, gemm).splits(shape, facts.compute_units, facts.has_async_copy())
    }
}

fn has_the_registers(facts: Facts) -> bool {
    matches!(facts.gpu, None | Some(Gpu::Nvidia { .. }))
}

struct Candidate {
    index: usize,
    rows: usize,
    split: SplitK,
    microseconds: f64,
}

/// The quickest height of the tiling at this position, with the best of its splits that `is_allowed`.
fn best_of(
    index: usize,
    facts: Facts,
    gemm: Gemm,
    is_allowed: &impl Fn(SplitK) -> bool,
) -> Option<Candidate> {
    let timed = |(shrunk, tiling): (usize, Tiling)| {
        let (split, time) = tiling.splits(facts, gemm).into_iter().find(|split| is_allowed(split.0))?;
        let microseconds = if shrunk > 0 { SHRINKING * time } else { time };
        Some(Candidate { index, rows: tiling.item[0], split, microseconds })
    };
    let heights = TILINGS[index].heights(facts, gemm).into_iter().enumerate();
    let sound = heights.filter(|(_, tiling)| tiling.fits(facts, gemm) && !tiling.spills(facts, gemm));
    sound.filter_map(timed).min_by(|a, b| a.microseconds.total_cmp(&b.microseconds))
}

/// Each tiling that fits the device, the quickest first.
fn ranked_with(facts: Facts, gemm: Gemm, is_allowed: impl Fn(SplitK) -> bool) -> Vec<Candidate> {
    let offered = match gemm.a {
        _ if !has_the_registers(facts) => FIRST_FOR_NVIDIA,
        Format::F32 => TILINGS.len(),
        _ => FIRST_FOR_F32,
    };
    let mut timed: Vec<_> =
        (1..offered).filter_map(|index| best_of(index, facts, gemm, &is_allowed)).collect();
    timed.sort_by(|a, b| a.microseconds.total_cmp(&b.microseconds));
    timed
}

/// The position of the quickest tiling.
pub fn usual(facts: Facts, gemm: Gemm) -> usize {
    ranked_with(facts, gemm, |_| true).first().map_or(0, |best| best.index)
}

/// Which way of adding the splits is quicker differs most between GPUs, so the best of each take turns.
pub fn candidates(facts: Facts, gemm: Gemm) -> Vec<Knobs> {
    let rankings =
        [false, true].map(|last_adds| ranked_with(facts, gemm, |split| split.last_adds == last_adds));
    let in_turn =
        (0..TILINGS.len()).flat_map(|rank| rankings.iter().filter_map(move |ranking| ranking.get(rank)));
    let as_knobs = |&Candidate { index, rows, split, .. }: &Candidate| {
        Knobs::from([
            knobs::TILING.at(index),
            knobs::ITEM_ROWS.at(rows),
            knobs::SPLIT_K.at(split.count),
            knobs::LAST_ADDS.at(split.last_adds),
            knobs::WHOLE_TILES.at(split.whole_tiles),
        ])
    };
    in_turn.map(as_knobs).collect()
}

fn estimate(facts: Facts, gemm: Gemm, candidate: &Knobs) -> Option<f64> {
    let tiling = TILINGS
        .get(knobs::TILING.of(candidate)?)?
        .with_rows(knobs::ITEM_ROWS.of(candidate)?)
        .fitted(facts, gemm);
    let split = SplitK::new(
        gemm.shape.k,
        tiling.tile[2],
        knobs::SPLIT_K.of(candidate)?,
        knobs::LAST_ADDS.of(candidate)?,
    );
    let split = SplitK { whole_tiles: knobs::WHOLE_TILES.of(candidate)?, ..split };
    Some(tiling.footprint(facts, gemm).microseconds(gemm.shape, split, facts.compute_units))
}

pub const MODEL: CostModel = CostModel {
    constants: || convert(Costs::FITTED),
    estimate: |constants| {
        let costs = convert(constants)?;
        Ok(Box::new(move |facts, gemm, candidate| estimate(Facts { costs, ..facts }, gemm, candidate)))
    },
};

pub fn plan(facts: Facts, gemm @ Gemm { shape, a: format, .. }: Gemm, mut config: Config) -> Result<Plan> {
    let index = config.choose(knobs::TILING, usual(facts, gemm));
    let tallest = TILINGS[index].fitted(facts, gemm).item[0];
    let rows = config
        .choose(knobs::ITEM_ROWS, best_of(index, facts, gemm, &|_| true).map_or(tallest, |best| best.rows));
    if rows > TILINGS[index].item[0] {
        unsupported!("this tiling has at most {} item_rows", TILINGS[index].item[0]);
    }
    let mut tiling = TILINGS[index].with_rows(rows).fitted(facts, gemm);
    tiling.stages = config.choose(knobs::STAGES, tiling.stages);
    if !tiling.fits(facts, gemm) {
        unsupported!("this tiling does not fit the device's groups or local memory");
    }
    let (pipeline, usual) = (tiling.pipeline(format), tiling.splits(facts, gemm)[0].0);
    let splits = config.choose(knobs::SPLIT_K, usual.count);
    let last_adds = config.choose(knobs::LAST_ADDS, usual.last_adds);
    let [item_m, item_n] = tiling.item;
    let merge_rows = (1..=item_m)
        .rfind(|&rows| item_m.is_multiple_of(rows) && rows * tiling.merged_per_row() <= pipeline.elements());
    let lanes_n = (tiling.tile[1] / item_n).min(if item_n > 8 { 4 } else { 8 });
    if facts.has_async_copy() {
        // At higher levels the assembler reorders even volatile multiply-adds.
        config.option("-cl-nv-opt-level=1");
    }
    for (name, value) in [
        ("FROM_BASE", 1),
        ("ITEM_M", item_m),
        ("ITEM_N", item_n),
        ("LANES_N", lanes_n),
        ("MERGE_ROWS", merge_rows.unwrap_or(1)),
    ] {
        config.define(name, value);
    }
    let mut split = SplitK::new(shape.k, tiling.tile[2], splits, last_adds);
    if split.count > 1 {
        let usual_whole = if splits == usual.count { usual.whole_tiles } else { 0 };
        split.whole_tiles = config.choose(knobs::WHOLE_TILES, usual_whole).min(tiles(shape, tiling.tile) - 1);
    }
    let plan = pipeline.plan("tuned_pipelined.cl", split, facts, gemm, config)?;
    Ok(Plan { local_bytes: tiling.local_bytes(format), ..plan })
}
