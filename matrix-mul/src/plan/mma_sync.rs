//! What a kernel needs in order to call NVIDIA's `mma.sync` on bf16 itself.

use crate::plan::facts::Facts;
use common::kernel::config::Config;

pub const WARP: usize = 32;

/// Gives the files that must come before the kernel, and the local memory that they take. A device that lacks the
/// instruction gets its software model.
pub fn prepare(facts: Facts, group: usize, config: &mut Config) -> (Vec<&'static str>, usize) {
    config.emulated = !facts.has_async_copy();
    for (name, value) in [("LANES", WARP), ("GROUP", group), ("EMULATED", config.emulated.into())] {
        config.define(name, value);
    }
    config.define("FORMAT", "BF16");
    config.define("INSTRUCTIONS", "AMPERE");
    match config.emulated {
        true => (vec!["formats.cl", "waves.cl", "model.cl", "model_nvidia.cl"], 64 * group),
        false => (vec!["formats.cl", "waves.cl", "ptx_mma.cl"], 0),
    }
}
