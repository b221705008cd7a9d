//! What a search asks of a device, and what it may hear back.

use crate::tune::space::Knobs;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub knobs: Knobs,
    /// A candidate is checked once, and after that only timed.
    pub is_first: bool,
}

/// Why a candidate has no time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Loss {
    Unsupported(String),
    /// It did not build, crashed or was wrong.
    Failed(String),
    Late,
}

pub trait Bench {
    /// Since the search began.
    fn elapsed_s(&self) -> f64;
    /// The seconds of one iteration. It returns within `patience_s`, whatever the candidate does.
    fn run(&mut self, trial: &Trial, patience_s: f64) -> Result<f64, Loss>;
}
