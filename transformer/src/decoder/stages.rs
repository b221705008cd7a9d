//! All the launches of a pass, in the stages between which the checks look.

use crate::decoder::attention;
use crate::decoder::buffers::Buffers;
use crate::decoder::builder::{Builder, Step};
use crate::decoder::products::{self, Plans, Product};
use crate::model::shape::Projection;
use anyhow::{Context, Result};
use common::args;
use common::base::error;
use common::cl::{Buffer, Grid, Launch, Program};
use common::kernel::config::Config;
use common::program::cli::BaselineOrTuned as Variant;
use matrix_mul::{Summation, Units};
use std::ops::Range;

/// A projection's stage has the norm before it and the epilogue after it.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Embedding,
    Projection(Projection, usize),
    Attention(usize),
    Choice,
}

#[derive(Default)]
pub struct Stages {
    /// Of each sequence, in the passes that it serves.
    pub tokens: usize,
    pub launches: Vec<Launch>,
    /// The launches whose last argument is the position.
    positioned: Vec<usize>,
    ranges: Vec<(Stage, Range<usize>)>,
    /// For each projection.
    pub summations: Vec<Summation>,
    pub rounds_attention_weights: bool,
    pub scratch: Vec<Buffer<u32>>,
}

/// The kernels that are neither products nor attention.
fn row_program(builder: Builder, plans: &Plans, record: &mut Config) -> Result<Program> {
    let own: &[_] = match builder.variant {
        Variant::Baseline => &["baseline.cl"],
        Variant::Tuned if plans.are_all_fused() => &[],
        Variant::Tuned => &["exp2.cl", "epilogues.cl", "unfused.cl"],
    };
    let mut config = builder.config();
    config.define("ROW_GROUP", builder.row_group());
    config.define("SQUARED_TILES", plans.squared_tiles(Projection::Qkv));
    let program = builder
        .target
        .build_tuned(&[&["bf16_vectors.cl", "decoder.cl", "ends.cl"], own].concat(), &mut config);
    record.absorb(&config);
    program
}

impl Stages {
    /// Matrix units that fail their self-test are left out, and `record` says so.
    pub fn build(builder: Builder, buffers: &Buffers, record: &mut Config) -> Result<Self> {
        let plans = Plans::new(builder)?;
        // Every program is built before any error counts, so that a tool which saves programs gets them all.
        let program = row_program(builder, &plans, record);
        let attention = attention::build(builder, &buffers.attention, record);
        let products =
            Projection::ALL.map(|projection| products::build(builder, &plans, projection, buffers, record));
        let (program, attention) = (program?, attention?);
        let products = products.into_iter().collect::<Result<Vec<Product>>>()?;
        // Hopper has run all of these kernels, so this saves their compiling. `matrix-mul` still runs its self-tests there, which
        // is how we try those.
        if products[0].units == Units::Matrix && builder.trusts_matrix_units && !builder.facts.is_hopper() {
            let gemm = builder.problem.gemm(Projection::Qkv, builder.tokens);
            match matrix_mul::require_self_test(
                builder.target,
                Units::Matrix,
                builder.facts,
                gemm,
                builder.settings,
            ) {
                Err(failure) if error::is_unsupported(&failure) => {
                    common::warn!(
                        "the matrix units are not used: {}",
                        failure.to_string().lines().next().unwrap_or_default()
                    );
                    return Self::build(Builder { trusts_matrix_units: false, ..builder }, buffers, record);
                }
                outcome => outcome?,
            }
        }
        Self::assemble(builder, &program, attention, products, buffers)
    }

    fn add(&mut self, stage: Stage, steps: impl IntoIterator<Item = Step>) {
        let first = self.launches.len();
        for Step { launch, takes_position } in steps {
            self.positioned.extend(takes_position.then_some(self.launches.len()));
            self.launches.push(launch);
        }
        self.ranges.push((stage, first..self.launches.len()));
    }

    fn assemble(
        builder: Builder,
        program: &Program,
        mut attention: attention::Attention,
        mut products: Vec<Product>,
        buffers: &Buffers,
    ) -> Result<Self> {
        let (Buffers { hidden, scaled, gains, chosen, .. }, problem) = (buffers, builder.problem);
        let mut stages = Self {
            tokens: builder.tokens,
            summations: products.iter().map(|product| product.summation).collect(),
            rounds_attention_weights: attention.rounds_weights,
            scratch: products
                .iter()
                .flat_map(|product| &product.steps.scratch)
                .chain(&attention.steps.scratch)
                .cloned()
                .collect(),
            ..Self::default()
        };
        let on_rows = |kernel, rows, arguments: &[_], takes_position| -> Result<_> {
            Ok(Step {
                launch: program.launch(kernel, Grid::groups(rows, builder.row_group()), arguments)?,
                takes_position,
            })
        };
        let normalise = |norm: usize, stride: usize| {
            on_rows(
                "normalise",
                builder.rows() / stride,
                args![scaled, hidden, &gains[norm], stride as u32],
                false,
            )
        };
        let mut project = |stages: &mut Self, projection: Projection, layer: usize| -> Result<()> {
            let norm = match (projection, builder.variant) {
                (Projection::Logits, _) => Some(normalise(gains.len() - 1, builder.tokens)?),
                (Projection::Qkv, Variant::Baseline) => Some(normalise(2 * layer, 1)?),
                (Projection::GateUp, Variant::Baseline) => Some(normalise(2 * layer + 1, 1)?),
                _ => None,
            };
            let product = &mut products[projection as usize];
            let epilogue = if product.is_fused {
                None
            } else {
                products::unfused(builder, program, projection, layer, buffers)?
            };
            let own = std::mem::take(&mut product.steps.of_layers[layer]);
            stages.add(Stage::Projection(projection, layer), norm.into_iter().chain(own).chain(epilogue));
            Ok(())
        };

        let arguments = args![hidden, scaled, &buffers.embedding, &gains[0], &buffers.prompt, chosen, 0u32];
        stages.add(Stage::Embedding, [on_rows("embed", builder.rows(), arguments, true)?]);
        for (layer, attending) in attention.steps.of_layers.drain(..).enumerate() {
            project(&mut stages, Projection::Qkv, layer)?;
            stages.add(Stage::Attention(layer), attending);
            Projection::OF_A_LAYER[1..].iter().try_for_each(|&own| project(&mut stages, own, layer))?;
        }
        project(&mut stages, Projection::Logits, 0)?;
        let arguments = args![chosen, &buffers.logits, (problem.shape.vocabulary / 8) as u32, 0u32];
        stages.add(Stage::Choice, [on_rows("choose", problem.sequences(), arguments, true)?]);
        Ok(stages)
    }

    /// Only the first layer's attention.
    pub fn of_attention(tokens: usize, attention: attention::Attention) -> Self {
        let (rounds_attention_weights, scratch) = (attention.rounds_weights, attention.steps.scratch);
        let mut stages = Self { tokens, rounds_attention_weights, scratch, ..Self::default() };
        stages.add(Stage::Attention(0), attention.steps.of_layers.into_iter().take(1).flatten());
        stages
    }

    pub fn move_to(&mut self, position: usize) -> Result<()> {
        self.positioned.iter().try_for_each(|&index| self.launches[index].set_last(position as u32))
    }

    pub fn launches_of(&self, stage: Stage) -> Result<&[Launch]> {
        let (_, range) = self.ranges.iter().find(|own| own.0 == stage).context("a stage has no launches")?;
        Ok(&self.launches[range.clone()])
    }
}
