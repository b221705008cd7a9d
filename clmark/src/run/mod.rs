//! Starting benchmarks as processes.

pub mod launcher;
pub mod process;
pub mod progress;
