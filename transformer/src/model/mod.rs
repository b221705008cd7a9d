//! The models whose shapes can be timed.

pub mod built_in;
pub mod hugging_face;
pub mod shape;
