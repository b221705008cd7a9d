//! The comparison in each output format. These are pure functions.

mod answer;
mod cautions;
mod data;
pub mod outline;
mod text;

pub use data::{csv, github_action_benchmark, google_benchmark, json};
pub use text::{markdown, terminal};
