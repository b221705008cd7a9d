//! What every part of a pass is built from.

use crate::model::shape::HeadStep;
use crate::problem::{Phase, Problem};
use crate::weights::{EMBEDDING_ROWS, EPSILON};
use common::cl::{Buffer, Launch};
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::program::cli::BaselineOrTuned as Variant;
use matrix_mul::Facts;

#[derive(Clone, Copy)]
pub struct Builder<'a, 's> {
    pub target: &'a Target,
    pub facts: Facts,
    pub variant: Variant,
    pub problem: Problem,
    /// Of each sequence, in this pass.
    pub tokens: usize,
    /// Has the user's settings, and nothing else.
    pub settings: &'s Config,
    /// It is false once a self-test has failed.
    pub trusts_matrix_units: bool,
}

pub struct Step {
    pub launch: Launch,
    /// Whether its last argument is the pass's position.
    pub takes_position: bool,
}

/// The launches of one stage, for each layer.
#[derive(Default)]
pub struct Steps {
    pub of_layers: Vec<Vec<Step>>,
    pub scratch: Vec<Buffer<u32>>,
}

impl Builder<'_, '_> {
    pub fn rows(&self) -> usize {
        self.problem.sequences() * self.tokens
    }

    /// Adds the macros of `decoder.cl`.
    pub fn describe(&self, config: &mut Config) {
        let (problem, shape) = (self.problem, self.problem.shape);
        let macros = [
            ("HIDDEN", shape.hidden),
            ("INNER", shape.inner),
            ("HEADS", shape.heads),
            ("KV_HEADS", shape.kv_heads),
            ("HEAD_SIZE", shape.head_size),
            ("HAS_BIAS", (shape.heads_need == HeadStep::Bias).into()),
            ("HAS_HEAD_NORM", (shape.heads_need == HeadStep::Norm).into()),
            ("EMBEDDING_ROWS", EMBEDDING_ROWS),
            ("SEQUENCES", problem.sequences()),
            ("TOKENS", self.tokens),
            ("DEPTH", problem.depth),
            ("CAPACITY", problem.context()),
            ("GENERATES", matches!(problem.phase, Phase::Generation(_)).into()),
        ];
        macros.into_iter().for_each(|(name, value)| config.define(name, value));
        config.define("EPSILON", format!("{EPSILON:e}f"));
    }

    /// For a program of the decoder's own.
    pub fn config(&self) -> Config {
        let mut config = self.settings.clone();
        self.describe(&mut config);
        config
    }

    /// The work-items that share a row in `ends.cl`.
    pub fn row_group(&self) -> usize {
        if self.facts.cpu_shaped { 1 } else { self.facts.group_up_to(256) }
    }
}
