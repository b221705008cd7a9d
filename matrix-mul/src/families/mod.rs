//! The families of kernels. Each has a folder here, and one of the same name among the kernels.

mod amx;
mod arm_mmla;
mod cpu;
mod cpu_int4;
mod cpu_layer;
mod gemv;
mod gpu;
mod gpu_layer;
mod hopper;
mod int4_mma;
pub mod table;
pub mod teaching;
mod warp_mma;
mod wide_mma;

#[cfg(test)]
mod tests;
