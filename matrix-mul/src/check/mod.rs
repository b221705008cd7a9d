//! Showing that C is right.

pub mod checker;
pub mod demo;
pub mod layer;
mod probe;
pub mod problem;
mod reference;
mod tolerance;
