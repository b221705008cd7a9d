//! The matrix product, from a triple loop to tensor cores.
//!
//! Another crate can multiply buffers of its own: open a `Target` on the sources of [`kernels`], have [`Units::plan`]
//! make a [`Plan`] for a [`Gemm`], and build [`Kernels`] from that. `examples/refit.rs` does so.

mod args;
mod benchmark;
mod check;
mod families;
mod gemm;
pub mod int4;
mod launch;
mod peak;
mod plan;
mod products;
mod saving;
mod self_test;
mod tune;
mod variant;
mod workload;

pub use benchmark::MatrixMul;
pub use families::table::{FAMILIES, kernels, knobs};
pub use families::teaching::naive;
pub use gemm::{Gemm, Layout, Shape, stored_bytes};
pub use launch::kernels::{Kernels, build_for_hopper};
pub use plan::data::{Plan, Summation};
pub use plan::facts::Facts;
pub use plan::family::{Family, Units};
pub use plan::knobs::GEMV_ROWS;
pub use plan::{mma_sync, wgmma};
pub use self_test::require as require_self_test;
pub use tune::{fit, timings};
