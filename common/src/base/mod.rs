//! Errors, text and bytes, which every other layer needs.

pub mod count;
pub mod digest;
pub mod error;
pub mod input;
pub mod text;
