//! From kernel sources and choices to a program.

pub mod choices;
pub mod config;
pub mod dealer;
pub mod format;
pub mod includes;
pub mod knob;
pub mod sources;
pub mod target;
