//! From kernel sources and choices to a program.

pub mod choices;
pub mod config;
pub mod format;
pub mod includes;
pub mod knob;
pub mod numa_queue;
pub mod sources;
pub mod target;
