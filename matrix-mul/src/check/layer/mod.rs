//! The problems of the narrow formats.

mod entries;
pub mod peak;
mod probe;
pub mod product;
