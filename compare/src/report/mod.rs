//! Comparisons and histories in each output format. These are pure functions.

mod answer;
mod block;
mod card;
mod cautions;
mod data;
pub mod decision;
mod fleet;
mod footnotes;
pub mod formats;
mod history;
mod html;
mod junit;
mod lines;
mod nights;
mod outline;
mod prometheus;
pub mod screen;
mod soak;
mod tables;
mod text;
mod tidy;
mod trackers;
mod words;
