//! Showing that an output is right.

pub mod array;
pub mod generic;
pub mod perturb;
pub mod real;
pub mod verify;
