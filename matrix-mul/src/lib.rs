//! The matrix product, from a triple loop to tensor cores.

mod args;
mod benchmark;
mod check;
mod launch;
mod peak;
mod plan;
mod problem;
mod products;
mod tune;
mod variant;
mod workload;

pub use benchmark::MatrixMul;
