//! Comparisons and histories in each output format. These are pure functions.

mod answer;
mod block;
mod card;
mod cautions;
mod data;
pub mod decision;
mod fleet;
pub mod formats;
mod history;
mod html;
mod lines;
mod outline;
mod soak;
mod text;
mod trackers;
mod words;
