//! A projection with what follows it, on `matrix-mul`'s kernels.

use crate::decoder::buffers::Buffers;
use crate::decoder::builder::{Builder, Step, Steps};
use crate::model::shape::{HeadStep, Projection};
use anyhow::Result;
use common::args;
use common::cl::{Arg, Grid, Program};
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::knob::{Knob, Setting};
use common::program::cli::BaselineOrTuned as Variant;
use matrix_mul::{GEMV_ROWS, Gemm, Kernels, Plan, Summation, Units};

const FUSED: Setting<bool> = Setting::switch("fused").on_host();
const MATRIX_UNITS: Setting<bool> = Setting::switch("matrix_units").on_host();
pub const KNOBS: &[Knob] = &[FUSED.knob, MATRIX_UNITS.knob];

/// Up to the first count of rows a GPU's `gemv` beats its matrix units in bf16, and up to the second any other kernel.
const GEMV_MOST_ROWS: [usize; 2] = [4, 16];
/// From so many rows on, AMX pays for dequantising int4.
const AMX_LEAST_ROWS: usize = 128;
/// A work-item of an unfused epilogue takes up to so many chunks, if the rows alone fill the device.
const ITEM_CHUNKS: usize = 4;

#[derive(Clone)]
struct Planned {
    units: Units,
    plan: Plan,
    /// Whether the plan has the projection's epilogue.
    is_fused: bool,
}

/// One for each projection. An epilogue depends on the plan of the product before it.
pub struct Plans(Vec<Planned>);

pub struct Product {
    pub steps: Steps,
    pub summation: Summation,
    pub units: Units,
    pub is_fused: bool,
}

fn tuned_plan(builder: Builder, gemm: Gemm, mut config: Config) -> Result<(Units, Plan)> {
    let (facts, rows, is_int4) = (builder.facts, gemm.shape.m, gemm.b == Format::Int4);
    let suits_matrix_units = match facts.cpu_shaped {
        true => rows > GEMV_MOST_ROWS[0] && (!is_int4 || (facts.instructions.amx && rows >= AMX_LEAST_ROWS)),
        false => (is_int4 && facts.has_async_copy()) || rows > GEMV_MOST_ROWS[usize::from(is_int4)],
    };
    let mut for_matrix_units = config.clone();
    if for_matrix_units.choose(MATRIX_UNITS, suits_matrix_units && builder.trusts_matrix_units) {
        match Units::Matrix.plan(facts, gemm, for_matrix_units) {
            Err(_) if !config.is_set(MATRIX_UNITS) => {}
            plan => return Ok((Units::Matrix, plan?)),
        }
    }
    config.choose(MATRIX_UNITS, false);
    if !is_int4 && rows <= GEMV_MOST_ROWS[usize::from(!facts.cpu_shaped)] {
        config.prefer(&[GEMV_ROWS.at(rows.div_ceil(rows.div_ceil(4)))].into());
    }
    Ok((Units::Vector, Units::Vector.plan(facts, gemm, config)?))
}

/// The name of its epilogue in `epilogues.cl`, and that of the kernel which does the same.
fn epilogue(projection: Projection) -> Option<(&'static str, &'static str)> {
    match projection {
        Projection::Qkv => Some(("ROTATION", "rotate_and_cache")),
        Projection::Output | Projection::Down => Some(("RESIDUAL", "add_residual")),
        Projection::GateUp => Some(("GATE", "apply_gate")),
        Projection::Logits => None,
    }
}

fn epilogue_arguments(variant: Variant, projection: Projection, layer: usize, buffers: &Buffers) -> Vec<Arg> {
    let Buffers { hidden, scaled, gated, turns, attention, .. } = buffers;
    let (queries, cache, terms) = (&attention.queries, &attention.caches[layer], &buffers.terms[layer]);
    match (projection, variant) {
        (Projection::Qkv, Variant::Baseline) => args![queries, cache, turns, terms, 0u32].into(),
        (Projection::Qkv, Variant::Tuned) => args![queries, cache, hidden, turns, terms, 0u32].into(),
        (Projection::GateUp, Variant::Baseline) => args![gated].into(),
        (Projection::GateUp, Variant::Tuned) => args![gated, hidden].into(),
        (Projection::Logits, _) => args![&buffers.logits].into(),
        (_, Variant::Baseline) => args![hidden].into(),
        (Projection::Output, _) => args![hidden, scaled, &buffers.gains[2 * layer + 1]].into(),
        (Projection::Down, _) => args![hidden, scaled, &buffers.gains[2 * layer + 2]].into(),
    }
}

fn plan(builder: Builder, projection: Projection) -> Result<Planned> {
    let (gemm, mut settings) = (builder.problem.gemm(projection, builder.tokens), builder.settings.clone());
    if builder.variant == Variant::Baseline {
        let plan = matrix_mul::naive(builder.facts, gemm, settings)?;
        return Ok(Planned { units: Units::Vector, plan, is_fused: false });
    }
    let needs_whole_heads =
        projection == Projection::Qkv && builder.problem.shape.heads_need == HeadStep::Norm;
    let may_fuse = settings.choose(FUSED, true);
    let wants_epilogue = may_fuse && epilogue(projection).is_some() && !needs_whole_heads;
    let (units, mut plan) = tuned_plan(builder, Gemm { wants_epilogue, ..gemm }, builder.settings.clone())?;
    let is_fused = wants_epilogue && plan.has_epilogue();
    if is_fused == may_fuse {
        plan.config.choose(FUSED, is_fused);
    }
    Ok(Planned { units, plan, is_fused })
}

impl Plans {
    pub fn new(builder: Builder) -> Result<Self> {
        Projection::ALL.iter().map(|&own| plan(builder, own)).collect::<Result<_>>().map(Self)
    }

    pub fn are_all_fused(&self) -> bool {
        Projection::OF_A_LAYER.iter().all(|&own| self.0[own as usize].is_fused)
    }

    /// The tiles of the product that writes the residual stream for this one, or of this one if it writes that itself.
    pub fn squared_tiles(&self, projection: Projection) -> usize {
        let writer = match projection {
            Projection::Output | Projection::GateUp => Projection::Output,
            _ => Projection::Down,
        };
        let Planned { plan, is_fused, .. } = &self.0[writer as usize];
        plan.column_tiles.filter(|_| *is_fused).unwrap_or(0)
    }
}

/// The product alone, unless its epilogue is fused. Adds its choices to `record`.
pub fn build(
    builder: Builder,
    plans: &Plans,
    projection: Projection,
    buffers: &Buffers,
    record: &mut Config,
) -> Result<Product> {
    let Planned { units, mut plan, is_fused } = plans.0[projection as usize].clone();
    if let Some((name, _)) = epilogue(projection).filter(|_| is_fused) {
        plan.replace_epilogue(&["exp2.cl", "decoder.cl", "epilogues.cl"]);
        builder.describe(&mut plan.config);
        plan.config.define("EPILOGUE", name);
        plan.config.define("SQUARED_TILES", plans.squared_tiles(projection));
        plan.config
            .define("NORMALISES", u8::from(matches!(projection, Projection::Qkv | Projection::GateUp)));
    }
    let operands = buffers.matrices[projection as usize].iter().enumerate().map(|(layer, matrix)| {
        let c = match is_fused || projection == Projection::Logits {
            true => epilogue_arguments(builder.variant, projection, layer, buffers),
            false => vec![(&buffers.product).into()],
        };
        [&args![buffers.input_of(projection), matrix][..], &c].concat()
    });
    let mut config = Config::default();
    let kernels = Kernels::build(builder.target, &plan, &operands.collect::<Vec<_>>(), &mut config);
    record.absorb(&config);
    if builder.variant == Variant::Tuned {
        record.note(projection.name(), config.knobs_in_words());
    }
    let (Kernels { launches, scratch, summation, .. }, takes_position) =
        (kernels?, is_fused && projection == Projection::Qkv);
    let steps = |own: Vec<_>| {
        let step =
            |(launch, number)| Step { launch, takes_position: takes_position && number == plan.steps.len() };
        own.into_iter().zip(1..).map(step).collect()
    };
    Ok(Product {
        steps: Steps { of_layers: launches.into_iter().map(steps).collect(), scratch },
        summation,
        units,
        is_fused,
    })
}

/// The launch that follows a product whose epilogue is not fused. `program` has `unfused.cl` or `baseline.cl`.
pub fn unfused(
    builder: Builder,
    program: &Program,
    projection: Projection,
    layer: usize,
    buffers: &Buffers,
) -> Result<Option<Step>> {
    let Some((_, kernel)) = epilogue(projection) else { return Ok(None) };
    let (columns, group) = (builder.problem.shape.sides(projection)[0], builder.row_group());
    let takes_pairs = matches!(projection, Projection::Qkv | Projection::GateUp);
    let grid = match builder.variant {
        Variant::Baseline => {
            Grid { items: [if takes_pairs { columns / 2 } else { columns }, builder.rows(), 1], group: None }
        }
        Variant::Tuned => {
            let chunks = (builder.rows() / builder.facts.compute_units).clamp(1, ITEM_CHUNKS);
            let groups = if group == 1 { 1 } else { columns.div_ceil(8 * chunks * group) };
            Grid { items: [groups * group, builder.rows(), 1], group: Some([group, 1, 1]) }
        }
    };
    let arguments =
        [vec![(&buffers.product).into()], epilogue_arguments(builder.variant, projection, layer, buffers)]
            .concat();
    Ok(Some(Step {
        launch: program.launch(kernel, grid, &arguments)?,
        takes_position: projection == Projection::Qkv,
    }))
}
