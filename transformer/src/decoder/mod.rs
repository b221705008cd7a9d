//! The decoder on a device: its buffers, and the launches of a pass.

pub mod attention;
pub mod buffers;
pub mod builder;
mod products;
pub mod seeding;
pub mod stages;

use common::kernel::knob::Knob;
use common::kernels;

pub fn kernels() -> Vec<(&'static str, &'static str)> {
    let own: &[_] = kernels![
        "decoder.cl",
        "ends.cl",
        "baseline.cl",
        "exp2.cl",
        "epilogues.cl",
        "unfused.cl",
        "seeding.cl",
        "attention/tasks.cl",
        "attention/attention_cpu.cl",
        "attention/attention_cpu_few.cl",
        "attention/attention_gpu.cl",
        "attention/attention_mma.cl",
        "attention/attention_wgmma.cl",
        "attention/warp_exchanges.cl",
        "attention/warp_softmax.cl"
    ];
    [own, &matrix_mul::kernels()].concat()
}

/// Those of `matrix-mul` apply to every product.
pub fn knobs() -> Vec<Knob> {
    [attention::kernels::KNOBS, products::KNOBS, &matrix_mul::knobs()].concat()
}
