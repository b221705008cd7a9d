//! The fastest plain product for a device.

mod cost;
mod cpu;
mod direct;
mod gpu;

use crate::knobs;
use crate::problem::{Shape, is_f64};
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::real::Real;
use common::target::{Config, Knob, Target};
use std::collections::BTreeMap;

pub use gpu::scratch_bytes;

pub type Knobs = BTreeMap<String, usize>;

/// Up to this many rows or columns, most of `tuned_gpu.cl`'s least tile would be padding.
const THIN: usize = 16;

pub fn searchable<T>(target: &Target) -> &'static [Knob] {
    match (target.cpu_shaped, is_f64::<T>()) {
        (true, _) => knobs::CPU_SEARCH,
        (false, true) => knobs::RING_SEARCH,
        (false, false) => knobs::GPU_SEARCH,
    }
}

/// Names the shapes that one tuning serves.
pub fn family<T>(target: &Target, shape: Shape) -> String {
    let tiles = match (target.cpu_shaped, is_f64::<T>()) {
        (true, false) => cpu::Form::usual::<T>(target.device, shape).family().into(),
        (true, true) => format!("{}, f64", cpu::Form::usual::<T>(target.device, shape).family()),
        (false, true) => format!("ring {}, f64", direct::best::<T>(target, shape).0),
        (false, false) => gpu::preset(target, shape).name.to_owned(),
    };
    if target.portable { format!("{tiles}, portable") } else { tiles }
}

/// Whether the user or a tuning file has chosen parameters of `tuned_gpu.cl`.
fn has_own_tiles(config: &Config) -> bool {
    knobs::GPU_SEARCH.iter().any(|knob| config.is_set(knob.0))
}

/// `tuned_gpu.cl` transposes A as it goes, which pays on large f32 tiles alone.
fn is_direct<T>(target: &Target, shape: Shape, config: &Config) -> bool {
    if is_f64::<T>() || config.is_set(knobs::RING_TILING.knob.0) {
        return true;
    }
    let is_quicker = |(.., time): (_, _, f64)| direct::best::<T>(target, shape).1 < time;
    let is_needed = shape.m.min(shape.n) <= THIN || gpu::preset(target, shape).check(target).is_err();
    !has_own_tiles(config) && gpu::modelled(target, shape).map_or(is_needed, is_quicker)
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    if target.choose_shape(config) {
        cpu::steps(target, operands, config)
    } else if is_direct::<T>(target, operands.shape, config) {
        direct::steps(target, operands, config)
    } else {
        gpu::steps(target, operands, config)
    }
}
