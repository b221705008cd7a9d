//! Reports as single pages, with no scripts and nothing to fetch.

pub mod comparison;
pub mod history;

mod charts;
mod frame;
mod limits;
mod picture;
mod rack;
mod series;
mod soak;
mod strips;
mod svg;
