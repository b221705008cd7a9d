//! Showing that C is right.

pub mod demo;
pub mod inputs;
mod int4;
pub mod matrix;
pub mod peak;
mod probe;
pub mod problem;
pub mod reference;
mod tolerance;
