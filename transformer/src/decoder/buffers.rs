//! What the kernels read and write. `decoder.cl` has the layouts.

use crate::model::shape::Projection;
use crate::problem::Problem;
use crate::weights::EMBEDDING_ROWS;
use anyhow::Result;
use common::cl::{Buffer, Context};

/// The residual stream has room for an f32 for each of a product's tiles.
const NARROWEST_TILE: usize = 16;

/// Those that attention uses.
pub struct AttentionBuffers {
    pub queries: Buffer<u16>,
    /// One for each layer.
    pub caches: Vec<Buffer<u16>>,
    pub attended: Buffer<u16>,
}

pub struct Buffers {
    /// For each projection, one for each layer.
    pub matrices: Vec<Vec<Buffer<u8>>>,
    pub gains: Vec<Buffer<f32>>,
    pub terms: Vec<Buffer<f32>>,
    pub embedding: Buffer<u16>,
    pub turns: Buffer<f32>,
    pub prompt: Buffer<u32>,
    pub attention: AttentionBuffers,
    /// The residual stream.
    pub hidden: Buffer<u16>,
    /// What a product reads of it: the stream times a norm's gain, with or without the norm's factor.
    pub scaled: Buffer<u16>,
    /// A product's sums, where its epilogue is not fused.
    pub product: Buffer<u16>,
    pub gated: Buffer<u16>,
    pub logits: Buffer<u16>,
    pub chosen: Buffer<u32>,
}

impl AttentionBuffers {
    pub fn allocate(context: &Context, problem: Problem) -> Result<Self> {
        let length = problem.sequences() * problem.longest_pass() * problem.shape.queries();
        let cache = |_| {
            Ok(context.fast_buffer(problem.cache_bytes(problem.context()) as usize / 2)?.named("the cache"))
        };
        Ok(Self {
            queries: context.fast_buffer(length)?.named("the queries"),
            caches: (0..problem.shape.layers).map(cache).collect::<Result<_>>()?,
            attended: context.fast_buffer(length)?.named("attention's output"),
        })
    }
}

impl Buffers {
    pub fn allocate(context: &Context, problem: Problem) -> Result<Self> {
        let (shape, sequences) = (problem.shape, problem.sequences());
        let rows = |name, length: usize| -> Result<_> {
            Ok(context.fast_buffer(sequences * problem.longest_pass() * length)?.named(name))
        };
        let several = |count, length| (0..count).map(|_| context.buffer(length)).collect::<Result<_>>();
        let matrices = |&own: &Projection| {
            (0..shape.count(own))
                .map(|_| context.fast_buffer(problem.matrix_bytes(own) as usize))
                .collect::<Result<_>>()
        };
        let widest = Projection::OF_A_LAYER.iter().map(|&own| shape.sides(own)[0]).fold(0, usize::max);
        Ok(Self {
            matrices: Projection::ALL.iter().map(matrices).collect::<Result<_>>()?,
            gains: several(2 * shape.layers + 1, shape.hidden)?,
            terms: several(shape.layers, 2 * shape.sides(Projection::Qkv)[0])?,
            embedding: context.buffer(EMBEDDING_ROWS * shape.hidden)?,
            turns: context.buffer(problem.tokens * shape.head_size)?,
            prompt: context.buffer(problem.tokens * sequences)?,
            attention: AttentionBuffers::allocate(context, problem)?,
            hidden: rows("the residual stream", shape.hidden + 2 * shape.hidden.div_ceil(NARROWEST_TILE))?,
            scaled: rows("the normalised stream", shape.hidden)?,
            product: rows("a product's sums", widest)?,
            gated: rows("the gated values", shape.inner)?,
            logits: context.fast_buffer(sequences * shape.vocabulary)?.named("the logits"),
            chosen: context.buffer(problem.tokens * sequences)?.named("the chosen tokens"),
        })
    }

    /// What a projection multiplies.
    pub fn input_of(&self, projection: Projection) -> &Buffer<u16> {
        match projection {
            Projection::Output => &self.attention.attended,
            Projection::Down => &self.gated,
            _ => &self.scaled,
        }
    }
}
