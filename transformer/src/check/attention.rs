//! Attention against the reference, on the queries and the cache that it really had, and its probes.

use crate::check::{reference, rows};
use crate::decoder::buffers::AttentionBuffers;
use crate::decoder::seeding::{Contents, Seeder};
use crate::decoder::stages::{Stage, Stages};
use crate::problem::{Pass, Problem};
use crate::weights::{HEAD_DEVIATION, Stream, narrow};
use anyhow::Result;
use common::base::text::grouped;
use common::check::verify::{Worst, sample_indices};
use common::cl::Buffer;
use rayon::prelude::*;

/// The multiply-adds of a thorough check's scores, and of a probe's.
pub const THOROUGH: usize = 1 << 28;
const PROBING: usize = 1 << 25;
/// Reading a number of the cache costs about so many.
const READING: usize = 4;
/// With queries so many times their usual size, the largest scores pass 88, where an exponential overflows in f32.
const SHARP: f32 = 24.0;
const MOST_ROWS: usize = 512;

/// Some rows of a pass, with what one layer's attention got and gave for them.
pub struct Sample<'a> {
    pub problem: Problem,
    pub pass: Pass,
    pub rows: &'a [usize],
    pub queries: &'a [Vec<f64>],
    pub attended: &'a [Vec<f64>],
    pub rounds_weights: bool,
}

impl Sample<'_> {
    /// Checks as many of the rows' heads as `budget` allows, and counts the numbers. `turn` moves the choice along the heads.
    pub fn judge(&self, cache: &Buffer<u16>, budget: usize, turn: usize) -> Result<(Worst, usize)> {
        let Self { problem: problem @ Problem { shape, .. }, pass, .. } = *self;
        let (size, end, sharing) = (shape.head_size, pass.position + pass.tokens, shape.sharing());
        let each = (pass.position + pass.tokens.div_ceil(2)) * size * (sharing + 2 * READING / pass.tokens);
        let picked = sample_indices(self.rows.len() * shape.kv_heads, (budget / each).max(2)).into_iter();
        let by_head = picked.map(|index| {
            let own = index / shape.kv_heads;
            ((self.rows[own] / pass.tokens, (index + turn) % shape.kv_heads), own)
        });
        let (mut worst, mut count) = (Worst::default(), 0);
        for ((sequence, kv_head), owns) in grouped(by_head) {
            let keys = rows::read_head(problem, cache, sequence, kv_head, end)?;
            let values = rows::read_head(problem, cache, sequence, shape.kv_heads + kv_head, end)?;
            let of_head = |index: usize| {
                let (own, first) = (owns[index / sharing], (kv_head * sharing + index % sharing) * size);
                let seen = (pass.position + self.rows[own] % pass.tokens + 1) * size;
                let query = &self.queries[own][first..][..size];
                let expected =
                    reference::attended(query, &keys[..seen], &values[..seen], self.rounds_weights);
                rows::compare(
                    "attention",
                    self.rows[own] * shape.queries() + first,
                    &self.attended[own][first..],
                    &expected,
                )
            };
            worst = worst.merge(
                (0..owns.len() * sharing).into_par_iter().map(of_head).reduce(Worst::default, Worst::merge),
            );
            count += owns.len() * sharing * size;
        }
        Ok((worst, count))
    }
}

/// Judges what the first layer's attention has left in its buffers.
pub fn judge_buffers(
    problem: Problem,
    pass: Pass,
    stages: &Stages,
    buffers: &AttentionBuffers,
    budget: usize,
) -> Result<(Worst, usize)> {
    let (rows, length) =
        (&sample_indices(problem.sequences() * pass.tokens, MOST_ROWS), problem.shape.queries());
    let (queries, attended) =
        (&rows::read(&buffers.queries, length, rows)?, &rows::read(&buffers.attended, length, rows)?);
    let rounds_weights = stages.rounds_attention_weights;
    Sample { problem, pass, rows, queries, attended, rounds_weights }.judge(&buffers.caches[0], budget, 0)
}

/// Seeded queries, `sharpness` times their usual size.
pub fn write_queries(buffers: &AttentionBuffers, sharpness: f32) -> Result<()> {
    let entry = |index| narrow(sharpness * HEAD_DEVIATION * Stream::Query.bell(0, index));
    buffers.queries.write(
        &(0..buffers.queries.length()).into_par_iter().with_min_len(1 << 14).map(entry).collect::<Vec<_>>(),
    )
}

/// Under the first probe every key matters, however many there are. Under the second the largest score does, and all is
/// lost unless it is taken off before the exponential.
pub fn probe(
    problem: Problem,
    pass: Pass,
    stages: &mut Stages,
    buffers: &AttentionBuffers,
    seeder: &Seeder,
) -> Result<Worst> {
    let (mut worst, end, caches) = (Worst::default(), pass.position + pass.tokens, &buffers.caches[..1]);
    stages.move_to(pass.position)?;
    for (sharpness, contents) in [(0.0, Contents::Counting), (SHARP, Contents::Seeded)] {
        seeder.fill_caches(caches, 0..end, contents)?;
        seeder.fill_caches(caches, end..problem.context(), Contents::Poison)?;
        write_queries(buffers, sharpness)?;
        for launch in stages.launches_of(Stage::Attention(0))? {
            launch.enqueue(&seeder.context.queue)?;
        }
        worst = worst.merge(judge_buffers(problem, pass, stages, buffers, PROBING)?.0);
    }
    Ok(worst)
}
