//! Reports as single pages, with no scripts and nothing to fetch.

pub mod comparison;
pub mod history;

mod charts;
mod frame;
mod limits;
mod series;
mod soak;
mod strips;
mod svg;
