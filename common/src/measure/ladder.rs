//! `--headline`: ever larger sizes, until the device is full.

use crate::results::flag::Flag;
use crate::results::record::Record;

/// A size that gains less than this over the one before ends the climb.
const LEVEL: f64 = 1.02;
/// Shorter iterations are mostly launch, whose noise could pass for a plateau.
const SHORTEST_S: f64 = 1e-4;
const LONGEST_S: f64 = 0.25;

/// The same on every machine. A size's arguments and the shared ones make a command line, whose first case
/// is measured.
pub struct Ladder {
    pub variant: &'static str,
    pub shared: String,
    pub sizes: &'static [&'static str],
}

impl Ladder {
    pub fn new(variant: &'static str, shared: &str, sizes: &'static [&'static str]) -> Self {
        Self { variant, shared: shared.into(), sizes }
    }
}

/// Whether the rate has levelled off, or the next size would be too slow to sample.
pub fn is_top(below: Option<&Record>, reached: &Record) -> bool {
    let Some(median_s) = reached.median_s.filter(|_| reached.reason.is_none()) else { return true };
    let amount = |record: &Record| record.work.flops.max(record.work.bytes) as f64;
    let growth = below.map_or(2.0, |below| amount(reached) / amount(below));
    let has_levelled = |below: &Record| {
        let below_s = below.median_s.unwrap_or_default();
        below_s >= SHORTEST_S && !below.has(Flag::InCache) && growth * below_s < LEVEL * median_s
    };
    below.is_some_and(has_levelled) || growth * median_s > LONGEST_S
}
