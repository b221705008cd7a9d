//! The Adam optimiser's update, after HeCBench's `adam-sycl`.

mod args;
mod benchmark;
mod check;
mod estimate;
mod probe;
mod problem;
mod reference;
mod variants;
mod workload;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<benchmark::Adam>() }
}
