//! From times to ratios, intervals and verdicts.

pub mod estimate;
pub mod limit;
pub mod pairs;
pub mod robust;
pub mod segments;
pub mod standard;
pub mod sums;

mod spikes;
