//! What to run.

pub mod args;
pub mod list;
pub mod profile;
pub mod slug;
pub mod words;
