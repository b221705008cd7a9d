//! The fastest plain-f32 product for a device.

mod cpu;
mod gpu;

use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::target::{Config, Knob, Target};
use std::collections::BTreeMap;

pub use gpu::scratch_bytes;

pub type Knobs = BTreeMap<String, usize>;

const TILES: &[usize] = &[32, 64, 128, 256];
const CPU_KNOBS: usize = 5;

pub const KNOBS: &[Knob] = &[
    ("width", &[4, 8, 16]),
    ("rows", &[2, 3, 4, 5, 6, 8, 10, 12, 14]),
    ("vectors", &[1, 2, 3, 4]),
    ("block_k", &[32, 64, 96, 128, 192, 256, 384, 512, 576]),
    ("block_n", &[64, 128, 192, 256, 384, 512, 768, 1024]),
    ("tile_m", TILES),
    ("tile_n", TILES),
    ("tile_k", &[8, 16, 32, 64]),
    ("item_m", &[4, 8, 16]),
    ("item_n", &[4, 8, 16]),
    ("lanes_n", &[4, 8]),
    ("stages", &[2, 3, 4, 6]),
    ("slices", &[1, 2, 4, 8]),
    ("pack_a", &[0, 1]),
    ("a_quads", &[0, 1]),
    ("parts", &[1, 2, 3, 4, 6, 8, 12, 16]),
    crate::tensor::KNOB,
];

/// The knobs that `--tune` may turn. The rest follow from the shape or belong to `tensor`.
pub fn searchable(target: &Target) -> &'static [Knob] {
    if target.cpu_shaped { &KNOBS[..CPU_KNOBS] } else { &KNOBS[CPU_KNOBS..KNOBS.len() - 2] }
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
