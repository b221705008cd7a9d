//! Choosing an attention kernel, and making its launches. `tasks.cl` has the words used here.

use crate::decoder::buffers::AttentionBuffers;
use crate::decoder::builder::{Builder, Step, Steps};
use anyhow::Result;
use common::cl::{Arg, Buffer, Grid};
use common::kernel::config::Config;
use common::kernel::knob::{Knob, Setting};
use common::program::cli::BaselineOrTuned as Variant;
use common::{args, unsupported};

const ROWS: Setting<usize> = Setting::between("attention_rows", 1, 256);
const SPLITS: Setting<usize> = Setting::between("attention_splits", 1, 256);
const GROUP: Setting<usize> = Setting::number("attention_group", &[32, 64, 128, 256]);
const KEYS: Setting<usize> = Setting::number("attention_keys", &[16, 32, 64, 128]).on_host();
const WIDTH: Setting<usize> = Setting::number("attention_width", &[4, 8, 16]).on_host();
const MMA: Setting<bool> = Setting::switch("attention_mma").on_host();
pub const KNOBS: &[Knob] = &[ROWS.knob, SPLITS.knob, GROUP.knob, KEYS.knob, WIDTH.knob, MMA.knob];

/// A split with fewer keys does not pay for the merge.
const SHORTEST_SPLIT: usize = 256;
/// Up to so many rows, a CPU's vectors run along the head, and a GPU's matrix units gain nothing.
const FEW_ROWS: usize = 8;
const WARP: usize = 32;

pub struct Attention {
    pub steps: Steps,
    /// Whether the weights of the values are rounded to bf16.
    pub rounds_weights: bool,
}

/// One of the fused kernels, as it will be built.
struct Kernel {
    files: Vec<&'static str>,
    rows: usize,
    group: usize,
    local_bytes: usize,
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
    Ok(Kernel { files: vec!["cpu_units.cl", "cpu_queue.cl", file], rows, group: 1, local_bytes: 0 })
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
    Ok(Kernel { files: vec!["attention_gpu.cl"], rows, group, local_bytes: 16 * quads })
}

fn on_mma(builder: Builder, all_rows: usize, config: &mut Config) -> Result<Kernel> {
    let (head_size, is_emulated) = (builder.problem.shape.head_size, !builder.facts.has_async_copy());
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
    let macros = [
        ("LANES", WARP),
        ("GROUP", group),
        ("ROW_BLOCKS", blocks),
        ("TILE_KEYS", keys),
        ("EMULATED", is_emulated.into()),
    ];
    macros.into_iter().for_each(|(name, value)| config.define(name, value));
    config.define("FORMAT", "BF16");
    config.define("INSTRUCTIONS", "AMPERE");
    config.emulated = is_emulated;
    let instructions = if is_emulated { &["model.cl", "model_nvidia.cl"][..] } else { &["ptx_mma.cl"] };
    let files =
        [&["formats.cl", "waves.cl"], instructions, &["warp_exchanges.cl", "attention_mma.cl"]].concat();
    let local_bytes = 2 * keys * (2 * head_size + 16) + if is_emulated { 64 * group } else { 0 };
    Ok(Kernel { files, rows, group, local_bytes })
}

fn plain(builder: Builder, buffers: &AttentionBuffers, config: &mut Config) -> Result<Steps> {
    let program = builder.target.build_tuned(&["bf16_vectors.cl", "decoder.cl", "baseline.cl"], config)?;
    let grid = Grid { items: [builder.problem.shape.queries() / 8, builder.rows(), 1], group: None };
    let of_layer = |cache: &Buffer<u16>| {
        let launch =
            program.launch("attend", grid, args![&buffers.queries, cache, &buffers.attended, 0u32])?;
        Ok(vec![Step { launch, takes_position: true }])
    };
    Ok(Steps { of_layers: buffers.caches.iter().map(of_layer).collect::<Result<_>>()?, scratch: Vec::new() })
}

fn fused(builder: Builder, kernel: Kernel, buffers: &AttentionBuffers, config: &mut Config) -> Result<Steps> {
    let (Builder { target, facts, problem, .. }, shape, is_queued) =
        (builder, builder.problem.shape, kernel.group == 1);
    if kernel.local_bytes > facts.local_room() {
        unsupported!(
            "attention needs {} bytes of local memory, and the device allows {}",
            kernel.local_bytes,
            facts.local_room()
        );
    }
    let tiles =
        (builder.tokens * shape.sharing()).div_ceil(kernel.rows) * problem.sequences() * shape.kv_heads;
    let filling = if is_queued { 4 } else { 8 } * facts.compute_units / tiles;
    let splits = config
        .choose(SPLITS, filling.min((problem.depth + problem.tokens / 2) / SHORTEST_SPLIT).clamp(1, 64));
    let program = target.build_tuned(
        &[&["bf16_vectors.cl", "exp2.cl", "decoder.cl", "tasks.cl"], &kernel.files[..]].concat(),
        config,
    )?;

    let (queries, mut steps) = (builder.rows() * shape.heads, Steps::default());
    if splits > 1 {
        steps.scratch.push(target.context.fast_buffer(queries * splits * (shape.head_size + 8))?);
    }
    let result: Arg = steps.scratch.first().map_or((&buffers.attended).into(), Arg::from);
    let counters = is_queued.then(|| target.context.buffer_from(&[0u32; 2])).transpose()?;
    let groups = if is_queued { facts.compute_units.min(tiles * splits) } else { tiles * splits };
    for cache in &buffers.caches {
        let first = [(&buffers.queries).into(), cache.into(), result.clone()].into_iter();
        let arguments: Vec<_> = first.chain(counters.iter().map(Arg::from)).chain([0u32.into()]).collect();
        let mut own = vec![Step {
            launch: program.launch("attend", Grid::groups(groups, kernel.group), &arguments)?,
            takes_position: true,
        }];
        if splits > 1 {
            let grid = Grid::covering(queries * shape.head_size / 8, facts.group_up_to(32));
            own.push(Step {
                launch: program.launch("merge", grid, &[result.clone(), (&buffers.attended).into()])?,
                takes_position: false,
            });
        }
        steps.of_layers.push(own);
    }
    Ok(steps)
}

/// Adds its choices to `record`.
pub fn build(builder: Builder, buffers: &AttentionBuffers, record: &mut Config) -> Result<Attention> {
    let (mut config, shape) = (builder.config(), builder.problem.shape);
    if builder.variant == Variant::Baseline {
        let steps = plain(builder, buffers, &mut config);
        record.absorb(&config);
        return Ok(Attention { steps: steps?, rounds_weights: false });
    }
    let all_rows = builder.tokens * shape.sharing();
    let suits_mma =
        builder.facts.has_async_copy() && shape.head_size.is_multiple_of(16) && all_rows > FEW_ROWS;
    let uses_mma = config.choose(MMA, suits_mma && !builder.facts.cpu_shaped);
    let kernel = match () {
        () if uses_mma => on_mma(builder, all_rows, &mut config),
        () if builder.facts.cpu_shaped => on_cpu(builder, all_rows, &mut config),
        () => on_vector_units(builder, all_rows, &mut config),
    };
    let steps = fused(builder, kernel?, buffers, &mut config);
    record.absorb(&config);
    config.chosen.iter().for_each(|knob| record.note(knob.name, config.fields[knob.name].clone()));
    Ok(Attention { steps: steps?, rounds_weights: uses_mma })
}
