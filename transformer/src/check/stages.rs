//! Runs a pass again a stage at a time, and holds each stage to the reference on the input that it really had.

use crate::check::attention::{self, Sample};
use crate::check::reference::{self, Bounded};
use crate::check::rows::{self, Rows};
use crate::decoder::buffers::Buffers;
use crate::decoder::stages::{Stage, Stages};
use crate::model::shape::Projection;
use crate::problem::{Pass, Phase, Problem};
use crate::weights::{self, Weights, widen};
use anyhow::Result;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::cl::{Buffer, Queue};
use rayon::prelude::*;

/// A thorough check of a layer takes rows with up to so many numbers in all. Any other takes a few rows.
const THOROUGH_NUMBERS: usize = 1 << 24;
const FEW_ROWS: usize = 4;
const BRIEF_ATTENTION: usize = 1 << 21;

/// What the comparisons have shown so far.
#[derive(Default)]
pub struct Evidence {
    worst: Worst,
    compared: usize,
    /// Where the first failure was. Later stages may only have inherited it.
    failure: Option<String>,
}

impl Evidence {
    fn add(&mut self, place: impl FnOnce() -> String, worst: Worst, count: usize) {
        if self.failure.is_none() {
            (self.worst, self.compared) = (self.worst.merge(worst), self.compared + count);
            self.failure = (!worst.passed()).then(place);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn verdict(self, problem: Problem, checksum: f64) -> Verdict {
        let all = problem.sequences()
            * (problem.tokens * problem.shape.layers * numbers_in_row(problem)
                + problem.passes().len() * problem.shape.vocabulary);
        match (self.worst.verdict((self.compared as f64 / all as f64).min(1.0), checksum), self.failure) {
            (Verdict::Fail(check, reason), Some(place)) => Verdict::Fail(check, format!("{place}, {reason}")),
            (verdict, _) => verdict,
        }
    }
}

/// Those that a layer's stages write for one token.
fn numbers_in_row(Problem { shape, .. }: Problem) -> usize {
    2 * shape.queries() + shape.cached() + 2 * shape.hidden + shape.inner
}

/// The token that a sequence takes in at some step.
pub fn token(problem: Problem, chosen: &[u32], step: usize, sequence: usize) -> usize {
    match problem.phase {
        Phase::Generation(sequences) if step > 0 => chosen[(step - 1) * sequences + sequence] as usize,
        _ => weights::prompt_token(step, sequence) as usize,
    }
}

pub struct Replay<'a> {
    pub problem: Problem,
    pub pass: Pass,
    pub weights: &'a Weights,
    pub buffers: &'a Buffers,
    pub stages: &'a Stages,
    pub queue: &'a Queue,
    pub evidence: &'a mut Evidence,
}

impl<'a> Replay<'a> {
    fn run(&self, stage: Stage) -> Result<()> {
        self.stages.launches_of(stage)?.iter().try_for_each(|launch| launch.enqueue(self.queue).map(drop))
    }

    fn position(&self, row: usize) -> usize {
        self.pass.position + row % self.pass.tokens
    }

    fn observe(&mut self, layer: Option<usize>, worst: Worst, count: usize) {
        let (layer, position) =
            (layer.map(|layer| format!(" of layer {layer}")).unwrap_or_default(), self.pass.position);
        self.evidence.add(|| format!("in the pass{layer} at position {position}"), worst, count);
    }

    /// `expected` takes a place among the rows.
    fn compare(
        &mut self,
        array: &'static str,
        layer: Option<usize>,
        rows: &[usize],
        found: &Rows,
        expected: impl Fn(usize) -> Vec<Bounded> + Sync,
    ) {
        let of_row =
            |own: usize| rows::compare(array, rows[own] * found[own].len(), &found[own], &expected(own));
        let worst = (0..rows.len()).into_par_iter().map(of_row).reduce(Worst::default, Worst::merge);
        self.observe(layer, worst, found.iter().map(Vec::len).sum());
    }

    /// Each row's queries, and after them the keys and the values that it added to the cache.
    fn read_qkv(&self, layer: usize, rows: &[usize]) -> Result<Rows> {
        let (shape, buffers) = (self.problem.shape, &self.buffers.attention);
        let mut all = rows::read(&buffers.queries, shape.queries(), rows)?;
        for head in 0..2 * shape.kv_heads {
            let place = |&row: &usize| {
                rows::cached_at(self.problem, row / self.pass.tokens, head, self.position(row))
            };
            let cached = rows::read(
                &buffers.caches[layer],
                shape.head_size,
                &rows.iter().map(place).collect::<Vec<_>>(),
            )?;
            all.iter_mut().zip(cached).for_each(|(own, cached)| own.extend(cached));
        }
        Ok(all)
    }

    /// Runs a projection's stage, and gives the reference's product of any row.
    fn project(
        &self,
        projection: Projection,
        layer: usize,
    ) -> Result<impl Fn(&[f64]) -> Vec<Bounded> + Sync + use<'a>> {
        self.run(Stage::Projection(projection, layer))?;
        let (matrix, summation) =
            (self.weights.matrix(projection, layer), self.stages.summations[projection as usize]);
        let gain = match projection {
            Projection::Qkv => Some(self.weights.gain(2 * layer)),
            Projection::GateUp => Some(self.weights.gain(2 * layer + 1)),
            Projection::Logits => Some(self.weights.gain(2 * self.problem.shape.layers)),
            Projection::Output | Projection::Down => None,
        };
        Ok(move |row: &[f64]| reference::projected(&matrix, row, gain.as_deref(), summation))
    }

    fn add_residual(
        &mut self,
        projection: Projection,
        layer: usize,
        rows: &[usize],
        hidden: &Rows,
        input: &Rows,
    ) -> Result<Rows> {
        let product = self.project(projection, layer)?;
        let found = rows::read(&self.buffers.hidden, self.problem.shape.hidden, rows)?;
        let array = if projection == Projection::Output {
            "the stream after attention"
        } else {
            "the stream after the feed-forward layer"
        };
        self.compare(array, Some(layer), rows, &found, |own| {
            reference::with_residual(&hidden[own], product(&input[own]))
        });
        Ok(found)
    }

    /// Gives the residual stream after it.
    fn layer(&mut self, layer: usize, rows: &[usize], hidden: Rows, attention_budget: usize) -> Result<Rows> {
        let Self { problem: problem @ Problem { shape, .. }, pass, buffers, .. } = *self;
        let read = |buffer: &Buffer<u16>, length| rows::read(buffer, length, rows);

        let (product, terms) = (self.project(Projection::Qkv, layer)?, self.weights.terms(layer));
        let (qkv, positions): (_, Vec<_>) =
            (self.read_qkv(layer, rows)?, rows.iter().map(|&row| self.position(row)).collect());
        self.compare("qkv", Some(layer), rows, &qkv, |own| {
            reference::rotated(shape, product(&hidden[own]), &terms, positions[own])
        });

        self.run(Stage::Attention(layer))?;
        let (attended, rounds_weights) =
            (read(&buffers.attention.attended, shape.queries())?, self.stages.rounds_attention_weights);
        let sample = Sample { problem, pass, rows, queries: &qkv, attended: &attended, rounds_weights };
        let (worst, count) = sample.judge(&buffers.attention.caches[layer], attention_budget, layer)?;
        self.observe(Some(layer), worst, count);
        let hidden = self.add_residual(Projection::Output, layer, rows, &hidden, &attended)?;

        let product = self.project(Projection::GateUp, layer)?;
        let gated = read(&buffers.gated, shape.inner)?;
        self.compare("gated", Some(layer), rows, &gated, |own| reference::gated(product(&hidden[own])));
        self.add_residual(Projection::Down, layer, rows, &hidden, &gated)
    }

    fn logits(&mut self, rows: &[usize], hidden: Rows) -> Result<()> {
        let Self { problem, pass, buffers, .. } = *self;
        let product = self.project(Projection::Logits, 0)?;
        let lasts = rows.iter().zip(hidden).filter(|(row, _)| (*row + 1).is_multiple_of(pass.tokens));
        let (sequences, hidden): (Vec<_>, Rows) =
            lasts.map(|(row, hidden)| (row / pass.tokens, hidden)).unzip();
        let logits = rows::read(&buffers.logits, problem.shape.vocabulary, &sequences)?;
        self.compare("logits", None, &sequences, &logits, |own| product(&hidden[own]));
        self.run(Stage::Choice)?;
        for (sequence, logits) in sequences.into_iter().zip(logits) {
            let index = (pass.position + pass.tokens - 1 - problem.depth) * problem.sequences() + sequence;
            let best = (1..logits.len())
                .fold(0, |best, token| if logits[token] > logits[best] { token } else { best });
            let chosen = Comparison::exact("chosen", index, buffers.chosen.peek(index)?.into(), best as f64);
            self.observe(None, [chosen].into_iter().collect(), 0);
        }
        Ok(())
    }

    /// Every layer runs the same kernels. So a thorough check takes many rows of the first, and follows a few through the others.
    pub fn check(&mut self, is_thorough: bool) -> Result<()> {
        let Self { problem, pass, weights, buffers, .. } = *self;
        let all = problem.sequences() * pass.tokens;
        let few = sample_indices(all, FEW_ROWS);
        let mut rows = if is_thorough {
            sample_indices(all, THOROUGH_NUMBERS / numbers_in_row(problem))
        } else {
            Vec::new()
        };
        rows.extend(&few);
        rows.sort_unstable();
        rows.dedup();

        let chosen = buffers.chosen.to_vec()?;
        self.run(Stage::Embedding)?;
        let mut hidden = rows::read(&buffers.hidden, problem.shape.hidden, &rows)?;
        self.compare("embedding", None, &rows, &hidden, |own| {
            let step = pass.position - problem.depth + rows[own] % pass.tokens;
            weights
                .embedding(token(problem, &chosen, step, rows[own] / pass.tokens))
                .map(widen)
                .map(Bounded::exact)
                .collect()
        });
        for layer in 0..problem.shape.layers {
            hidden = self.layer(
                layer,
                &rows,
                hidden,
                if is_thorough && layer == 0 { attention::THOROUGH } else { BRIEF_ATTENTION },
            )?;
            (rows, hidden) = rows.into_iter().zip(hidden).filter(|(row, _)| few.contains(row)).unzip();
        }
        self.logits(&rows, hidden)
    }
}
