//! Filling the weights and the cache, by the kernels of `seeding.cl`.

use crate::decoder::buffers::Buffers;
use crate::model::shape::Projection;
use crate::problem::Problem;
use crate::weights::{self, EMBEDDING_ROWS, HEAD_DEVIATION, PERIOD, Weights};
use anyhow::Result;
use common::args;
use common::cl::{Buffer, Context, Grid, Program};
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::target::Target;
use matrix_mul::int4::TILE_ROWS;
use std::ops::Range;

/// What a cache can be filled with.
#[derive(Clone, Copy)]
pub enum Contents {
    Seeded,
    Poison,
    Counting,
}

pub struct Seeder<'a> {
    pub context: &'a Context,
    problem: Problem,
    program: Program,
    group: usize,
}

impl<'a> Seeder<'a> {
    pub fn new(target: &'a Target, problem: Problem) -> Result<Self> {
        let mut config = Config::default();
        // The reference knows only these weights.
        config.ignores_edits = true;
        config.define("PERIOD", PERIOD);
        config.define("DEVIATION", format!("{HEAD_DEVIATION:?}f"));
        let program = target.build_tuned(&["bf16_vectors.cl", "int4.cl", "seeding.cl"], &mut config)?;
        let group = if target.device.is_cpu() { 1 } else { target.group_up_to(128) };
        Ok(Self { context: &target.context, problem, program, group })
    }

    /// Fills all that the kernels only read.
    pub fn fill_inputs(&self, weights: &Weights, buffers: &Buffers) -> Result<()> {
        let (Self { context, problem, .. }, shape) = (self, weights.shape);
        for (projection, own) in Projection::ALL.into_iter().zip(&buffers.matrices) {
            let ([n, k], pattern) = (shape.sides(projection), weights.matrix(projection, 0).pattern);
            let (words, scales, codes) = (
                context.buffer_from(&pattern.words)?,
                context.buffer_from(&pattern.scales)?,
                context.buffer(n)?,
            );
            let (kernel, groups) = if problem.weights == Format::Int4 {
                ("expand_int4", n.div_ceil(TILE_ROWS))
            } else {
                ("expand_bf16", n)
            };
            for (layer, matrix) in own.iter().enumerate() {
                codes.write(&weights.matrix(projection, layer).codes)?;
                let arguments = args![matrix, &words, &scales, &codes, n as u32, k as u32];
                self.program
                    .launch(kernel, Grid::groups(groups, self.group), arguments)?
                    .enqueue(&context.queue)?;
                context.queue.finish()?;
            }
        }
        buffers.gains.iter().enumerate().try_for_each(|(norm, gain)| gain.write(&weights.gain(norm)))?;
        buffers.terms.iter().enumerate().try_for_each(|(layer, terms)| terms.write(&weights.terms(layer)))?;
        buffers
            .embedding
            .write(&(0..EMBEDDING_ROWS).flat_map(|token| weights.embedding(token)).collect::<Vec<_>>())?;
        let turns =
            (problem.depth..problem.context()).flat_map(|position| weights::turns(shape.head_size, position));
        buffers.turns.write(&turns.flatten().map(|part| part as f32).collect::<Vec<_>>())?;
        let token = |index| weights::prompt_token(index / problem.sequences(), index % problem.sequences());
        buffers.prompt.write(&(0..buffers.prompt.length()).map(token).collect::<Vec<_>>())
    }

    /// Fills some positions of each layer's cache.
    pub fn fill_caches(
        &self,
        caches: &[Buffer<u16>],
        positions: Range<usize>,
        contents: Contents,
    ) -> Result<()> {
        let (shape, chunks) = (self.problem.shape, self.problem.shape.head_size / 8);
        let groups =
            if self.group == 1 { 1 } else { (positions.len() * chunks / (8 * self.group)).clamp(1, 64) };
        let heads = self.problem.sequences() * 2 * shape.kv_heads;
        let grid = Grid { items: [groups * self.group, heads, 1], group: Some([self.group, 1, 1]) };
        let sizes = [
            self.problem.context(),
            chunks,
            shape.kv_heads,
            positions.start,
            positions.end,
            contents as usize,
        ];
        for (layer, cache) in caches.iter().enumerate().filter(|_| !positions.is_empty()) {
            let numbers = sizes.into_iter().chain([layer]).map(|number| (number as u32).into());
            let arguments: Vec<_> = std::iter::once(cache.into()).chain(numbers).collect();
            self.program.launch("fill_cache", grid, &arguments)?.enqueue(&self.context.queue)?;
        }
        self.context.queue.finish()
    }
}
