//! Showing that the decoder is right.

pub mod attention;
pub mod end_to_end;
mod reference;
mod rows;
pub mod stages;
