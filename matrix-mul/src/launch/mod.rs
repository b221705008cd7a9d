//! From a plan to buffers and launches.

pub mod kernels;
pub mod operands;
