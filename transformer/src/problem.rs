//! One of `llama-bench`'s tests: a prompt to process, or tokens to generate.

use crate::model::built_in;
use crate::model::shape::{Model, Projection, Shape};
use common::fields;
use common::kernel::format::Format;
use common::measure::instance::Instance;
use common::results::record::{Fields, Work};
use common::results::role::{BANDWIDTH, Group, Quantity, Role};
use matrix_mul::{Gemm, stored_bytes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// With the most tokens in one pass.
    Prompt(usize),
    /// With the count of sequences.
    Generation(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub shape: Shape,
    pub weights: Format,
    pub phase: Phase,
    /// The new ones of each sequence.
    pub tokens: usize,
    pub depth: usize,
}

/// One trip through all the layers.
#[derive(Clone, Copy, PartialEq)]
pub struct Pass {
    /// The tokens before it.
    pub position: usize,
    /// Of each sequence.
    pub tokens: usize,
}

pub const USUAL_PASS: usize = 4096;

impl Problem {
    pub fn sequences(self) -> usize {
        if let Phase::Generation(sequences) = self.phase { sequences } else { 1 }
    }

    /// The positions in the cache.
    pub fn context(self) -> usize {
        self.depth + self.tokens
    }

    pub fn longest_pass(self) -> usize {
        if let Phase::Prompt(most) = self.phase {
            self.tokens.div_ceil(self.tokens.div_ceil(most))
        } else {
            1
        }
    }

    pub fn passes(self) -> impl DoubleEndedIterator<Item = Pass> + ExactSizeIterator {
        let (most, end) = (self.longest_pass(), self.context());
        (self.depth..end)
            .step_by(most)
            .map(move |position| Pass { position, tokens: most.min(end - position) })
    }

    /// A projection in a pass of so many tokens. Only each sequence's last token gets logits.
    pub fn gemm(self, projection: Projection, tokens: usize) -> Gemm {
        let (m, [n, k]) = (
            self.sequences() * if projection == Projection::Logits { 1 } else { tokens },
            self.shape.sides(projection),
        );
        Gemm::new(matrix_mul::Shape { m, k, n }, self.weights)
    }

    /// Those of one such matrix.
    pub fn matrix_bytes(self, projection: Projection) -> u128 {
        stored_bytes((self.shape.sides(projection), self.weights))
    }

    pub fn weight_bytes(self) -> u128 {
        Projection::ALL.iter().map(|&own| self.matrix_bytes(own) * self.shape.count(own) as u128).sum()
    }

    /// Those of one layer's cache, for so many positions.
    pub fn cache_bytes(self, positions: usize) -> u128 {
        2 * (self.sequences() * self.shape.cached()) as u128 * positions as u128
    }

    /// That of one layer's attention. A query counts the keys that the causal mask leaves it.
    pub fn attention_work(self) -> Work {
        let pairs =
            (self.sequences() * self.tokens) as f64 * (self.depth as f64 + (self.tokens + 1) as f64 / 2.0);
        let bytes: u128 = self.passes().map(|pass| self.cache_bytes(pass.position + pass.tokens)).sum();
        Work::new(bytes as u64, (4.0 * pairs * self.shape.queries() as f64) as u64)
    }

    pub fn work(self) -> Work {
        let (shape, passes, attention) = (self.shape, self.passes().len(), self.attention_work());
        let of_layers: f64 = Projection::OF_A_LAYER.iter().map(|&own| shape.weights(own) as f64).sum();
        let of_sequence =
            of_layers * self.tokens as f64 + shape.weights(Projection::Logits) as f64 * passes as f64;
        Work {
            bytes: (self.weight_bytes() as f64 * passes as f64 + attention.bytes as f64 * shape.layers as f64)
                as u64,
            flops: (2.0 * of_sequence * self.sequences() as f64
                + attention.flops as f64 * shape.layers as f64) as u64,
            tokens: (self.sequences() * self.tokens) as u64,
        }
    }

    fn name(self) -> String {
        format!("{}{}", if matches!(self.phase, Phase::Prompt(_)) { "pp" } else { "tg" }, self.tokens)
    }

    /// Its depth and its batch, where it has those.
    fn setting(self) -> String {
        let depth = if self.depth > 0 { format!(" @ d{}", self.depth) } else { String::new() };
        if self.sequences() > 1 { format!("{depth} x{}", self.sequences()) } else { depth }
    }

    /// As `llama-bench`'s column has it.
    pub fn test(self) -> String {
        self.name() + &self.setting()
    }

    fn params(self, model: &Model) -> Fields {
        let mut params = fields! { "model" => model.name, "tokens" => self.tokens, "depth" => self.depth, "batch" => self.sequences() };
        if built_in::find(&model.name).is_none_or(|own| own.shape != model.shape) {
            params.extend(fields! { "shape" => model.shape.describe() });
        }
        params
    }

    pub fn instance(self, model: &Model, variant: &'static str) -> Instance {
        let (mut params, format) = (self.params(model), self.weights.name());
        params.extend(fields! { "weights" => format });
        let role = Role::new(Group::LanguageModel, Quantity::Tokens).in_format(format);
        let (phase, role) = match self.phase {
            Phase::Prompt(most) => {
                params.extend(fields! { "ubatch" => most }.into_iter().filter(|_| most != USUAL_PASS));
                ("prompt", role)
            }
            Phase::Generation(_) => ("generation", role.under(BANDWIDTH)),
        };
        let figure = format!("{} {phase}{}, {format}", model.name, self.setting());
        Instance::new(&self.name(), variant, params, self.work(), role.figure(&figure).titled(&figure))
    }

    pub fn attention_instance(self, model: &Model, variant: &'static str) -> Instance {
        let name = format!("attention {}", self.name());
        let role = Role::new(Group::Kernel, Quantity::Operations).in_format("bf16");
        let role = role.figure(&format!("{} {name}{}", model.name, self.setting()));
        Instance::new(&name, variant, self.params(model), self.attention_work(), role)
    }
}
