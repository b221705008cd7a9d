//! The comparison in each output format. These are pure functions.

mod data;
pub mod outline;
pub mod scorecard;
mod text;

pub use data::{csv, github_action_benchmark, google_benchmark, json};
pub use text::{markdown, terminal};
