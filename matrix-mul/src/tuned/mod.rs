//! The fastest plain-f32 product for a device.

mod cpu;
mod gpu;

use crate::knobs;
use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::target::{Config, Knob, Target};
use std::collections::BTreeMap;

pub use gpu::scratch_bytes;

pub type Knobs = BTreeMap<String, usize>;

pub fn searchable(target: &Target) -> &'static [Knob] {
    if target.cpu_shaped { knobs::CPU_SEARCH } else { knobs::GPU_SEARCH }
}

/// Names the shapes that one tuning serves.
pub fn family(target: &Target, shape: Shape) -> String {
    let tiles = if target.cpu_shaped { "cpu" } else { gpu::preset(target, shape).name };
    if target.portable { format!("{tiles}, portable") } else { tiles.to_owned() }
}

pub fn steps(target: &Target, operands: &Operands, config: &mut Config) -> Result<Steps> {
    if target.choose_shape(config) {
        cpu::steps(target, operands, config)
    } else {
        gpu::steps(target, operands, config)
    }
}
