//! Showing that an output is right.

pub mod generic;
pub mod perturb;
pub mod real;
pub mod verify;
