//! What a plan is, and what the families of kernels share in making one. Nothing here touches a device.

pub mod aligned_rows;
pub mod cost;
pub mod cost_constants;
pub mod data;
pub mod dequantise;
pub mod facts;
pub mod family;
pub mod knobs;
pub mod mma_sync;
pub mod peak;
pub mod pipeline;
pub mod split_k;
pub mod wgmma;

#[cfg(test)]
pub mod samples;
