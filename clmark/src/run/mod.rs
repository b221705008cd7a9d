//! Starting benchmarks as processes.

pub mod launcher;
pub mod pace;
pub mod process;
pub mod progress;
