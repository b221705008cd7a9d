//! A layer on matrix units: NVIDIA's tensor cores, or AMX. `layer_tiles.cl` has the words used here.

use crate::plan::data::Argument::{self, A, B, C, Counters, Long, Word};
use crate::plan::data::{Compilation, Plan, Step, Summation};
use crate::plan::facts::{Facts, Product};
use crate::plan::knobs;
use crate::plan::layer::cpu;
use crate::plan::layer::peak::PeakPlan;
use crate::plan::layer::wgmma_cost::{LINE, Tiling, overflows_cache};
use crate::problem::Shape;
use anyhow::Result;
use common::build::config::Config;
use common::build::format::Format;
use common::cl::Grid;
use common::tune::space::Knobs;
use common::unsupported;

/// The first of NVIDIA's drivers to assemble fp8's `mma.sync`, and tensor maps as `layer_wgmma.cl` writes them.
const FP8_DRIVER: u32 = 550;
const TENSOR_MAP_DRIVER: u32 = 555;
const MMA_LINE: usize = 64;
const MAP_WORDS: usize = 32;
const BAND: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Amx,
    Mma,
    Wgmma,
}

impl Unit {
    pub fn chosen(Product { facts, shape, format }: Product, config: &mut Config) -> Result<Self> {
        if facts.portable {
            unsupported!("matrix units need inline assembly, which --portable rules out");
        }
        let amx_serves = matches!(format, Format::Bf16 | Format::Int8);
        if facts.instructions.amx && amx_serves {
            return Ok(Self::Amx);
        }
        let (capability, driver) = if format == Format::Fp8 { (89, FP8_DRIVER) } else { (80, 0) };
        if facts.ptx() < Some(capability) {
            let others = if amx_serves { ", or Intel's AMX under PoCL" } else { "" };
            unsupported!(
                "it needs NVIDIA tensor cores of compute capability 8.{} or later{others}",
                capability - 80
            );
        }
        if !facts.has_driver(driver) {
            unsupported!("tensor cores need driver {driver} or later for {}", format.name());
        }
        // A tensor copy's place in a row is a signed word.
        let has_wgmma =
            facts.is_hopper() && facts.has_driver(TENSOR_MAP_DRIVER) && shape.k * format.bytes() <= 1 << 30;
        match config.choose(knobs::WGMMA, has_wgmma) {
            false => Ok(Self::Mma),
            true if has_wgmma => Ok(Self::Wgmma),
            true => {
                unsupported!("wgmma needs compute capability 9.0, and driver {TENSOR_MAP_DRIVER} or later")
            }
        }
    }

    /// A plan with no step yet, for a kernel in this file.
    fn plan(
        self,
        product: Product,
        file: &'static str,
        macros: &[(&str, usize)],
        mut config: Config,
    ) -> Plan {
        let (instructions, compilation) = if self == Self::Wgmma {
            ("wgmma.cl", Compilation::Hopper)
        } else {
            ("mma.cl", Compilation::Tuned)
        };
        config.note("unit", instructions.trim_end_matches(".cl"));
        let shared = [("BAND", BAND), ("EVEN_N", product.shape.n.is_multiple_of(2).into())];
        macros.iter().chain(&shared).for_each(|(name, value)| config.define(name, value));
        Plan {
            compilation,
            // Tensor cores truncate, which counts twice, once for each instruction and for each of its terms.
            summation: Summation {
                roundings: product.shape.k / 4 + 96,
                has_short_sums: product.format == Format::Fp8,
            },
            ..Plan::new(product, &["layer_tiles.cl", instructions, file], config)
        }
    }
}

/// A and B with rows that start at multiples of 16 bytes, and the bytes from one row to the next.
fn aligned(Product { shape, format, .. }: Product, plan: &mut Plan) -> ([Argument; 2], usize) {
    let bytes = shape.k * format.bytes();
    if bytes.is_multiple_of(16) {
        return ([A, B], bytes);
    }
    let pitch = bytes.next_multiple_of(if bytes > 4 * LINE { LINE } else { 16 });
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

/// As many parts as are wanted, or fewer so that none is empty.
fn even_parts(steps: usize, wanted: usize) -> usize {
    steps.div_ceil(steps.div_ceil(wanted))
}

fn with_wgmma(product @ Product { facts, shape, format }: Product, mut config: Config) -> Result<Plan> {
    let best = Tiling::best(product);
    let (m, n) = (config.choose(knobs::TILE_M, best.m), config.choose(knobs::TILE_N, best.n));
    if !m.is_multiple_of(64) || !n.is_multiple_of(16) {
        unsupported!("tile_m must be a multiple of 64, and tile_n of 16");
    }
    let usual = Tiling::usual(m, n, product);
    let tiling = Tiling {
        lines: config.choose(knobs::LINES, usual.lines),
        is_staged: config.choose(knobs::STAGED_C, usual.is_staged),
        ..usual
    };
    let stages = config.choose(knobs::STAGES, tiling.most_stages(product));
    if !tiling.fits_registers(format) || stages < 2 || (tiling.is_staged && !tiling.can_stage(product)) {
        unsupported!(
            "this tile has too many sums for the registers, under two stages, or a C that cannot be staged"
        );
    }
    let steps = (shape.k * format.bytes()).div_ceil(tiling.lines * LINE);
    let parts = even_parts(steps, config.choose(knobs::SPLIT_K, tiling.best_parts(product).0));
    // Nine warps can each have 168 registers, and thirteen 128.
    let (teams, local_bytes) = (tiling.teams(), tiling.local_bytes(stages, product));
    let moves_registers = tiling.sums(format) > [usize::MAX, 128, 96][teams - 1];
    let group = 128 * teams + if moves_registers { 128 } else { 32 };
    if moves_registers {
        config.option(&format!("-cl-nv-maxrregcount={}", 65536 / group / 8 * 8));
    }
    let macros = [
        ("STRIP_N", n),
        ("TEAMS", teams),
        ("A_ROWS", tiling.a_rows(product)),
        ("PARTIALS", tiling.partials()),
        ("STREAMS_B", (shape.m <= m && overflows_cache(product)).into()),
        ("MOVES_REGISTERS", moves_registers.into()),
        ("LOCAL_BYTES", local_bytes),
        ("SPLITS", (parts > 1).into()),
    ];
    let mut plan = Plan { local_bytes, ..Unit::Wgmma.plan(product, "layer_wgmma.cl", &macros, config) };
    let (([a, b], pitch), tiles) = (aligned(product, &mut plan), tiling.tiles(product));
    let split_tiles = if parts > 1 { tiles } else { 0 };
    plan.counters = 3 * MAP_WORDS + split_tiles * m / 16;
    let arguments = vec![a, b, C, Counters, Word(shape.m), Word(shape.n), Long(pitch)];
    plan.setup = Some(Step { kernel: "describe", grid: Grid::groups(1, 1), arguments });
    let mut arguments = vec![a, b, C, Counters, Word(shape.m), Word(shape.n), Word(steps)];
    if parts > 1 {
        arguments.extend([Word(parts), plan.add_scratch(4 * tiles * parts * m * n)]);
    }
    plan.add_step("gemm", Grid::groups((tiles * parts).min(facts.compute_units), group), &arguments);
    plan.checked(product)
}

/// The largest tile that the shape fills, and that leaves no compute unit idle where a smaller one would not.
fn usual_mma_tile(Facts { compute_units, .. }: Facts, shape: Shape) -> [usize; 2] {
    let within = |most: usize| [shape.m, shape.n].map(|side| side.next_power_of_two().clamp(16, most));
    let [m, n] = within(128);
    if shape.m.div_ceil(m) * shape.n.div_ceil(n) >= compute_units { [m, n] } else { within(64) }
}

fn with_mma(product @ Product { facts, shape, format }: Product, mut config: Config) -> Result<Plan> {
    let usual = usual_mma_tile(facts, shape);
    let (m, n) = (config.choose(knobs::TILE_M, usual[0]), config.choose(knobs::TILE_N, usual[1]));
    if [m, n].iter().any(|side| !side.is_power_of_two() || !(16..=128).contains(side)) {
        unsupported!("tile_m and tile_n must be powers of two from 16 to 128");
    }
    // Four warps, where the tile has as many strips.
    let warps_n = (if m >= 32 { 2 } else { 4 }).min(n / 16);
    let (strip_n, warps_m) = (n / warps_n, (4 / warps_n).min(m / 16));
    let stage_bytes = (m + n) * MMA_LINE;
    let stages = config.choose(knobs::STAGES, (facts.local_memory / stage_bytes).min(8));
    if stages < 2 {
        unsupported!("stages must be at least 2");
    }
    let (tiles, steps) =
        (shape.m.div_ceil(m) * shape.n.div_ceil(n), (shape.k * format.bytes()).div_ceil(MMA_LINE));
    let parts = even_parts(
        steps,
        config.choose(knobs::SPLIT_K, (2 * facts.compute_units / tiles).min(steps / 16).clamp(1, 32)),
    );
    let macros = [("STRIP_N", strip_n), ("BLOCKS", m / 16 / warps_m), ("SPLITS", (parts > 1).into())];
    let mut plan = Plan {
        local_bytes: stages * stage_bytes,
        ..Unit::Mma.plan(product, "layer_mma.cl", &macros, config)
    };
    let (([a, b], pitch), split_tiles) = (aligned(product, &mut plan), if parts > 1 { tiles } else { 0 });
    let sums = plan.add_scratch((4 * split_tiles * parts * m * n).max(4));
    plan.counters = (split_tiles * m / 16 * warps_n).max(1);
    let sizes = [Word(shape.m), Word(shape.n), Word(steps), Word(parts), Long(pitch)];
    plan.add_step(
        "gemm",
        Grid::groups(tiles * parts, 32 * warps_m * warps_n),
        &[[a, b, C, sums, Counters], sizes].concat(),
    );
    plan.checked(product)
}

pub fn plan(product: Product, mut config: Config) -> Result<Plan> {
    match Unit::chosen(product, &mut config)? {
        Unit::Amx => cpu::plan(product, cpu::Unit::Amx, config),
        Unit::Mma => with_mma(product, config),
        Unit::Wgmma => with_wgmma(product, config),
    }
}

pub fn promising(product: Product) -> Vec<Knobs> {
    let has_model = Unit::chosen(product, &mut Config::default()).is_ok_and(|unit| unit == Unit::Wgmma);
    let ranked = Tiling::ranked(product).into_iter().filter(|_| has_model);
    ranked.map(|tiling| Knobs::from([knobs::TILE_M.at(tiling.m), knobs::TILE_N.at(tiling.n)])).collect()
}

pub fn peak(
    product @ Product { facts, format, .. }: Product,
    operations: u64,
    mut config: Config,
) -> Result<PeakPlan> {
    let unit = Unit::chosen(product, &mut config)?;
    // In fp8 a third warpgroup multiplies while the others move their sums.
    let (m, n, strip_n, line, group, resident) = match unit {
        Unit::Amx => return cpu::peak(product, cpu::Unit::Amx, operations, config),
        Unit::Mma => (128, 128, 64, MMA_LINE, 128, 2),
        Unit::Wgmma if format == Format::Fp8 => (192, 128, 128, LINE, 384, 1),
        Unit::Wgmma => (128, 256, 256, LINE, 256, 1),
    };
    let macros = [
        ("TILE_M", m),
        ("TILE_N", n),
        ("STRIP_N", strip_n),
        ("BLOCKS", if unit == Unit::Mma { 4 } else { 1 }),
        ("SPLITS", 0),
    ];
    let (plan, block) =
        (unit.plan(product, "tensor_peak.cl", &macros, config), Shape { m, k: line / format.bytes(), n });
    Ok(PeakPlan::new(plan, block, [resident * facts.compute_units, group], operations))
}
