//! A machine's headline figures.

use crate::key::Key;
use crate::machine::Machine;
use common::output::format::significant;
use common::record::{FMA_PEAK, PLAIN_FLOPS};

#[derive(Clone, Copy)]
pub struct Score {
    pub title: &'static str,
    /// Whether a result, with its unit, is of this kind.
    selects: fn(&Key, &str) -> bool,
}

pub const TRIAD: Score = Score { title: "Triad", selects: |key, _| key.name == "triad" };
pub const PEAK: Score = Score { title: "FMA peak", selects: |key, _| key.name == FMA_PEAK };
pub const SCORES: [Score; 6] = [
    TRIAD,
    PEAK,
    Score {
        title: "GEMM",
        selects: |key, unit| key.name == "gemm" && key.runs_on_device() && unit == PLAIN_FLOPS,
    },
    Score { title: "GEMM on matrix units", selects: |key, _| key.name == "gemm" && key.variant == "tensor" },
    Score { title: "Adam", selects: |key, unit| key.name == "adam" && unit == PLAIN_FLOPS },
    Score { title: "Transform", selects: |key, _| key.benchmark == "blocked-transform" },
];

impl Score {
    /// The best rate and its unit. Triad's is on the largest arrays, so that it is not a cache's.
    pub fn of(self, machine: &Machine) -> Option<(f64, &str)> {
        let own = machine.rates().filter(|&(key, _, _, unit)| (self.selects)(key, unit));
        let ranked = own.map(|(_, cell, rate, unit)| {
            (if self.title == TRIAD.title { cell.work.bytes } else { 0 }, rate, unit)
        });
        ranked.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, rate, unit)| (rate, unit))
    }
}

pub fn rate_text((rate, unit): (f64, &str)) -> String {
    format!("{} {unit}", significant(rate))
}
