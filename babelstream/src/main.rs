//! Memory bandwidth, based on a variant of the BabelStream benchmark code.

mod args;
mod benchmark;
mod check;
mod legacy;
mod levels;
mod operation;
mod passes;
mod phases;
mod probe;
mod resident;
mod variants;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<benchmark::BabelStream>() }
}
