//! The matrix product, from a triple loop to tensor cores.

mod args;
mod benchmark;
mod check;
mod demo;
mod knobs;
mod peak;
mod probe;
mod problem;
mod products;
mod reference;
mod ring;
mod teaching;
mod tensor;
mod tuned;
mod tuning;
mod variant;
mod workload;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::app::main::<benchmark::MatrixMul>() }
}
