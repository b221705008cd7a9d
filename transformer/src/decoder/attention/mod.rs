//! The launches of attention. `tasks.cl` has the words used here.

pub mod kernels;

use crate::decoder::buffers::AttentionBuffers;
use crate::decoder::builder::{Builder, Step, Steps};
use anyhow::Result;
use common::cl::{Arg, Buffer, Grid};
use common::kernel::config::Config;
use common::program::cli::BaselineOrTuned as Variant;
use common::{args, unsupported};
use kernels::{Dealing, Kernel, SPLITS};

/// A split with fewer keys does not pay for the merge. Half as many do where that needs no launch.
const SHORTEST_SPLIT: usize = 256;

pub struct Attention {
    pub steps: Steps,
    /// Whether the weights of the values are rounded to bf16.
    pub rounds_weights: bool,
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
    let (Builder { target, facts, problem, .. }, shape) = (builder, builder.problem.shape);
    if kernel.local_bytes > facts.local_room() {
        unsupported!(
            "attention needs {} bytes of local memory, and the device allows {}",
            kernel.local_bytes,
            facts.local_room()
        );
    }
    let tiles =
        (builder.tokens * shape.sharing()).div_ceil(kernel.rows) * problem.sequences() * shape.kv_heads;
    let (tasks_per_unit, shortest_split) = match kernel.dealing {
        Dealing::One => (8, SHORTEST_SPLIT),
        Dealing::Queue => (4, SHORTEST_SPLIT),
        Dealing::Rounds => (1, SHORTEST_SPLIT / 2),
    };
    let (filling, usual_keys) =
        (tasks_per_unit * facts.compute_units / tiles, problem.depth + problem.tokens / 2);
    let splits = config.choose(SPLITS, filling.min(usual_keys / shortest_split).clamp(1, 64));
    let groups =
        if kernel.dealing == Dealing::One { tiles * splits } else { facts.compute_units.min(tiles * splits) };
    config.define("SPLITS_AHEAD", if facts.ptx().is_some() { 16 } else { 4 });
    let files = [&["bf16_vectors.cl", "exp2.cl", "decoder.cl", "tasks.cl"], &kernel.files[..]].concat();
    let program = if kernel.dealing == Dealing::Rounds {
        config.define("GROUPS", groups);
        matrix_mul::build_for_hopper(target, &files, config)?
    } else {
        target.build_tuned(&files, config)?
    };

    let (queries, mut steps) = (builder.rows() * shape.heads, Steps::default());
    if splits > 1 {
        steps.scratch.push(target.context.fast_buffer(queries * splits * (shape.head_size + 8))?);
    }
    let result: Arg = steps.scratch.first().map_or((&buffers.attended).into(), Arg::from);
    let zeros = |count| target.context.buffer_from(&vec![0u32; count]).map(|buffer| Arg::from(&buffer));
    let merges_itself = kernel.dealing == Dealing::Rounds && splits > 1;
    let others = match kernel.dealing {
        Dealing::Queue => vec![zeros(2)?],
        _ if merges_itself => vec![zeros(tiles * kernel.rows / 16)?, (&buffers.attended).into()],
        _ => Vec::new(),
    };
    for cache in &buffers.caches {
        let arguments = [&args![&buffers.queries, cache, result.clone()][..], &others, args![0u32]].concat();
        let mut own = vec![Step {
            launch: program.launch("attend", Grid::groups(groups, kernel.group), &arguments)?,
            takes_position: true,
        }];
        if splits > 1 && !merges_itself {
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
    let mut config = builder.config();
    if builder.variant == Variant::Baseline {
        let steps = plain(builder, buffers, &mut config);
        record.absorb(&config);
        return Ok(Attention { steps: steps?, rounds_weights: false });
    }
    let (kernel, rounds_weights) = kernels::choose(builder, &mut config)?;
    let steps = fused(builder, kernel, buffers, &mut config);
    record.absorb(&config);
    config.chosen.iter().for_each(|knob| record.note(knob.name, config.fields[knob.name].clone()));
    Ok(Attention { steps: steps?, rounds_weights })
}
