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

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<benchmark::MatrixMul>() }
}
