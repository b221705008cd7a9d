//! From a manifest's text to a problem that is plain data. Nothing here needs a device.

pub mod argument;
pub mod contents;
pub mod element;
pub mod expression;
pub mod field;
pub mod pipeline;
pub mod problem;
pub mod spec;
pub mod steps;
pub mod tolerance;

mod declaration;
mod npy;
mod syntax;

pub use declaration::Declaration;
