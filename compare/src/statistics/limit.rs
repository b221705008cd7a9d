//! The gate's one rule: what a ratio says about a slowdown past the limit.

use crate::statistics::estimate::{Change, Ratio};

/// Whatever else is unsure, a gate that passes has ruled out so large a slowdown in every row.
pub const GROSS: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest ratio that passes.
    pub allowed: f64,
    pub least_effect: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assessment {
    /// A slowdown past the limit is ruled out.
    Cleared,
    /// One is neither shown nor likely, and a gross one is ruled out.
    Unsure,
    /// One is likely, or a gross one could have gone unseen.
    Suspect,
    Slower,
}

impl Limit {
    pub fn assess(self, ratio: Ratio) -> Assessment {
        let is_likely = ratio.verdict(self.least_effect) == Change::Slower
            && ratio.ratio > self.allowed * (1.0 + self.least_effect);
        match ratio {
            Ratio { low, .. } if low > self.allowed => Assessment::Slower,
            Ratio { high, .. } if high <= self.allowed => Assessment::Cleared,
            Ratio { high, .. } if high >= GROSS || is_likely => Assessment::Suspect,
            _ => Assessment::Unsure,
        }
    }

    pub fn percent(self) -> f32 {
        (100.0 * (self.allowed - 1.0)) as f32
    }
}
