//! The fastest plain product for a device.

mod cost;
mod cpu;
mod direct;
mod gpu;

use crate::knobs;
use crate::problem::{Shape, is_f64};
use crate::ring::has_async_copy;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::real::Real;
use common::target::{Config, Knob, Target};
use std::collections::BTreeMap;

pub use gpu::scratch_bytes;

pub type Knobs = BTreeMap<String, usize>;

/// Up to this many rows or columns, most of `tuned_gpu.cl`'s least tile would be padding.
const THIN: usize = 16;

/// Whether a GPU gets `tuned_ring.cl` and not `tuned_gpu.cl`. With asynchronous copies it wins on every shape.
fn is_direct<T>(target: &Target, shape: Shape) -> bool {
    is_f64::<T>()
        || has_async_copy(target)
        || shape.m.min(shape.n) <= THIN
        || gpu::preset(target, shape).check(target).is_err()
}

pub fn searchable<T>(target: &Target, shape: Shape) -> &'static [Knob] {
    match (target.cpu_shaped, is_direct::<T>(target, shape)) {
        (true, _) => knobs::CPU_SEARCH,
        (false, true) => knobs::RING_SEARCH,
        (false, false) => knobs::GPU_SEARCH,
    }
}

/// Names the shapes that one tuning serves.
pub fn family<T>(target: &Target, shape: Shape) -> String {
    let tiles = match (target.cpu_shaped, is_direct::<T>(target, shape)) {
        (true, _) => cpu::Form::usual::<T>(target.device, shape).family().into(),
        (false, true) => format!("ring {}", direct::best::<T>(target, shape)),
        (false, false) => gpu::preset(target, shape).name.to_owned(),
    };
    let precision = if is_f64::<T>() { ", f64" } else { "" };
    format!("{tiles}{precision}{}", if target.portable { ", portable" } else { "" })
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    // The knobs of either kernel choose that kernel.
    let has_own_tiles = !is_f64::<T>() && knobs::GPU_SEARCH.iter().any(|knob| config.is_set(knob.0));
    let has_own_ring = config.is_set(knobs::RING_TILING.knob.0);
    if target.choose_shape(config) {
        cpu::steps(target, operands, config)
    } else if has_own_ring || (is_direct::<T>(target, operands.shape) && !has_own_tiles) {
        direct::steps(target, operands, config)
    } else {
        gpu::steps(target, operands, config)
    }
}
