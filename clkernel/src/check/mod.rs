//! Judging a user's outputs, and whether that could find a fault.

pub mod numbers;
mod order;
pub mod output;
mod scale;
pub mod sensitivity;
pub mod standard;
pub mod tally;
