//! Choosing one of the fused attention kernels, and its macros. `tasks.cl` has the words used here.

use crate::decoder::builder::Builder;
use anyhow::Result;
use common::kernel::config::Config;
use common::kernel::knob::{Knob, Setting};
use common::unsupported;
use matrix_mul::mma_sync::{self, WARP};
use matrix_mul::wgmma::{ALIGNMENT_BYTES, share_out_registers};

const ROWS: Setting<usize> = Setting::between("attention_rows", 1, 256);
pub(super) const SPLITS: Setting<usize> = Setting::between("attention_splits", 1, 256);
const GROUP: Setting<usize> = Setting::number("attention_group", &[32, 64, 128, 256]);
const KEYS: Setting<usize> = Setting::number("attention_keys", &[16, 32, 64, 128]).on_host();
const WIDTH: Setting<usize> = Setting::number("attention_width", &[4, 8, 16]).on_host();
const MMA: Setting<bool> = Setting::switch("attention_mma").on_host();
const WGMMA: Setting<bool> = Setting::switch("attention_wgmma").on_host();
pub const KNOBS: &[Knob] = &[ROWS.knob, SPLITS.knob, GROUP.knob, KEYS.knob, WIDTH.knob, MMA.knob, WGMMA.knob];

/// Up to so many rows, a CPU's vectors run along the head.
const FEW_ROWS: usize = 8;
const WARPGROUP: usize = 4 * WARP;

/// One of the fused kernels, as it will be built.
pub struct Kernel {
    pub files: Vec<&'static str>,
    pub rows: usize,
    pub group: usize,
    pub local_bytes: usize,
    pub dealing: Dealing,
}

/// How work-groups come by their tasks.
#[derive(Clone, Copy, PartialEq)]
pub enum Dealing {
    /// Each has one.
    One,
    /// A CPU's cores take them from a queue.
    Queue,
    /// Each of Hopper's compute units takes one in every round.
    Rounds,
}

fn on_cpu(builder: Builder, all_rows: usize, config: &mut Config) -> Result<Kernel> {
    let (head_size, simd_width) = (builder.problem.shape.head_size, builder.facts.simd_width);
    let (width, rows, file) = if all_rows <= FEW_ROWS {
        let width =
            config.choose(WIDTH, if simd_width == 16 && head_size.is_multiple_of(16) { 16 } else { 8 });
        let rows = config.choose(ROWS, all_rows);
        if width < 8 || !head_size.is_multiple_of(width) || rows > FEW_ROWS {
            unsupported!(
                "so few queries need an attention_width of 8 or 16 that divides the head, and attention_rows up to {FEW_ROWS}"
            );
        }
        (width, rows, "attention_cpu_few.cl")
    } else {
        let width = config.choose(WIDTH, simd_width.max(4));
        // Four times so many sums stay in the registers.
        let vectors = if width == 16 || cfg!(target_arch = "aarch64") { 4 } else { 3 };
        let rows = config.choose(ROWS, width * all_rows.div_ceil(width).min(vectors));
        if !rows.is_multiple_of(width) || rows > 8 * width {
            unsupported!("attention_rows must be from 1 to 8 times attention_width");
        }
        (width, rows, "attention_cpu.cl")
    };
    config.define("WIDTH", width);
    Ok(Kernel {
        files: vec!["cpu_units.cl", "cpu_queue.cl", file],
        rows,
        group: 1,
        local_bytes: 0,
        dealing: Dealing::Queue,
    })
}

fn on_vector_units(builder: Builder, all_rows: usize, config: &mut Config) -> Result<Kernel> {
    let (facts, head_size) = (builder.facts, builder.problem.shape.head_size);
    let (group, chunk_lanes) =
        (config.choose(GROUP, facts.group_up_to(128).max(32)), (head_size / 8).next_power_of_two());
    let most_rows = 4 * group / chunk_lanes;
    let rows = config.choose(ROWS, all_rows.next_power_of_two().clamp(4, most_rows.min(32)));
    if !rows.is_power_of_two() || !(4..=most_rows).contains(&rows) {
        unsupported!("attention_rows must be a power of two from 4 to {most_rows}");
    }
    let lanes = 4 * group / rows;
    // Intel's GPUs have few registers for the loads in flight.
    let loads = if facts.is_intel_gpu() { 1 } else { 8 };
    let item_keys = (64 / lanes).clamp(1, loads.min(4));
    let macros =
        [("CHUNK_LANES", chunk_lanes), ("ITEM_KEYS", item_keys), ("CHUNKS_AHEAD", loads / item_keys)];
    macros.into_iter().for_each(|(name, value)| config.define(name, value));
    let quads = (head_size * rows / 4).max(2 * group) + (item_keys + 1) * group + 2 * rows;
    Ok(Kernel {
        files: vec!["attention_gpu.cl"],
        rows,
        group,
        local_bytes: 16 * quads,
        dealing: Dealing::One,
    })
}

fn on_mma(builder: Builder, all_rows: usize, config: &mut Config) -> Result<Kernel> {
    let head_size = builder.problem.shape.head_size;
    let rows = config.choose(ROWS, all_rows.next_power_of_two().clamp(16, 64));
    let group = config.choose(GROUP, (rows / 16 * WARP).clamp(WARP, 128));
    let keys = config.choose(KEYS, if head_size <= 128 { 64 } else { 32 });
    let blocks = rows / (16 * group / WARP);
    if !head_size.is_multiple_of(16) || !(1..=2).contains(&blocks) || !rows.is_multiple_of(16 * group / WARP)
    {
        unsupported!(
            "attention_mma needs heads that are a multiple of 16, and 16 or 32 of attention_rows for each warp"
        );
    }
    config.define("ROW_BLOCKS", blocks);
    config.define("TILE_KEYS", keys);
    let (instructions, model_bytes) = mma_sync::prepare(builder.facts, group, config);
    let files = [&instructions[..], &["warp_exchanges.cl", "warp_softmax.cl", "attention_mma.cl"]].concat();
    let local_bytes = 2 * keys * (2 * head_size + 16) + model_bytes;
    Ok(Kernel { files, rows, group, local_bytes, dealing: Dealing::One })
}

fn suits_wgmma(builder: Builder) -> bool {
    builder.facts.has_wgmma() && [64, 128, 256].contains(&builder.problem.shape.head_size)
}

fn on_wgmma(builder: Builder, all_rows: usize, config: &mut Config) -> Result<Kernel> {
    let (facts, head_size) = (builder.facts, builder.problem.shape.head_size);
    let rows = config.choose(ROWS, if all_rows > 64 { 128 } else { 64 });
    let keys = config.choose(KEYS, if head_size <= 128 { 128 } else { 64 });
    if !suits_wgmma(builder) || ![64, 128].contains(&rows) || keys < 64 || keys + head_size > 320 {
        unsupported!(
            "attention_wgmma needs compute capability 9.0, heads of 64, 128 or 256, and attention_rows and attention_keys of 64 or 128"
        );
    }
    // Each stage and the queries also have two mbarriers.
    let (group, [of_queries, of_stage]) =
        (2 * rows + WARPGROUP, [rows, keys].map(|count| 2 * count * head_size + 16));
    let stages = (facts.local_room() - ALIGNMENT_BYTES - of_queries) / of_stage;
    let local_bytes = of_queries + stages * of_stage;
    let macros = [
        ("TILE_KEYS", keys),
        ("STAGES", stages),
        ("LOCAL_BYTES", local_bytes),
        ("TAKES_TURNS", (rows > 64).into()),
    ];
    macros.into_iter().for_each(|(name, value)| config.define(name, value));
    if rows > 64 {
        share_out_registers(group, config);
    }
    let (instructions, _) = mma_sync::prepare(facts, group, config);
    let files =
        [&instructions[..], &["wgmma.cl", "warp_exchanges.cl", "warp_softmax.cl", "attention_wgmma.cl"]]
            .concat();
    Ok(Kernel { files, rows, group, local_bytes, dealing: Dealing::Rounds })
}

/// The fastest that the device has, and whether it is on matrix units.
pub fn choose(builder: Builder, config: &mut Config) -> Result<(Kernel, bool)> {
    let (facts, shape) = (builder.facts, builder.problem.shape);
    let all_rows = builder.tokens * shape.sharing();
    if config.choose(WGMMA, suits_wgmma(builder) && !facts.cpu_shaped && !config.is_set(MMA)) {
        return Ok((on_wgmma(builder, all_rows, config)?, true));
    }
    if config.choose(MMA, facts.has_async_copy() && shape.head_size.is_multiple_of(16) && !facts.cpu_shaped) {
        return Ok((on_mma(builder, all_rows, config)?, true));
    }
    let on_units = if facts.cpu_shaped { on_cpu } else { on_vector_units };
    Ok((on_units(builder, all_rows, config)?, false))
}
