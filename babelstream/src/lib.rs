//! Memory bandwidth, based on a variant of the BabelStream benchmark code.

mod args;
mod benchmark;
mod chase;
mod check;
mod latency;
mod legacy;
mod levels;
mod on_chip;
mod operation;
mod passes;
mod phases;
mod plateaus;
mod probe;
mod resident;
mod rewrite;
mod variants;

pub use benchmark::BabelStream;
