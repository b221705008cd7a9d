//! The product on NVIDIA's tensor cores; `tensor_split.cl` and `tensor_ring.cl` explain the methods.

use crate::plan::cost::Footprint;
use crate::plan::data::Argument::{A, B, C, Counters, Long};
use crate::plan::data::{Compilation, Plan, Summation, sides};
use crate::plan::facts::{PTX_8_DRIVER, Product};
use crate::plan::knobs;
use crate::plan::pipeline::{Pipeline, copy_unit, even_depth, tiles, width};
use crate::plan::split_k::SplitK;
use anyhow::Result;
use common::build::config::Config;
use common::build::format::Format;
use common::cl::Grid;
use common::tune::space::Knobs;
use common::unsupported;

const PANEL: usize = 128;
const SPAN: usize = 128;
/// Both parts of a panel, for 64 bytes of k.
const BLOCK_BYTES: usize = 16 << 10;
/// What splitting the entries, and the truncations within a block of terms, are worth in roundings.
const SPLIT_ROUNDINGS: usize = 96;
/// What the host takes to launch one of a packed product's kernels.
const LAUNCH_US: f64 = 5.5;

/// A tile's m, n, and k in f32; a warp's m and n; and the slices. `tensor_tiling` is a position here.
const TILINGS: [([usize; 3], [usize; 2], usize); knobs::TENSOR_COUNT] = [
    ([64, 64, 32], [32, 32], 1),
    ([128, 128, 32], [32, 64], 1),
    ([64, 128, 32], [32, 64], 1),
    ([64, 64, 32], [32, 32], 2),
    ([32, 64, 32], [32, 32], 2),
    ([32, 32, 64], [32, 32], 4),
    ([16, 32, 64], [16, 32], 4),
    ([16, 16, 128], [16, 16], 8),
    ([64, 32, 32], [32, 32], 2),
    ([96, 64, 32], [48, 32], 1),
    ([128, 64, 32], [32, 32], 1),
];

/// The tiling at this position, as `tensor_ring.cl` would run it.
fn pipeline(Product { facts, shape, format }: Product, tiling: usize) -> Pipeline {
    let (mut tile, [warp_m, warp_n], slices) = TILINGS[tiling];
    tile[2] = even_depth(shape.k, (tile[2] * 4 / format.bytes()).max(8 * slices), 8 * slices);
    Pipeline {
        tile,
        stages: if facts.is_hopper() { 4 } else { 2 }.min(shape.k.div_ceil(tile[2]) + 1),
        group: 32 * slices * (tile[0] / warp_m) * (tile[1] / warp_n),
        padding: [4, 4],
        slices,
        c_unit: if format == Format::F64 { 2 } else { (warp_n / 8).min(4) },
        extra_roundings: SPLIT_ROUNDINGS,
    }
}

fn footprint(product @ Product { facts, shape, format }: Product, tiling: usize) -> Footprint {
    let (Pipeline { tile, stages, group, slices, .. }, [warp_m, warp_n]) =
        (pipeline(product, tiling), TILINGS[tiling].1);
    Footprint {
        tile,
        item: [warp_m / 8, warp_n / 4],
        group,
        slices,
        stages,
        element_bytes: format.bytes(),
        copy_units: [shape.k, shape.n].map(|length| copy_unit(length, width(format))),
        costs: facts.costs.on_tensor_cores(),
    }
}

/// The quickest split of a tiling's k, and its microseconds.
fn best_split(product @ Product { facts, shape, .. }: Product, tiling: usize) -> (SplitK, f64) {
    let splits = footprint(product, tiling).splits(shape, facts.compute_units, true);
    splits.iter().copied().find(|(split, _)| split.whole_tiles == 0).unwrap_or(splits[0])
}

/// The positions of the tilings that fit the device, the quickest in f32 first.
fn ranked(product @ Product { facts, format, .. }: Product) -> Vec<usize> {
    let fits = |&tiling: &usize| pipeline(product, tiling).elements() * format.bytes() < facts.local_room();
    let mut tilings: Vec<_> = (0..TILINGS.len()).filter(|tiling| *tiling == 0 || fits(tiling)).collect();
    tilings.sort_by(|&a, &b| best_split(product, a).1.total_cmp(&best_split(product, b).1));
    tilings
}

/// One launch of `tensor_ring.cl`, or two where k is split.
fn direct(
    product @ Product { facts, shape, format }: Product,
    wgmma: bool,
    mut config: Config,
) -> Result<Plan> {
    // The cost model knows nothing of f64's instructions. Its large tiles need Hopper's local memory.
    let (units, is_f64) = (facts.compute_units, format == Format::F64);
    let is_large = facts.is_hopper() && 3 * tiles(shape, [PANEL; 3]) >= units;
    let tiling =
        config.choose(knobs::TENSOR_TILING, if is_f64 { is_large.into() } else { ranked(product)[0] });
    let (mut pipeline, [warp_m, warp_n]) = (pipeline(product, tiling), TILINGS[tiling].1);
    pipeline.stages = config.choose(knobs::STAGES, pipeline.stages);
    let Pipeline { tile, slices, .. } = pipeline;
    let filling =
        (if tile[0] == PANEL { 1 } else { 2 } * units / tiles(shape, tile)).min(shape.k / (4 * tile[2]));
    let usual = if is_f64 {
        SplitK::new(shape.k, tile[2], filling, filling <= 8)
    } else {
        best_split(product, tiling).0
    };
    let parts = config.choose(knobs::K_PARTS, usual.parts);
    let split = SplitK::new(shape.k, tile[2], parts, config.choose(knobs::LAST_ADDS, usual.last_adds));
    config.define("FROM_BASE", 0);
    config.define("WARP_M", warp_m);
    config.define("WARP_N", warp_n);
    config.define("HOPPER", u8::from(wgmma));
    config.note("parts", if is_f64 { "f64" } else { "tf32" });
    let mut plan = pipeline.plan("tensor_ring.cl", split, product, config)?;
    if slices > 1 || plan.config.fields["staged_c"] == 1 {
        plan.local_bytes = plan.local_bytes.max(slices * tile[0] * (tile[1] + 4) * format.bytes() + 16);
    }
    Ok(plan)
}

/// A fit to 90 shapes on an H200, whose entries had a narrow range.
fn packed_microseconds(Product { facts, shape, .. }: Product, split: SplitK) -> f64 {
    let (tiles_m, tiles_n) = (shape.m.div_ceil(PANEL), shape.n.div_ceil(PANEL));
    let packed_mb = ((tiles_m + tiles_n) * PANEL * shape.k.next_multiple_of(SPAN)) as f64 * 4e-6;
    let waves = match (tiles_m * tiles_n).div_ceil(facts.compute_units) {
        1 => 1,
        _ => 2 * (tiles_m * tiles_n.div_ceil(2)).div_ceil(facts.compute_units),
    };
    let c_mb = (split.parts * shape.m * shape.n) as f64 * 4e-6;
    let writing = c_mb * if shape.n.is_multiple_of(2) { 0.128 } else { 1.07 };
    let (adding, launches) = if split.parts > 1 { (2.5 + 0.4 * c_mb, 4.0) } else { (0.0, 3.0) };
    let multiplying = waves as f64 * (1.88 + 0.0183 * split.depth.min(shape.k) as f64);
    (8.63 + 0.476 * packed_mb + multiplying + writing + adding).max(launches * LAUNCH_US)
}

/// The quickest split of a packed product's k, and its microseconds.
fn best_packed_split(product @ Product { facts, shape, .. }: Product) -> (SplitK, f64) {
    let timed = |parts| {
        let split = SplitK::new(shape.k, SPAN, parts, false);
        (split, packed_microseconds(product, split))
    };
    let filling = facts.compute_units / tiles(shape, [PANEL; 3]);
    (2..=filling).map(timed).fold(timed(1), |best, next| if next.1 < best.1 { next } else { best })
}

pub fn promising(product: Product) -> Vec<Knobs> {
    let unpacked = |tiling| Knobs::from([knobs::PACKED.at(false), knobs::TENSOR_TILING.at(tiling)]);
    [Knobs::from([knobs::PACKED.at(true)])]
        .into_iter()
        .chain(ranked(product).into_iter().map(unpacked))
        .collect()
}

/// Splits and packs both operands, and then multiplies the parts.
fn packed(product @ Product { facts, shape, .. }: Product, wgmma: bool, mut config: Config) -> Result<Plan> {
    let (tiles_m, tiles_n) = (shape.m.div_ceil(PANEL), shape.n.div_ceil(PANEL));
    // Wide tiles halve the traffic from L2, where there are enough of them to go round.
    let panels_n = if wgmma && tiles_n > 1 && tiles_m * tiles_n > facts.compute_units { 2 } else { 1 };
    let stage_bytes = (1 + panels_n) * BLOCK_BYTES;
    let usual_stages = if wgmma { 4 } else { (facts.local_room() / stage_bytes).clamp(1, 3) };
    let stages = config.choose(knobs::STAGES, usual_stages);
    if wgmma && stages < 2 {
        unsupported!("stages must be at least 2");
    }
    config.note("tile", vec![PANEL, PANEL * panels_n]);
    config.define("PANELS_N", panels_n);
    let split =
        SplitK::new(shape.k, SPAN, config.choose(knobs::K_PARTS, best_packed_split(product).0.parts), false);
    config.define("PARTS", split.parts);
    config.define("PART_SPANS", split.depth / SPAN);
    let mut plan = Plan {
        compilation: if wgmma { Compilation::Hopper } else { Compilation::Tuned },
        local_bytes: stages * stage_bytes + if wgmma { 16 * stages + 128 } else { 0 },
        counters: 2,
        chooses_parts: true,
        summation: Summation::of(split.depth.min(shape.k) / 16 + split.parts + SPLIT_ROUNDINGS),
        ..Plan::new(
            product,
            &["tensor_split.cl", if wgmma { "tensor_wgmma.cl" } else { "tensor_mma.cl" }],
            config,
        )
    };
    let ([m, k, n], pieces) = (sides(shape), (tiles_m + tiles_n) * shape.k.div_ceil(SPAN));
    // Room for both parts of both operands in tf32, the larger form.
    let packed = plan.add_scratch(8 * (tiles_m + tiles_n) * PANEL * shape.k.next_multiple_of(32));
    let scales = plan.add_scratch(4 * pieces);
    let [each_piece, resident] =
        [pieces, pieces.min(2 * facts.compute_units)].map(|count| Grid::groups(count, 512));
    plan.add_step("split_f16", each_piece, &[A, B, packed, scales, Counters, m, k, n]);
    plan.add_step("split_tf32", resident, &[A, B, packed, Counters, m, k, n]);
    let elements = shape.m * shape.n;
    let sums = if split.parts > 1 { plan.add_scratch(4 * split.parts * elements) } else { C };
    let tiles = Grid {
        items: [256 * tiles_m * tiles_n.div_ceil(panels_n), split.parts, 1],
        group: Some([256, 1, 1]),
    };
    plan.add_step("gemm", tiles, &[packed, scales, Counters, sums, m, k, n]);
    if split.parts > 1 {
        plan.add_step("add_parts", Grid::covering(elements, 256), &[C, sums, Long(elements)]);
    }
    Ok(plan)
}

pub fn plan(product @ Product { facts, format, .. }: Product, mut config: Config) -> Result<Plan> {
    if facts.portable {
        unsupported!("tensor cores need inline PTX, which --portable rules out");
    }
    if !facts.has_async_copy() {
        unsupported!("it needs NVIDIA tensor cores of compute capability 8.0 or later");
    }
    let wgmma = config.choose(knobs::WGMMA, facts.has_wgmma());
    if wgmma && !facts.has_wgmma() {
        unsupported!("wgmma needs compute capability 9.0, and driver {PTX_8_DRIVER} or later for PTX 8.0");
    }
    let is_worth_packing = || best_packed_split(product).1 < best_split(product, ranked(product)[0]).1;
    let packs = format == Format::F32 && config.choose(knobs::PACKED, is_worth_packing());
    if packs { packed(product, wgmma, config) } else { direct(product, wgmma, config) }?.checked(product)
}
