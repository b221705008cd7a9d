//! From a manifest's text to a problem that is plain data. Nothing here needs a device.

pub mod argument;
pub mod element;
pub mod expression;
pub mod problem;
pub mod spec;

mod npy;
mod syntax;
