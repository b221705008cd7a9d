//! Clocks, power, heat and errors. Nothing here can fail a run, or keep it waiting.

mod cpu;
mod gpu_files;
mod hwmon;
mod nvml;
mod probe;
mod tally;
mod watch;

pub use tally::Tally;
pub use watch::{Subject, Watch};
